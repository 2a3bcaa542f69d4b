"""Daugman's integro-differential operator: the circle across which the mean brightness rises most.

Every size of circle is tried on a copy of the image that is scaled to suit one small kernel, and the
strongest few are then refined on patches. Only the left and right arcs count, since lids hide the others.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from dataset.boxes import Box, Mark, Region

Arrays = Mapping[str, np.ndarray]

SIDE = 320
"""The geometric mean of the sides that an image is scaled to."""
LEAST_RADIUS = 0.015
SQUARE = (-1.0, -1.0, 1.0, 1.0)
_ROUGH_RADIUS, _ROUGH_BLUR, _ROUGH_STEP = 6.0, 0.7, 1.12
_FINE_RADIUS, _FINE_BLUR, _FINE_SHIFT = 20, 1.0, 4
_FINE_RADII = tuple(_FINE_RADIUS + np.arange(-3, 3.1, 0.5))
_BLUR_REACH = 3
_REFINED = 4
_GLINT = cv2.getStructuringElement(cv2.MORPH_RECT, (7, 7))
_DROOP = math.radians(10)
"""The arcs are centred this far below the horizontal, since the upper lid hides more than the lower."""
_PUPIL_SHARES, _PUPIL_OFFSET = (0.2, 0.7), 0.25
"""A pupil's radius, and how far off centre it can be, in radii of the iris."""
_HALF_SURE = 0.1
"""The rise in brightness that scores 0.5."""


class Circle(NamedTuple):
    strength: float
    x: float
    y: float
    radius: float


class Daugman(NamedTuple):
    radii: tuple[float, float] = (0.04, 0.4)
    """The least and the most, as shares of the geometric mean of the image's sides."""
    arc: float = 65
    """Degrees from the middle of each arc to its ends."""
    dark: float = 0.3
    """Brightness is log(grey + dark × the mean grey). The less this is, the more edges in shadow count."""
    limbus: float = 0.25
    """A circle is a pupil if a larger one around it has this share of its strength."""
    edges: tuple[float, float, float, float] = SQUARE
    """Of the box, in radii from the centre."""

    @property
    def side(self) -> float:
        return SIDE

    @property
    def styled(self) -> bool:
        return self.edges == SQUARE

    def to_arrays(self) -> Arrays:
        return {name: np.array(value) for name, value in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Daugman":
        (least, most), (x1, y1, x2, y2) = arrays["radii"].tolist(), arrays["edges"].tolist()
        arc, dark, limbus = (float(arrays[name]) for name in ("arc", "dark", "limbus"))
        if not (LEAST_RADIUS <= least <= most <= 2 and 5 <= arc <= 90 and dark > 0):
            raise ValueError("a setting is out of range")
        return cls((least, most), arc, dark, limbus, (x1, y1, x2, y2))

    def find(self, grey: np.ndarray) -> list[Mark]:
        circle = self.locate(grey)
        return [Mark(Region.IRIS, self.box(circle), score=circle.strength / (circle.strength + _HALF_SURE))]

    def box(self, circle: Circle) -> Box:
        centre = (circle.x, circle.y) * 2
        return Box(*(middle + edge * circle.radius for middle, edge in zip(centre, self.edges, strict=True)))

    def locate(self, grey: np.ndarray) -> Circle:
        """In the pixels of `grey`."""
        matt = cv2.morphologyEx(grey, cv2.MORPH_OPEN, _GLINT).astype(np.float32)
        light = cv2.log(matt + self.dark * (float(matt.mean()) + 1))
        least, most = (share * math.sqrt(grey.size) for share in self.radii)
        radii = np.geomspace(least, most, 1 + math.ceil(math.log(most / least, _ROUGH_STEP))).tolist()
        levels = [_Level(light, radius, self.arc) for radius in radii]
        rough = sorted((level.strongest() for level in levels), reverse=True)[:_REFINED]
        best = max(_refine(light, circle, self.arc) for circle in rough)
        around = [
            level.strongest(near=best)
            for level in levels
            if _PUPIL_SHARES[0] <= best.radius / level.radius <= _PUPIL_SHARES[1]
        ]
        if around and _beside(light, best) < light.mean():  # an iris is dark, where a sclera would be light
            outer = _refine(light, max(around), self.arc)
            centred = math.dist(outer[1:3], best[1:3]) < _PUPIL_OFFSET * outer.radius
            if centred and outer.strength > self.limbus * best.strength:
                return outer._replace(strength=best.strength)
        return best


class _Level:
    """The strength of a circle of one radius, for every centre."""

    def __init__(self, light: np.ndarray, radius: float, arc: float) -> None:
        self.radius = radius
        size = [max(1, round(side * _ROUGH_RADIUS / radius)) for side in light.shape[::-1]]
        self._cell = light.shape[1] / size[0], light.shape[0] / size[1]
        small = cv2.resize(light, size, interpolation=cv2.INTER_AREA)
        kernels = _kernels((_ROUGH_RADIUS,), _ROUGH_BLUR, arc)[0]
        sides = (cv2.filter2D(small, -1, kernel, borderType=cv2.BORDER_REPLICATE) for kernel in kernels)
        self._strengths = _both(*sides)

    def strongest(self, near: Circle | None = None) -> Circle:
        strengths, left, top = self._strengths, 0, 0
        if near:
            rows, columns = strengths.shape
            left = max(0, min(int(near.x / self._cell[0]), columns - 1) - 1)
            top = max(0, min(int(near.y / self._cell[1]), rows - 1) - 1)
            strengths = strengths[top : top + 3, left : left + 3]
        _, strength, _, (x, y) = cv2.minMaxLoc(strengths)
        return Circle(
            strength, (left + x + 0.5) * self._cell[0], (top + y + 0.5) * self._cell[1], self.radius
        )


def _refine(light: np.ndarray, circle: Circle, arc: float) -> Circle:
    (side, arcs), zoom = _fine_arcs(arc), circle.radius / _FINE_RADIUS
    cut = max(1, round(side * zoom))
    patch = cv2.getRectSubPix(light, (cut, cut), (circle.x - 0.5, circle.y - 0.5))
    patch = cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA if zoom > 1 else cv2.INTER_LINEAR)
    strengths = _both(*(patch.take(places) @ weights for places, weights in arcs))
    y, x, index = map(int, np.unravel_index(strengths.argmax(), strengths.shape))
    zoom = cut / side
    return Circle(
        float(strengths.max()),
        circle.x + (x - _FINE_SHIFT) * zoom,
        circle.y + (y - _FINE_SHIFT) * zoom,
        float(_FINE_RADII[index]) * zoom,
    )


@lru_cache(maxsize=8)
def _fine_arcs(arc: float) -> tuple[int, list[tuple[np.ndarray, np.ndarray]]]:
    """A patch's side and, for each arc, its pixels at every shift with their weights for every radius.

    Leaving out the kernels' zeros keeps the products so small that BLAS starts no threads.
    """
    kernels = _kernels(_FINE_RADII, _FINE_BLUR, arc)
    width = kernels.shape[-1]
    side = width + 2 * _FINE_SHIFT
    places = np.lib.stride_tricks.sliding_window_view(np.arange(side**2).reshape(side, side), (width, width))
    used = [(kernel, kernel.any(0)) for kernel in kernels.swapaxes(0, 1)]
    return side, [(places[..., where].copy(), kernel[:, where].T.copy()) for kernel, where in used]


def _beside(light: np.ndarray, circle: Circle) -> float:
    """The brightness just outside the circle, on its lighter side."""
    reach = max(1, round(circle.radius / 4))
    places = ((circle.x + side * 1.3 * circle.radius, circle.y) for side in (-1, 1))
    return max(float(cv2.getRectSubPix(light, (reach, 2 * reach), place).mean()) for place in places)


def _both(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The geometric mean, so that one strong edge, as of hair or a frame, is no circle."""
    return np.sqrt(left.clip(0) * right.clip(0))


@lru_cache(maxsize=16)
def _kernels(radii: tuple[float, ...], blur: float, arc: float) -> np.ndarray:
    """Radii × (left, right) × rows × columns: an arc's mean just outside the radius, less that just inside."""
    reach = math.ceil(max(radii) + _BLUR_REACH * blur)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    off = np.degrees(np.abs(np.arctan2(y, x) - _DROOP))
    right = ((arc - off) / 10 + 0.5).clip(0, 1)
    out = (np.hypot(x, y) - np.array(radii)[:, None, None]) / blur
    slope = out * np.exp(-(out**2) / 2) * (np.abs(out) < _BLUR_REACH) * right
    outside, inside = slope.clip(0), (-slope).clip(0)
    kernel = outside / outside.sum((1, 2), keepdims=True) - inside / inside.sum((1, 2), keepdims=True)
    return np.stack([kernel[..., ::-1], kernel], 1).astype(np.float32)
