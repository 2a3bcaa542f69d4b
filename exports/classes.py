"""Mapping other people's class names to regions."""

from collections import Counter
from collections.abc import Mapping

from dataset.boxes import REGIONS, Region
from exports.statements import fold

PLAIN_MASK = "mask"
"""The class of a black and white mask whose path names none."""
HOW_TO_MAP = "map a class with --class THEIRS=iris or THEIRS=periocular"


class Classes(dict[str, Region | None]):
    """Gives any name's region, whatever its case, or None."""

    def __init__(self, chosen: Mapping[str, Region | None]) -> None:
        known = {PLAIN_MASK: Region.IRIS, **{region.value: region for region in REGIONS}, **chosen}
        self._known = {_plain(name): region for name, region in known.items()}

    def __missing__(self, name: str) -> Region | None:
        self[name] = self._known.get(_plain(name))
        return self[name]


def _plain(name: str) -> str:
    return fold(name).strip().removesuffix(".")


def describe_unmapped(unmapped: Counter[str]) -> str:
    listed = ", ".join(f"'{name:.40}' ({count:,})" for name, count in unmapped.most_common(20))
    more = f" and {len(unmapped) - 20:,} more" if len(unmapped) > 20 else ""
    return f"{listed}{more}"
