"""Reading subject, eye side, sensor and spectrum from an image's path."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import resources
from dataset.errors import OcuboxError

_SIDES = {"left": "left", "right": "right", "li": "left", "ri": "right", "l": "left", "r": "right"}
_SPECTRA = {"nir": "nir", "vis": "vis", "vw": "vis", "ir": "nir"}
_FIELDS = {"subject": "[^/]+?", "sensor": "[^/]+?", "side": "|".join(_SIDES), "spectrum": "|".join(_SPECTRA)}
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
_MOST_PARTS = 8  # matching takes time that grows steeply with the number of open-ended parts
_RECOGNISED_SHARE = 0.8


class Traits(NamedTuple):
    subject: str | None = None
    side: str | None = None
    sensor: str | None = None
    spectrum: str | None = None


@dataclass(frozen=True)
class Layout:
    name: str
    """A known layout's name, or the user's pattern."""
    path: str
    spectrum: str | None = None
    numbers_eyes: bool = False
    """The subject group counts eyes from 1, two to a person."""
    inferred: str = ""
    """What about it is a guess, which the user is told."""

    def read(self, root: Path, path: str) -> Traits | None:
        """None if the path does not fit. The root counts too, as it may be one subject's or sensor's folder."""
        search = _compile(self.path).search  # on joined letters, so that a subject is the same on any system
        found = search(normalize("NFC", path)) or search(normalize("NFC", f"{root.as_posix()}/{path}"))
        if not found:
            return None
        groups = found.groupdict()
        subject = groups.get("subject")
        if subject and self.numbers_eyes:
            subject = str((int(subject) + 1) // 2)
        side = _SIDES.get(groups.get("side", "").lower())
        spectrum = _SPECTRA.get(groups.get("spectrum", "").lower(), self.spectrum)
        return Traits(subject, side, groups.get("sensor"), spectrum)


@cache
def known_layouts() -> tuple[Layout, ...]:
    tables = tomllib.loads((resources.FOLDER / "layouts.toml").read_text(encoding="utf-8"))
    return tuple(Layout(name, **table) for name, table in tables.items())


def recognise(root: Path, paths: Sequence[str]) -> Layout | None:
    """The known layout that nearly all of these paths fit."""
    for layout in known_layouts():
        if paths and sum(layout.read(root, path) is not None for path in paths) >= _RECOGNISED_SHARE * len(
            paths
        ):
            return layout
    return None


def parse_layout(text: str) -> Layout:
    """A known layout by its name, or a pattern such as `{subject}_{side}_*.png`."""
    for layout in known_layouts():
        if layout.name.casefold() == text.casefold():
            return layout
    parts = re.split(r"(\{[^{}]*\}|\*\*/|\*|\?)", text.replace("\\", "/").lstrip("/"))
    fields = [part[1:-1] for part in parts[1::2] if part not in _WILDCARDS]
    if not fields or not set(fields) <= set(_FIELDS):
        raise OcuboxError(
            f"'{text}' is no layout; give a pattern with {{subject}}, {{side}}, {{sensor}} or {{spectrum}}, such as "
            f"'{{subject}}_{{side}}_*.png', or one of: {', '.join(layout.name for layout in known_layouts())}."
        )
    if len(parts) // 2 > _MOST_PARTS:
        raise OcuboxError(f"The pattern has more than {_MOST_PARTS} fields and wildcards; use fewer.")
    expression = ""
    for index, part in enumerate(parts):
        name = part[1:-1]
        if index % 2 == 0:
            expression += re.escape(part)
        elif part in _WILDCARDS:
            expression += _WILDCARDS[part]
        else:
            expression += f"(?P={name})" if part in parts[:index] else f"(?P<{name}>{_FIELDS[name]})"
    return Layout(text, expression)


@cache
def _compile(path: str) -> re.Pattern[str]:
    return re.compile(f"(?:^|/)(?:{normalize('NFC', path)})$", re.IGNORECASE)
