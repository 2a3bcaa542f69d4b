"""What the store hands out."""

import time
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from dataset.boxes import Mark, Region, Size, snap_marks
from dataset.revisions import Revision, State, Verdict, heads, new_id

MISSING = "the file is missing"
"""The problem of an image whose file is not where it was."""


def covered_path(path: str, image_id: int) -> str:
    """An image that another was moved over keeps its labels, under a path that says so."""
    return f"{path} (replaced {image_id})"


def is_covered(path: str) -> bool:
    return path.endswith(")")  # every other path ends in a suffix


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    VAL = "val"


class Database(NamedTuple):
    """A named collection of images."""

    id: int
    name: str
    root: Path
    regions: tuple[Region, ...]
    """The regions that people label in it."""
    layout: str | None = None
    """A known layout's name, or a pattern."""
    spectrum: str | None = None
    style: str = "coarse"
    model: str | None = None
    """Its pre-fill model: a path, relative to the project if inside it. None is the bundled model."""
    learning: Mapping[str, Any] = MappingProxyType({})
    """What the pre-fill has learnt about it."""
    model_digest: str | None = None
    """Set if the store itself holds the model's file."""

    def lies_at(self, folder: Path) -> bool:
        """Under any spelling that the file system takes for the same folder."""
        return self.root.is_dir() and self.root.samefile(folder)


class Image(NamedTuple):
    id: int
    database_id: int
    path: str
    """Relative to the database's root, with forward slashes."""
    width: int
    height: int
    hash: str
    subject: str | None
    side: str | None
    sensor: str | None
    spectrum: str | None
    split: str | None
    problem: str | None
    """Why the file cannot be read, if it cannot."""

    @property
    def size(self) -> Size:
        return self.width, self.height

    def revise(
        self,
        history: Sequence[Revision],
        author: str,
        verdict: Verdict,
        marks: Iterable[Mark] = (),
        regions: Iterable[Region] = (),
        *,
        blind: bool = False,
        undoes: str | None = None,
        note: str = "",
    ) -> Revision:
        """A new revision by someone who has seen `history`. Its boxes become whole pixels of this image."""
        snapped, spoken = snap_marks(marks, self.size), set(regions)
        for mark in snapped:
            if mark.origin is None:
                raise ValueError("A proposal is not a label: give each box its origin.")
            spoken.add(mark.region)
        return Revision(
            new_id(),
            self.id,
            self.hash,
            heads(history) if history else (),
            author,
            time.time(),
            verdict,
            snapped,
            tuple(sorted(spoken)),
            blind,
            undoes,
            note,
        )


class Proposal(NamedTuple):
    """A model's boxes for an image. Not a label."""

    marks: tuple[Mark, ...]
    confidence: float
    model: str


class Entry(NamedTuple):
    """An image, with what its revisions say now and its proposal."""

    image: Image
    state: State
    marks: tuple[Mark, ...]
    regions: tuple[Region, ...]
    """The regions that are done."""
    author: str | None = None
    drafted: bool = False
    """It has edits that nobody has confirmed."""
    flagged: bool = False
    proposal: Proposal | None = None
    wants_opinion: bool = False

    def asks_opinion_of(self, volunteer: str) -> bool:
        """They are to draw it blind, and their word leaves the label as it is."""
        return self.wants_opinion and self.author != volunteer
