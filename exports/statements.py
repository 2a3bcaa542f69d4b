"""What every reader gives: what a label file says, before it is matched to a project's images."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dataset.boxes import Region, Size
from dataset.records import Split

_SPLITS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Split.VAL),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


class Shape(NamedTuple):
    name: str
    """The class, as the file spells it."""
    corners: Sequence[float]
    """x1, y1, x2, y2 in Ocubox's convention, but not yet ordered, rounded or clipped."""
    score: float | None = None


@dataclass(slots=True)
class Statement:
    """What one file says about one image."""

    source: str
    """What messages call it."""
    names: tuple[str, ...]
    """Paths that the image may have, with forward slashes and the most trusted first."""
    shapes: list[Shape] = field(default_factory=list)
    size: Size | None = None
    """Of the image, if the file says."""
    fractions: bool = False
    """The corners are fractions of the image's sides."""
    image_id: int | None = None
    database: str | None = None
    subject: str | None = None
    split: str | None = None
    regions: tuple[Region, ...] | None = None
    """The regions that it speaks for, boxes or not, if the file says."""
    absent: str | None = None
    """The one class that it speaks for, if it is a mask."""
    confidence: float | None = None
    """Set if the file says that it is a proposal. So is any statement whose shapes have scores."""
    model: str | None = None


class Reading(NamedTuple):
    statements: list[Statement]
    notes: Sequence[str] = ()
    """Choices that the reader made, as sentences."""


def forward(path: str) -> str:
    return path.replace("\\", "/")


def split_called(word: str) -> str | None:
    return _SPLITS.get(word.casefold())


def split_in(path: str) -> str | None:
    """The one split that the words of a path name, as `valid/labels` or `instances_train2017.json` do."""
    named = {split for word in re.findall("[A-Za-z]+", path) if (split := split_called(word))}
    return named.pop() if len(named) == 1 else None
