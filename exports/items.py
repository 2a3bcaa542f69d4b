"""What every writer takes and gives."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dataset.boxes import Mark, Region
from dataset.records import Database, Image, Proposal

File = tuple[str, bytes | Iterable[bytes]]
"""A path inside an export, with its content: whole, or in pieces if it may be long."""
Files = Iterator[File]


class Item(NamedTuple):
    """An image on its way out."""

    image: Image
    database: Database
    marks: tuple[Mark, ...]
    regions: tuple[Region, ...]
    """The regions that its marks speak for."""
    proposal: Proposal | None
    """Where the marks come from, if they are not a label."""
    stem: str
    """Names its files. No other image of the export has it, on any file system."""
    file_name: str
    """What label files call the image: its copy's name if there are copies, and else its path."""
    found_at: str
    """Its path today, which in a release may no longer be the image's own."""
