"""The three ways to put a box around an iris. Light enough for the command line to import at start-up."""

from enum import StrEnum

from dataset.boxes import Box, Size

COARSE_GROWTH = 0.1


class Style(StrEnum):
    COARSE = "coarse"
    """The whole iris's bounding rectangle, grown by a tenth of its size."""
    FINE = "fine"
    """The square around the whole iris, lids or not."""
    TIGHT = "tight"
    """The bounding rectangle of the iris that is visible."""


def iris_box(style: Style, visible: Box, whole: Box, size: Size) -> Box:
    """The box in a style, from the bounding rectangles of the visible and of the whole iris."""
    if style == Style.TIGHT:
        return visible
    if style == Style.FINE:
        return square_around(whole, size)
    return widen(whole, COARSE_GROWTH / 2, size)


def widen(box: Box, share: float, size: Size) -> Box:
    """Move each edge out by a share of the box's size, or in if that is negative. Edges on the border stay."""
    x, y = box.width * share, box.height * share
    moves = zip(box, (-x, -y, x, y), size * 2, strict=True)
    return clip(Box(*(edge + move if 0 < edge < limit else edge for edge, move, limit in moves)), size)


def square_around(box: Box, size: Size) -> Box:
    side = max(box.width, box.height)
    (x1, x2), (y1, y2) = _lengthen(box.x1, box.x2, side, size[0]), _lengthen(box.y1, box.y2, side, size[1])
    return clip(Box(x1, y1, x2, y2), size)


def clip(box: Box, size: Size) -> Box:
    return Box(*(min(max(edge, 0), limit) for edge, limit in zip(box, size * 2, strict=True)))


def _lengthen(start: float, end: float, length: float, limit: int) -> tuple[float, float]:
    if start <= 0 or end >= limit:
        return start, end  # the border cuts the iris, so the missing part lies outside the image
    return (start + end - length) / 2, (start + end + length) / 2
