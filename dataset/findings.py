"""What a check reports."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from dataset.records import Database, Image

_NAMED = 3


class Kind(StrEnum):
    """The most serious first."""

    MISSING_FILE = "missing file"
    CHANGED_FILE = "changed file"
    UNREADABLE_FILE = "unreadable file"
    IRIS_OUTSIDE = "iris outside"
    MISSING_PARTNER = "missing partner"
    OUTLIER = "outlier"
    DUPLICATE_ACROSS_SPLIT = "duplicate across split"
    SUBJECT_ACROSS_SPLIT = "subject across split"
    DUPLICATE = "exact duplicate"
    NEAR_DUPLICATE = "near duplicate"


class Finding(NamedTuple):
    kind: Kind
    images: tuple[Image, ...]
    """The image that it is about, then any others that share it."""
    detail: str


def duplicates(kind: Kind, copies: Sequence[Image], databases: Mapping[int, Database]) -> Iterator[Finding]:
    """For a group of exact or near duplicates, and again if they are on several sides of the split."""
    others = ", ".join(
        f"{databases[image.database_id].name}/{image.path}" for image in copies[1 : 1 + _NAMED]
    )
    if (more := len(copies) - 1 - _NAMED) > 0:
        others += f" and {more:,} more"
    found = Finding(kind, tuple(copies), f"{'same as' if kind == Kind.DUPLICATE else 'looks like'} {others}")
    yield found
    if len(sides := sorted({image.split for image in copies if image.split})) > 1:
        yield Finding(Kind.DUPLICATE_ACROSS_SPLIT, found.images, f"{found.detail}; in {' and '.join(sides)}")
