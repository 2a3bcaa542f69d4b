"""Which part of an image is on screen, and how large."""

from dataclasses import dataclass, replace
from typing import Self

from annotator.editing.hits import Point
from dataset.boxes import Box, Size

MARGIN = 14
"""Around a fitted image, so that a box on its border can be seen and taken hold of."""
_MOST_SCALE = 32
_CONTEXT = 1.3  # how much is shown around a box that is zoomed to


@dataclass(frozen=True)
class Viewport:
    image: Size
    screen: Size
    zoom: float = 1
    """1 fits the whole image."""
    focus: Point = (0, 0)
    """The point of the image at the middle of the screen, as far as the image's borders allow."""

    @property
    def fit(self) -> float:
        return min(max(1, room - 2 * MARGIN) / max(1, side) for room, side in self._axes)

    @property
    def scale(self) -> float:
        return self.fit * self.zoom

    @property
    def origin(self) -> Point:
        """Where the image's top left corner is on the screen, in whole pixels."""
        scale = self.scale
        x, y = (
            (room - side * scale) / 2
            if side * scale <= room - 2 * MARGIN
            else min(MARGIN, max(room - MARGIN - side * scale, room / 2 - at * scale))
            for (room, side), at in zip(self._axes, self.focus, strict=True)
        )
        return round(x), round(y)

    def to_image(self, point: Point) -> Point:
        (x, y), scale = self.origin, self.scale
        return (point[0] - x) / scale, (point[1] - y) / scale

    def zoomed(self, factor: float, about: Point | None = None) -> Self:
        """`about` is the point of the screen that stays still."""
        middle = self.screen[0] / 2, self.screen[1] / 2
        about = about or middle
        zoom, (x, y) = self._allowed(self.zoom * factor), self.to_image(about)
        scale = self.fit * zoom
        focus = x + (middle[0] - about[0]) / scale, y + (middle[1] - about[1]) / scale
        return replace(self, zoom=zoom, focus=focus)

    def panned(self, by: Point) -> Self:
        return replace(self, focus=self.to_image((self.screen[0] / 2 - by[0], self.screen[1] / 2 - by[1])))

    def around(self, box: Box) -> Self:
        scale = min(self.screen[0] / box.width, self.screen[1] / box.height) / _CONTEXT
        return replace(self, zoom=self._allowed(scale / self.fit), focus=box.centre)

    @property
    def _axes(self) -> list[tuple[int, int]]:
        return list(zip(self.screen, self.image, strict=True))

    def _allowed(self, zoom: float) -> float:
        return max(1, min(zoom, _MOST_SCALE / self.fit))
