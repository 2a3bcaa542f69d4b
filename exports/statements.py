"""What every reader gives: what a label file says, before it is matched to a project's images."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dataset.boxes import Region, Size
from dataset.records import Split
from exports.sources import number

LABEL_FOLDERS = re.compile(r"labels?|annotations?|xmls?|masks?|gt|ground[ _-]?truth", re.IGNORECASE)
_SPLITS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Split.VAL),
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
    only_class: str | None = None
    """The one class that it speaks for, if it is a mask."""
    speaks_of_boxes: bool = True
    """False if it only gives a subject or a split."""
    confidence: float | None = None
    """Set if the file says that it is a proposal."""
    model: str | None = None

    @property
    def is_proposal(self) -> bool:
        for shape in self.shapes:
            if shape.score is not None:
                return True
        return self.confidence is not None

    def misfit(self, size: Size) -> str | None:
        """Why it is not for an image of this size. Its boxes would land in the wrong place."""
        if not self.size or self.size == size or min(self.size) <= 0:
            return None
        turned = " once it is upright" if self.size == size[::-1] else ""
        theirs, ours = ("{}×{}".format(*each) for each in (self.size, size))
        return f"{self.source}: it is for {theirs} pixels, and the image has {ours}{turned}"


class Reading(NamedTuple):
    statements: list[Statement]
    notes: Sequence[str] = ()
    """Choices that the reader made, as sentences."""


def forward(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def fold(text: str) -> str:
    """The same for texts that differ only in case, or in how their accents, spaces and letters are encoded."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def bounds(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float, float, float]:
    """The corners of the box around some points."""
    return min(xs), min(ys), max(xs), max(ys)


def turned(corners: Sequence[float], rotation: object) -> Sequence[float]:
    """The corners of the box around one that is turned about its centre, as CVAT's can be."""
    try:
        degrees = number(rotation)
    except ValueError:  # an attribute of the user's own
        return corners
    if not degrees % 180:
        return corners
    x1, y1, x2, y2 = corners
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    x, y, across, down = (x1 + x2) / 2, (y1 + y2) / 2, abs(x2 - x1) / 2, abs(y2 - y1) / 2
    across, down = across * cos + down * sin, across * sin + down * cos
    return x - across, y - down, x + across, y + down


def split_called(word: str) -> str | None:
    return _SPLITS.get(word.casefold().rstrip("0123456789"))


def split_of(root: Path, file: str) -> str | None:
    """The split that a file's folders name, as `valid/labels` does. Above the root, only a folder with another
    split's beside it counts, since people call all sorts of folders "test"."""
    return _folder_split(root, file.rpartition("/")[0])


def names_beside(root: Path, stem: str, written: str = "") -> tuple[str, ...]:
    """The paths that an image may have, given its label file's path below the root, less the suffix. Tools leave
    the name `written` inside such a file stale, so it only supplies the image's suffix."""
    folder, _, name = stem.rpartition("/")
    if (inside := written.rpartition("/")[2]).rpartition(".")[0] == name:
        name = inside
    return tuple([prefix + name for prefix in _prefixes(root, folder)])


@lru_cache(maxsize=64)
def _folder_split(root: Path, folder: str) -> str | None:
    names = folder.split("/")[::-1] + [
        above.name
        for above in (root, root.parent)
        if split_called(above.name)
        and sum(bool(split_called(near.name)) for near in above.parent.iterdir()) > 1
    ]
    return next(filter(None, map(split_called, names)), None)


@lru_cache(maxsize=64)
def _prefixes(root: Path, folder: str) -> tuple[str, ...]:
    above, below = (
        [part for part in path.split("/") if part and not LABEL_FOLDERS.fullmatch(part)]
        for path in (root.as_posix(), folder)
    )
    choices = (["", *above, *below], below, [part for part in below if not split_called(part)])
    return tuple(dict.fromkeys("".join(f"{part}/" for part in parts) for parts in choices))
