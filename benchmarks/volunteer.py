"""A simulation: a scripted volunteer labels whole sets in the real window, and every input is counted.

    python -m benchmarks.volunteer SET... [--extra with|without|both]

A SET is a folder with `images/` and `boxes.csv`. The project starts empty, at default settings. The volunteer
does what the window advises, redraws each box of the set's regions that is under 0.85 IoU with the
reference, with a seeded hand that is off by 2% (standard deviation) on each edge, and waits whenever the pre-fill
is learning. It counts inputs, not the time spent looking.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import click
import numpy as np
from PySide6.QtCore import QPointF, QRect, Qt, qInstallMessageHandler
from PySide6.QtGui import QTransform
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from annotator.canvas import Canvas
from annotator.editing.sheet import Sheet
from annotator.preferences import Preferences
from annotator.review.framing import holds
from annotator.review.tab import GLANCE
from annotator.theme import apply_theme
from annotator.window import MainWindow
from benchmarks.training import read_set
from dataset import entries
from dataset.boxes import REGIONS, Box, Mark, agreement, boxes_of, iou, parse_regions
from dataset.entries import Selection
from dataset.project import create_project
from dataset.revisions import AGREEMENT_IOU
from dataset.saver import Safety
from training.aid_status import describe
from training.runs import list_runs

NOISE = 0.02
SCREEN = (1440, 900)
_REDRAWS = 3
_PATIENCE = 900
_LEFT, _PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Volunteer:
    def __init__(self, window: MainWindow, truth: Mapping[str, Sequence[Mark]], seed: int) -> None:
        self.window, self.workspace, self.truth = window, window.workspace, truth
        self.inputs: Counter[str] = Counter()
        self.waited = 0.0
        self._hand = np.random.default_rng(seed)

    def work(self) -> None:
        while True:
            self._wait_for_learning()
            if not entries.count(self.workspace.store, Selection(to_do=True)):
                return
            tab = self.window.view.show_tab(self.workspace.tab)
            (self._review if self.workspace.tab == "Review" else self._annotate)(tab)

    def _annotate(self, tab: QWidget) -> None:
        annotate, review, _ = self.workspace.learning.waiting
        if review and not annotate:
            self._press(Qt.Key.Key_R)
            return
        _until(lambda: tab.canvas.seen)
        self._mend_on(tab.canvas)
        self._confirm(tab.canvas.sheet)

    def _confirm(self, sheet: Sheet) -> None:
        if sheet.missing:  # a region that the set does not label: the window asks twice
            self._press(Qt.Key.Key_Return)
        self._press(Qt.Key.Key_Return)

    def _review(self, tab: QWidget) -> None:
        _until(lambda: tab.pager.page is not None and tab.grid.shown_at is not None)
        if not tab.pager.page.tiles:
            self._press(Qt.Key.Key_Return)  # on to Annotate
            return
        if self.workspace.learning.waiting.annotate >= len(tab.pager.page.tiles) // 4 > 0:
            self._press(Qt.Key.Key_A)
            return
        if tab.pager.outdated:
            self._press(Qt.Key.Key_G)
            _until(self._calm)
        for index, tile in enumerate(tab.pager.page.tiles):
            for attempt in range(_REDRAWS):
                place, wrong = tab.grid.places()[index], self._wrong(tile.sheet)
                if not wrong or self._surplus(tile.sheet) or not all(holds(place.part, m.box) for m in wrong):
                    break
                box = self._shaken(wrong[attempt % len(wrong)].box)
                self._drag(tab.grid, place.to_screen, box, place.cell)
            if self._wrong(tile.sheet) or self._surplus(tile.sheet):
                self._click(tab.grid, QPointF(tab.grid.places()[index].cell.center()))
                _until(lambda: tab.close_up.ready)
                self._mend_on(tab.close_up)
                self._confirm(tile.sheet)
        _until(lambda: tab.grid.shown_at and time.monotonic() - tab.grid.shown_at > GLANCE and self._calm())
        self._press(Qt.Key.Key_Return)

    def _mend_on(self, canvas: Canvas) -> None:
        sheet = canvas.sheet
        for attempt in range(2 * _REDRAWS):
            if self._swapped(sheet):
                self._press(Qt.Key.Key_S)
            elif surplus := self._surplus(sheet):
                self._click(canvas, canvas.to_screen.map(QPointF(surplus.box.x1, surplus.box.centre[1])))
                self._press(Qt.Key.Key_Delete)
            elif wrong := self._wrong(sheet):
                mark = wrong[attempt % len(wrong)]
                new, old = self._shaken(mark.box), boxes_of(sheet.marks, mark.region)
                # Where a fresh drag keeps being taken for the other region, move the two corners instead.
                corners = [(*old[0][i : i + 2], *new[i : i + 2]) for i in (0, 2)] if old else []
                for path in corners if attempt >= _REDRAWS and corners else [new]:
                    self._drag(canvas, canvas.to_screen, path, canvas.rect())
            else:
                return

    def _wrong(self, sheet: Sheet) -> list[Mark]:
        """The reference boxes that nothing on screen is close enough to."""
        return [
            mark
            for mark in self.truth[sheet.image.path]
            if all(iou(mark.box, box) < AGREEMENT_IOU for box in boxes_of(sheet.marks, mark.region))
        ]

    def _surplus(self, sheet: Sheet) -> Mark | None:
        truth = self.truth[sheet.image.path]
        for region in {mark.region for mark in truth}:
            shown, wanted = [mark for mark in sheet.marks if mark.region == region], boxes_of(truth, region)
            if len(shown) > len(wanted):
                return min(shown, key=lambda mark: max((iou(mark.box, box) for box in wanted), default=0))
        return None

    def _swapped(self, sheet: Sheet) -> bool:
        wrong = self._wrong(sheet)
        return len(wrong) == len(sheet.marks) > 0 and all(
            any(iou(mark.box, other.box) >= AGREEMENT_IOU for other in sheet.marks) for mark in wrong
        )

    def _shaken(self, box: Box) -> Box:
        return Box(*(np.array(box) + self._hand.normal(0, NOISE, 4) * ([box.width, box.height] * 2)))

    def _drag(self, widget: QWidget, to_screen: QTransform, path: Sequence[float], within: QRect) -> None:
        start, end = (to_screen.map(QPointF(*point)).toPoint() for point in (path[:2], path[2:]))
        start.setX(max(start.x(), within.left()))
        start.setY(max(start.y(), within.top()))
        QTest.mousePress(widget, _LEFT, _PLAIN, start)
        QTest.mouseMove(widget, (start + end) / 2)
        QTest.mouseRelease(widget, _LEFT, _PLAIN, end)
        self._count("drags")

    def _click(self, widget: QWidget, point: QPointF) -> None:
        QTest.mouseClick(widget, _LEFT, _PLAIN, point.toPoint())
        self._count("clicks")

    def _press(self, key: Qt.Key) -> None:
        QTest.keyClick(self.window.focusWidget(), key)
        self._count("keys")

    def _count(self, kind: str) -> None:
        self.inputs[kind] += 1
        if self.inputs.total() > 10 * len(self.truth):
            raise click.ClickException(f"The volunteer is stuck in {self.workspace.tab}.")
        QApplication.processEvents()

    def _calm(self) -> bool:
        workspace = self.workspace
        saved = workspace.saver.status.safety == Safety.SAVED
        return saved and workspace.tasks.idle and not workspace.prefiller.busy and workspace.learning.settled

    def _wait_for_learning(self) -> None:
        began, trained = time.monotonic(), False

        def done() -> bool:
            nonlocal trained
            trained |= any(standing.training for standing in self.workspace.learning.standings.values())
            return self._calm()

        _until(done)
        self.waited += (time.monotonic() - began) * trained


def _until(condition: Callable[[], object]) -> None:
    """It must hold on several turns of the event loop, since one signal leads to the next."""
    deadline, held = time.monotonic() + _PATIENCE, 0
    while held < 3:
        QApplication.processEvents()
        held = held + 1 if condition() else 0
        time.sleep(0.002 if held else 0.01)
        if time.monotonic() > deadline:
            raise click.ClickException("The window did not get ready.")


def simulate(folder: Path, scratch: Path, splits: Sequence[str], regions: str, seed: int) -> list[str]:
    """The table's cells for one set."""
    samples = read_set(folder / "boxes.csv", folder / "images")
    images = folder / "images"
    if splits:
        samples, images = [sample for sample in samples if sample.split in splits], scratch / "images"
        images.mkdir()
        for sample in samples:
            (images / Path(sample.path).name).write_bytes(Path(sample.path).read_bytes())
    truth = {Path(sample.path).name: sample.marks for sample in samples}

    window, store = MainWindow(Preferences()), create_project(scratch / "project")
    window.resize(*SCREEN)
    window.show_project(store)
    window.show()
    window.activateWindow()
    QTest.qWaitForWindowActive(window)
    volunteer = Volunteer(window, truth, seed)
    window.workspace.add_folder(images, regions=parse_regions(regions))
    volunteer.inputs["drags"] += 1  # dropping the folder on the window
    try:
        volunteer.work()
        labels, inputs = list(entries.iterate(store)), volunteer.inputs
        ious = [
            f"{fmean(agreement(boxes_of(truth[e.image.path], region), boxes_of(e.marks, region)) for e in labels):.3f}"
            if region in samples[0].regions
            else ""
            for region in REGIONS
        ]
        click.echo("\n".join(describe(store, window.workspace.databases[0])), err=True)
        counts = (len(labels), inputs["drags"], inputs["clicks"], inputs["keys"])
        waits = (len(list_runs(store)), round(volunteer.waited))
        return [*map(str, counts), f"{inputs.total() / len(labels):.3f}", *ious, *map(str, waits)]
    finally:
        for run in list_runs(store):
            run.cancel()
        window.close()


@click.command(help=__doc__)
@click.argument(
    "sets", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--extra", type=click.Choice(["with", "without", "both"]), default="both", help="The train extra."
)
@click.option("--split", "splits", multiple=True, help="Only the images of this split, for tuning.")
@click.option(
    "--regions", type=click.Choice(["both", "iris"]), default="both", help="That the project labels."
)
@click.option("--seed", default=0, show_default=True, help="Of the volunteer's hand.")
def main(sets: tuple[Path, ...], extra: str, splits: tuple[str, ...], regions: str, seed: int) -> None:
    app = QApplication([])
    qInstallMessageHandler(
        lambda kind, where, text: "plugin does not support" in text or click.echo(text, err=True)
    )
    apply_theme("light")
    header = ["Set", "train extra", "Images", "Drags", "Clicks", "Keys", "Inputs an image"]
    header += ["Iris IoU", "Periocular IoU", "Runs", "Seconds waited"]
    click.echo(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for folder in sets:
        for having in ("without", "with") if extra == "both" else (extra,):
            with ExitStack() as stack:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
                os.environ["OCUBOX_HOME"] = str(scratch / "home")
                if having == "without":
                    sys.modules["torch"] = None  # which is how Python marks a module as not there
                    stack.callback(sys.modules.pop, "torch")
                cells = simulate(folder.resolve(), scratch, splits, regions, seed)
            click.echo(f"| {' | '.join((folder.name, having, *cells))} |")
    app.shutdown()


if __name__ == "__main__":
    main()
