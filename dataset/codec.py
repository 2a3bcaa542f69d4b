"""How boxes, regions and revisions are written in the store's columns."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import orjson

from dataset.boxes import REGIONS, Box, Mark, Origin, Region
from dataset.revisions import Revision, Verdict

_new = tuple.__new__  # twice as fast as calling a named tuple's class
_REGIONS = {region.value: region for region in Region}
_ORIGINS = {None: None} | {origin.value: origin for origin in Origin}


def pack_marks(marks: Iterable[Mark]) -> str:
    """JSON: a list of [region, x1, y1, x2, y2, origin, model, score], with a `tight` box at the end if any."""
    rows = [
        (region, *box, origin, model, score, *(tight or ()))
        for region, box, origin, model, score, tight in marks
    ]
    return orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def unpack_marks(text: str) -> tuple[Mark, ...]:
    marks = []
    for row in orjson.loads(text):
        box, tight = _new(Box, row[1:5]), Box(*row[8:]) if len(row) > 8 else None
        marks.append(_new(Mark, (_REGIONS[row[0]], box, _ORIGINS[row[5]], row[6], row[7], tight)))
    return tuple(marks)


@cache
def pack_regions(regions: tuple[Region, ...]) -> int:
    """One bit for each region, by its class id."""
    return sum(1 << index for index, region in enumerate(REGIONS) if region in regions)


@cache
def unpack_regions(bits: int) -> tuple[Region, ...]:
    return tuple(region for index, region in enumerate(REGIONS) if bits >> index & 1)


def pack_revision(revision: Revision) -> dict[str, Any]:
    row = revision._asdict()
    row["parents"] = " ".join(revision.parents)
    row["verdict"] = revision.verdict.value
    row["marks"] = pack_marks(revision.marks)
    row["regions"] = pack_regions(revision.regions)
    return row


def unpack_revision(row: Mapping[Any, Any]) -> Revision:
    return Revision(
        row["id"],
        row["image_id"],
        row["image_hash"],
        tuple(row["parents"].split()),
        row["author"],
        row["time"],
        Verdict(row["verdict"]),
        unpack_marks(row["marks"]),
        unpack_regions(row["regions"]),
        row["blind"],
        row["undoes"],
        row["note"],
    )
