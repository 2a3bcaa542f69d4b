"""The keys that edit a canvas's boxes and change its view."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from annotator.commands import Command
from annotator.editing.hits import Point
from annotator.editing.sheet import Sheet
from dataset.boxes import enclose

if TYPE_CHECKING:
    from annotator.canvas import Canvas

POINTER_HELP = (
    ("Drag", "Draw a box, which replaces the wrong one"),
    ("Drag an edge or a corner", "Adjust that box"),
    ("Shift+drag", "Add a box, as for a second eye"),
    ("Ctrl+drag", "Move a box"),
    ("Click", "Select a box"),
    ("Wheel", "Zoom"),
    ("Drag with the right or middle button", "Pan"),
)
_ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_RESIZES = {"Left": "narrower", "Right": "wider", "Up": "taller", "Down": "shorter"}
_ZOOM_STEP = 1.5


def canvas_commands(canvas: "Canvas") -> list[Command]:
    def sheet() -> Sheet:
        assert canvas.sheet is not None
        return canvas.sheet

    def has_boxes() -> bool:
        return canvas.editable and bool(sheet().marks)

    def selected() -> bool:
        return canvas.editable and sheet().selected is not None

    def step(edit: Callable[[Sheet, Point], None], x: int, y: int) -> None:
        """By a pixel of the image, or of the screen if that is more."""
        by = max(1, round(1 / canvas.viewport.scale))
        edit(sheet(), (x * by, y * by))

    def zoom(factor: float) -> None:
        canvas.set_viewport(canvas.viewport.zoomed(factor))

    def toggle_zoom() -> None:
        if canvas.viewport.zoom > 1 or not sheet().marks:
            zoom(0)
        else:
            canvas.zoom_to(enclose(*sheet().boxes))

    def ready() -> bool:
        return canvas.ready

    box, view = partial(Command, menu="Box"), partial(Command, menu="View")
    return [
        box("Delete the box", ("Del", "Backspace"), lambda: sheet().delete(), selected, "Delete"),
        box(
            "Swap iris and periocular",
            ("S",),
            lambda: sheet().swap(),
            lambda: has_boxes() and len(sheet().database.regions) > 1,
            "Swap",
        ),
        box("Select the next box", ("Q",), canvas.select_next, has_boxes),
        box("Deselect", ("Esc",), canvas.let_go, lambda: canvas.drag is not None or selected(), "Deselect"),
        *(
            box(f"Nudge {key.lower()}", (key,), partial(step, Sheet.nudge, x, y), selected, repeats=True)
            for key, (x, y) in _ARROWS.items()
        ),
        *(
            box(
                f"Make it {_RESIZES[key]}",
                (f"Shift+{key}",),
                partial(step, Sheet.grow, x, -y),
                selected,
                repeats=True,
            )
            for key, (x, y) in _ARROWS.items()
        ),
        view(
            "Lift the contrast", ("L",), canvas.toggle_lift, ready, "Brighten", checked=lambda: canvas.lifted
        ),
        view("Zoom to the boxes, or back out", ("Z",), toggle_zoom, ready, "Zoom"),
        view("Zoom in", ("+", "="), partial(zoom, _ZOOM_STEP), ready, repeats=True),
        view("Zoom out", ("-",), partial(zoom, 1 / _ZOOM_STEP), ready, repeats=True),
        view("Fit the image", ("0",), partial(zoom, 0), ready),
        view(
            "Outline the model's iris mask",
            ("M",),
            canvas.toggle_outlines,
            lambda: canvas.ready and not sheet().blind,
            checked=lambda: canvas.outlined,
        ),
    ]
