"""One press, move and release of the pointer on a sheet, in pixels of the image."""

from math import dist

from annotator.editing.hits import Point, box_at, grip_at, shifted, stretched
from annotator.editing.sheet import Sheet
from dataset.boxes import Box, Mark, iou, snap

_TRACED_IOU = 0.4  # a drag that starts on an edge but spans this much of a box is a fresh try at that box


class Drag:
    """From an edge or a corner it adjusts that box; from anywhere else it draws one. A click selects."""

    def __init__(
        self, sheet: Sheet, start: Point, reach: float, add: bool = False, move: bool = False
    ) -> None:
        """`add` draws without replacing a box, and `move` carries the box under the pointer."""
        self._sheet, self._start, self._reach, self._add = sheet, start, reach, add
        self._grip = None if add else grip_at(sheet.boxes, start, reach)
        self._under = self._grip.box if self._grip else box_at(sheet.boxes, start)
        sheet.begun = True
        self._move = move
        self._moved = False
        self._index: int | None = None
        self._box: Box | None = None

    @property
    def marks(self) -> tuple[Mark, ...]:
        """What letting go now would leave."""
        if self._box is None:
            return self._sheet.marks
        if self._index is None:
            return self._sheet.with_drawn(self._box, self._add)
        return self._sheet.with_changed(self._index, self._box)

    def to(self, point: Point) -> None:
        self._moved = self._moved or dist(point, self._start) > self._reach / 3
        if not self._moved:
            return
        boxes, size = self._sheet.boxes, self._sheet.image.size
        by = point[0] - self._start[0], point[1] - self._start[1]
        drawn = snap((*self._start, *point), size)
        if self._move and self._under is not None:
            self._index, self._box = self._under, shifted(boxes[self._under], by, size)
        elif self._grip and not (drawn and any(iou(drawn, box) >= _TRACED_IOU for box in boxes)):
            index, across, down = self._grip
            self._index, self._box = index, snap(stretched(boxes[index], across, down, by), size)
        else:
            slip = drawn is None or min(drawn.width, drawn.height) < self._reach
            self._index, self._box = None, None if slip else drawn

    def give_up(self) -> None:
        self._sheet.begun = False

    def finish(self) -> None:
        self._sheet.begun = False
        if self._box is None:
            self._sheet.selected = self._under
        elif self._index is None:
            self._sheet.draw(self._box, self._add)
        else:
            self._sheet.change(self._index, self._box)
