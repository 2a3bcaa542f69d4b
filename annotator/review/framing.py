"""Where the tiles of a page go, and which part of its image each one shows."""

from collections.abc import Sequence
from math import ceil

from dataset.boxes import Box, Mark, Region, Size, enclose
from prefill.styles import clip

GAP = 6
_SHAPE = 1.25
_ROOM, _IRIS_ROOM = 0.12, 0.45
"""Around a box, as a share of its longer side. An iris box that is too small shows only with the eye around it."""
_FEWEST_CELLS = 6


def cells(count: int, room: Size) -> list[Box]:
    """Rectangles in reading order, as large as fits. All are inside the room, so a page never scrolls."""
    total = max(count, _FEWEST_CELLS)

    def sides(columns: int) -> tuple[int, int]:
        rows = ceil(total / columns)
        return max(1, (room[0] - GAP) // columns - GAP), max(1, (room[1] - GAP) // rows - GAP)

    columns = max(range(1, total + 1), key=lambda n: min(sides(n)[0] / _SHAPE, sides(n)[1]))
    width, height = sides(columns)
    corners = ((GAP + i % columns * (width + GAP), GAP + i // columns * (height + GAP)) for i in range(count))
    return [Box(x, y, x + width, y + height) for x, y in corners]


def focus(marks: Sequence[Mark], size: Size) -> Box:
    """The boxes with enough around them to judge their edges, or the whole image if there are none."""
    rooms = [_IRIS_ROOM if mark.region == Region.IRIS else _ROOM for mark in marks]
    around = [grown(mark.box, room) for mark, room in zip(marks, rooms, strict=True)]
    return clip(enclose(*around), size) if around else Box(0, 0, *size)


def grown(box: Box, share: float) -> Box:
    by = share * max(box.width, box.height)
    return Box(box.x1 - by, box.y1 - by, box.x2 + by, box.y2 + by)


def view(wanted: Box, within: Box, cell: Box) -> tuple[Box, Box]:
    """The part of `within` to show, which holds `wanted` and fills the cell as far as it can, and its place."""
    scale = min(cell.width / wanted.width, cell.height / wanted.height)
    width, height = min(cell.width / scale, within.width), min(cell.height / scale, within.height)
    left = min(max(wanted.centre[0] - width / 2, within.x1), within.x2 - width)
    top = min(max(wanted.centre[1] - height / 2, within.y1), within.y2 - height)
    x, y = cell.centre[0] - width * scale / 2, cell.centre[1] - height * scale / 2
    return Box(left, top, left + width, top + height), Box(x, y, x + width * scale, y + height * scale)


def holds(outer: Box, inner: Box) -> bool:
    return enclose(outer, inner) == outer
