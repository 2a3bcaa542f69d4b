"""What is under the pointer, and what dragging it does. Everything is in pixels of the image."""

from collections.abc import Sequence
from typing import NamedTuple

from dataset.boxes import Box, Size

Point = tuple[float, float]


class Grip(NamedTuple):
    """An edge or a corner of one box."""

    box: int
    """Its index."""
    across: int
    """-1 for the left edge, 1 for the right, 0 for neither."""
    down: int


def grip_at(boxes: Sequence[Box], point: Point, reach: float) -> Grip | None:
    """The nearest edge within reach, with its corner if that is in reach too. Where boxes share an edge, the
    inner one is taken from inside and the outer one from outside."""
    x, y = point
    found = []
    for index, box in enumerate(boxes):
        if not (box.x1 - reach <= x <= box.x2 + reach and box.y1 - reach <= y <= box.y2 + reach):
            continue
        (across, gap_x), (down, gap_y) = _side(x, box.x1, box.x2, reach), _side(y, box.y1, box.y2, reach)
        if across or down:
            gap = min(gap for side, gap in ((across, gap_x), (down, gap_y)) if side)
            inside = _holds(box, point)
            found.append((gap, not inside, box.area if inside else -box.area, Grip(index, across, down)))
    return min(found)[-1] if found else None


def box_at(boxes: Sequence[Box], point: Point) -> int | None:
    """The smallest box around the point."""
    around = [index for index, box in enumerate(boxes) if _holds(box, point)]
    return min(around, key=lambda index: boxes[index].area, default=None)


def stretched(box: Box, across: int, down: int, by: Point) -> Box:
    """With some edges moved. They may cross, which `snap` puts in order."""
    dx, dy = by
    return Box(
        box.x1 + dx * (across < 0),
        box.y1 + dy * (down < 0),
        box.x2 + dx * (across > 0),
        box.y2 + dy * (down > 0),
    )


def shifted(box: Box, by: Point, size: Size) -> Box:
    """Moved by whole pixels, as far as the image allows, with its size kept."""
    dx = min(max(round(by[0]), -box.x1), size[0] - box.x2)
    dy = min(max(round(by[1]), -box.y1), size[1] - box.y2)
    return Box(box.x1 + dx, box.y1 + dy, box.x2 + dx, box.y2 + dy)


def _side(at: float, low: float, high: float, reach: float) -> tuple[int, float]:
    side, gap = (-1, abs(at - low)) if at < (low + high) / 2 else (1, abs(at - high))
    return side if gap <= reach else 0, gap


def _holds(box: Box, point: Point) -> bool:
    return box.x1 <= point[0] <= box.x2 and box.y1 <= point[1] <= box.y2
