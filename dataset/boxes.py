"""Regions, boxes and their geometry."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

Size = tuple[int, int]
"""Width and height of an upright image."""


class Region(StrEnum):
    IRIS = "iris"
    PERIOCULAR = "periocular"


REGIONS = tuple(Region)
"""In the order of their class ids, which never change: from 0 in YOLO and in models, from 1 in COCO."""


def parse_regions(choice: str) -> tuple[Region, ...]:
    """From "both", or one region's name."""
    return REGIONS if choice == "both" else (Region(choice),)


class Box(NamedTuple):
    """Pixels of the upright image, zero-based, with x2 and y2 exclusive. Whole numbers in a label."""

    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def area(self) -> float:
        x1, y1, x2, y2 = self
        return (x2 - x1) * (y2 - y1)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x1 + self.x2) / 2, (self.y1 + self.y2) / 2


class Origin(StrEnum):
    """How a box in a label was made."""

    DRAWN = "drawn"
    CORRECTED = "corrected"
    ACCEPTED = "accepted"
    PAGE = "page"
    IMPORTED = "imported"


class Mark(NamedTuple):
    """A box around a region. In a label it has an origin; from a model it has a score instead."""

    region: Region
    box: Box
    origin: Origin | None = None
    model: str | None = None
    score: float | None = None
    tight: Box | None = None
    """From the bundled model: the visible iris or the eye opening, from which margins can start."""


class Eye(NamedTuple):
    iris: Mark | None
    periocular: Mark | None


def snap(box: Sequence[float], size: Size) -> Box | None:
    """Order the corners, round them to whole pixels and clip them to the image. None if nothing is left."""
    ax, ay, bx, by = box
    if type(ax + ay + bx + by) is int and 0 <= ax < bx <= size[0] and 0 <= ay < by <= size[1]:
        return box if type(box) is Box else Box(ax, ay, bx, by)
    x1, x2 = max(0, math.floor(min(ax, bx) + 0.5)), min(size[0], math.floor(max(ax, bx) + 0.5))
    y1, y2 = max(0, math.floor(min(ay, by) + 0.5)), min(size[1], math.floor(max(ay, by) + 0.5))
    return Box(x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None


def snap_marks(marks: Iterable[Mark], size: Size) -> tuple[Mark, ...]:
    snapped = []
    for mark in marks:
        if box := snap(mark.box, size):
            snapped.append(mark if box is mark.box else mark._replace(box=box))
    return tuple(snapped)


def overlap(a: Box, b: Box) -> float:
    """The area that both boxes cover."""
    ax1, ay1, ax2, ay2 = a
    bx1, by1, bx2, by2 = b
    width = (ax2 if ax2 < bx2 else bx2) - (ax1 if ax1 > bx1 else bx1)  # three times as fast as min and max
    height = (ay2 if ay2 < by2 else by2) - (ay1 if ay1 > by1 else by1)
    return width * height if width > 0 and height > 0 else 0


def iou(a: Box, b: Box) -> float:
    both = overlap(a, b)
    return both / (a.area + b.area - both) if both else 0.0


def enclose(*boxes: Box) -> Box:
    x1, y1, x2, y2 = zip(*boxes, strict=True)
    return Box(min(x1), min(y1), max(x2), max(y2))


def boxes_of(marks: Iterable[Mark], region: Region) -> list[Box]:
    return [mark.box for mark in marks if mark.region == region]


def match(first: Sequence[Box], second: Sequence[Box]) -> list[tuple[int, int, float]]:
    """Pair overlapping boxes one to one, best first, as (index in first, index in second, IoU)."""
    candidates = [(i, j, iou(a, b)) for i, a in enumerate(first) for j, b in enumerate(second)]
    pairs: list[tuple[int, int, float]] = []
    for i, j, score in sorted(candidates, key=lambda candidate: -candidate[2]):
        if score > 0 and all(i != p and j != q for p, q, _ in pairs):
            pairs.append((i, j, score))
    return pairs


def agreement(first: Sequence[Box], second: Sequence[Box]) -> float:
    """Mean IoU of two sets of boxes, where a box with no partner counts as 0. Two empty sets agree."""
    count = max(len(first), len(second))
    return sum(score for _, _, score in match(first, second)) / count if count else 1.0


def group_eyes(marks: Sequence[Mark]) -> list[Eye]:
    """Give each box its eye, from left to right. An iris belongs with the periocular box it overlaps best."""
    irises, surrounds = ([mark for mark in marks if mark.region == region] for region in REGIONS)
    pairs = match([mark.box for mark in irises], [mark.box for mark in surrounds])
    eyes = [Eye(irises[i], surrounds[j]) for i, j, _ in pairs]
    eyes += [Eye(mark, None) for i, mark in enumerate(irises) if all(i != pair[0] for pair in pairs)]
    eyes += [Eye(None, mark) for j, mark in enumerate(surrounds) if all(j != pair[1] for pair in pairs)]
    return sorted(eyes, key=lambda eye: min(mark.box for mark in eye if mark))
