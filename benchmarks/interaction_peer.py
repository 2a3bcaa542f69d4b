"""Drives labelImg or labelme for `benchmarks.interaction`, in their own environment, and prints JSON.

Arguments: the tool, then `launch FOLDER`, `add FOLDER` or `confirm FOLDER STEPS`. The tool starts through its own
`main`; this takes over at its event loop. To confirm is to mark the labels changed and go on, with autosave.
"""

import csv
import json
import os
import sys
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

PAUSE, STEPS = 250, 60


class Tool(NamedTuple):
    binding: str
    canvas: str
    main: str
    open_folder: object
    confirm: object


TOOLS = {
    "labelImg": Tool(
        "PyQt5",
        "libs.canvas",
        "labelImg.labelImg",
        lambda window, folder: window.import_dir_images(folder),
        lambda window: (window.auto_saving.setChecked(True), window.set_dirty(), window.open_next_image()),
    ),
    "labelme": Tool(
        "PySide6",
        "labelme._widgets._canvas",
        "labelme.__main__",
        lambda window, folder: window._load_from_file_or_dir(file_or_dir=folder),
        lambda window: (window.mark_dirty(), window._open_next_image()),
    ),
}


def peak_megabytes() -> int:
    """Of this program alone: `getrusage` would count the process that started it."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024


def write_labels(folder: Path, voc_folder: Path) -> None:
    """Each image's two boxes, as each tool keeps them."""
    boxes = defaultdict(list)
    for path, name, *edges in list(csv.reader(folder.with_name("boxes.csv").read_text().splitlines()))[1:]:
        boxes[folder / path].append((name, [int(edge) for edge in edges]))
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    for image, found in boxes.items():
        objects = (
            f"<object><name>{name}</name><bndbox>{corners.format(*box)}</bndbox></object>"
            for name, box in found
        )
        voc = f"<annotation><filename>{image.name}</filename>{''.join(objects)}</annotation>"
        (voc_folder / f"{image.stem}.xml").write_text(voc)
        shapes = [
            {"label": name, "points": [box[:2], box[2:]], "shape_type": "rectangle"} for name, box in found
        ]
        document = {
            "version": "5.0.0",
            "flags": {},
            "shapes": shapes,
            "imagePath": image.name,
            "imageData": None,
        }
        image.with_suffix(".json").write_text(json.dumps(document))


def main(name: str, mode: str, folder: str, steps: str = "0") -> None:
    tool, home = TOOLS[name], Path.home()
    core, widgets = (import_module(f"{tool.binding}.{part}") for part in ("QtCore", "QtWidgets"))
    canvas_class, painted = import_module(tool.canvas).Canvas, {"key": 0, "at": 0.0}
    paint = canvas_class.paintEvent

    def paint_and_note(canvas, event):
        paint(canvas, event)
        if canvas.pixmap and not canvas.pixmap.isNull() and canvas.pixmap.cacheKey() != painted["key"]:
            painted.update(key=canvas.pixmap.cacheKey(), at=time.time(), canvas=canvas)

    def idle(milliseconds):
        loop = core.QEventLoop()
        core.QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()

    def until_image(began):
        while painted["at"] <= began:
            idle(2)
        return painted["at"] - began

    def step(window):
        idle(PAUSE)
        began = time.time()
        tool.confirm(window)
        return until_image(began)

    def take_over(*_):
        window = next(
            each for each in widgets.QApplication.topLevelWidgets() if type(each).__name__ == "MainWindow"
        )
        window.showMaximized()
        if mode == "add":
            idle(1000)
            began = time.time()
            tool.open_folder(window, folder)
        figures = {"seconds": until_image(began if mode == "add" else float(os.environ["BEGAN"]))}
        idle(1000)
        figures["steps"] = [step(window) for _ in range(int(steps))]
        if mode == "confirm" and len(painted["canvas"].shapes) != 2:
            raise RuntimeError(f"{name} did not load the labels")
        print(json.dumps(figures | {"megabytes": peak_megabytes()}), file=sys.__stdout__, flush=True)
        os._exit(0)

    if mode == "confirm":
        write_labels(Path(folder), home)
    (home / "classes.txt").write_text("iris\nperiocular\n")
    shown = [] if mode == "add" else [folder]
    sys.argv = [name, *shown]
    if name == "labelImg":
        sys.argv = [name, "".join(shown), str(home / "classes.txt"), str(home)]
    canvas_class.paintEvent = paint_and_note
    widgets.QApplication.exec = widgets.QApplication.exec_ = take_over
    import_module(tool.main).main()


if __name__ == "__main__":
    main(*sys.argv[1:])
