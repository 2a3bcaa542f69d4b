"""Drives Ocubox's window for `benchmarks.interaction`, and prints what it timed as JSON.

Arguments: PROJECT, then `launch`, `browse LAST_NAME`, `add FOLDER`, `confirm DATABASE...` or `prefill DATABASE...`.
As the peers do, the app starts through its own `main`, and this takes over at its event loop.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMainWindow

import ocubox.cli
from annotator.canvas import Canvas
from annotator.preferences import Preferences
from benchmarks.interaction_peer import PAUSE, STEPS, peak_megabytes
from dataset import labels
from dataset.outbox import Outbox

ROUNDS = 3
painted = {"sheet": None, "at": 0.0}
returned_at = {"saved": 0.0, "stored": 0.0}


def watch() -> None:
    """Note when a new image has been painted, when an edit has been synced to disk, and when the store has it."""
    paint = Canvas.paintEvent

    def paint_and_note(canvas, event):
        paint(canvas, event)
        if canvas.ready and canvas.sheet is not painted["sheet"]:
            painted.update(sheet=canvas.sheet, at=time.time())

    def noting(step: str, call: Callable) -> Callable:
        def call_and_note(*arguments, **options):
            result = call(*arguments, **options)
            returned_at[step] = time.time()
            return result

        return call_and_note

    Canvas.paintEvent = paint_and_note
    Outbox.keep, labels.append = noting("saved", Outbox.keep), noting("stored", labels.append)


def idle(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait(done: Callable[[], object], every: int = 2, seconds: float = 60) -> None:
    deadline = time.time() + seconds
    while not done():
        if time.time() > deadline:
            raise TimeoutError
        idle(every)


def longest_gap(times: list[float]) -> float:
    return max((b - a for a, b in pairwise(times)), default=0)


def until_image(action: Callable[[], object]) -> float:
    began = time.time()
    action()
    wait(lambda: painted["at"] > began)
    return painted["at"] - began


def add(window, folder: str) -> dict:
    seconds = until_image(partial(window.add_folder, Path(folder)))
    beats = []
    wait(lambda: beats.append(time.time()) or not window.workspace.tasks.running, 10, 3600)
    return {"seconds": seconds, "stall": longest_gap(beats)}


def confirm(window, *names: str) -> dict:
    tab, figures = window.view.show_tab("Annotate"), {}
    for name in names:
        until_image(partial(choose, tab.filters.database, name))
        idle(1000)
        figures[name] = {step: [] for step in returned_at}
        for _ in range(STEPS):
            idle(PAUSE)
            if not tab.canvas.sheet.marks or tab.canvas.sheet.missing:
                raise RuntimeError(f"{tab.canvas.sheet.path} lacks a proposed box")
            began = time.time()
            QTest.keyClick(tab.canvas, Qt.Key.Key_Return)
            wait(lambda began=began: min(painted["at"], *returned_at.values()) > began, 20)
            for step, at in returned_at.items():
                figures[name][step].append(max(painted["at"], at) - began)
    return figures | {"megabytes": peak_megabytes()}


def choose(box, text: str) -> None:
    box.setCurrentIndex(box.findText(text))
    box.activated.emit(box.currentIndex())


def browse(window, last_name: str) -> dict:
    from annotator.annotate.scope import FILTERS
    from annotator.project_view import TABS

    tab = window.view.show_tab("Annotate")

    def until_answer(action: Callable[[], object]) -> float:
        idle(400)
        began = time.time()
        action()
        wait(lambda: painted["at"] > began or tab.ending.isVisible())
        return (painted["at"] if painted["at"] > began else time.time()) - began

    def until_tab(title: str) -> float:
        idle(1500)
        began = time.time()
        window.view.show_tab(title)
        window.repaint()
        return time.time() - began

    def search(text: str) -> None:
        tab.filters.search.setText(text)
        tab.filters.search.textEdited.emit(text)

    def in_rounds(title: str, actions: list[Callable[[], object]]) -> dict[str, float]:
        times = [[until_answer(action) for action in actions] for _ in range(ROUNDS)]
        return {
            f"{title}: the slowest one's median": max(map(median, zip(*times, strict=True))),
            f"{title}: the slowest of all": max(map(max, times)),
        }

    idle(3000)
    filters = []
    for database in ("large", "images", "All databases"):
        filters += [partial(choose, tab.filters.database, database)]
        filters += [partial(choose, tab.filters.filter, name) for name in FILTERS]
    texts = ("s000", "eye00000777", last_name, last_name[-5:], "no such name")
    steps = in_rounds("Filter", filters) | in_rounds("Search", [partial(search, text) for text in texts])
    first, again = ({title: until_tab(title) for title in [*TABS][::-1]} for _ in range(2))
    steps |= {
        "Tab, the slowest first visit": max(first.values()),
        "Tab, the slowest later visit": max(again.values()),
    }
    return {"steps": steps}


def take_over(mode: str, arguments: Sequence[str]) -> int:
    (window,) = (each for each in QApplication.topLevelWidgets() if isinstance(each, QMainWindow))
    window.showMaximized()
    if mode == "add":
        idle(1000)
    else:
        wait(lambda: painted["at"])
    if mode == "launch":
        figures = {"seconds": painted["at"] - float(os.environ["BEGAN"])}
    else:
        timed = {"add": add, "browse": browse, "confirm": confirm, "prefill": confirm}[mode]
        figures = timed(window, *arguments)
    window.close()
    print(json.dumps(figures))
    return 0


def main(project: str, mode: str, *arguments: str) -> None:
    watch()
    preferences = Preferences()
    preferences.set("prefill", mode != "confirm")
    preferences.flush()
    if mode == "add":
        from dataset.project import create_project

        create_project(Path(project)).close()
    sys.argv = ["ocubox", project]
    QApplication.exec = partial(take_over, mode, arguments)
    ocubox.cli.main()


if __name__ == "__main__":
    main(*sys.argv[1:])
