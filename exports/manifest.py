"""The file in every export that lists its files, and holds what their format cannot say about each image."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from dataset.boxes import Region
from dataset.scan import EXPORT_FILE
from exports.items import Item
from exports.sources import MAX_TABLE_BYTES, BadLabelFile, read_json, understanding
from exports.statements import Statement

VERSION = 1

_FILE_FOR_EACH_IMAGE = ("voc", "yolo")


class Manifest(NamedTuple):
    format: str
    release: str | None
    files: dict[str, str]
    """Each file's digest, by its path."""
    images: dict[str, dict[str, Any]]

    def encode(self) -> bytes:
        return orjson.dumps({"version": VERSION, **self._asdict()})

    def complete(self, statements: Iterable[Statement]) -> None:
        """Add to what was read from this export's files."""
        with understanding(EXPORT_FILE, "Ocubox's list of an export"):
            for statement in statements:
                if self.format in _FILE_FOR_EACH_IMAGE:
                    key = statement.source.rpartition("/")[2][:-4]
                else:
                    key = f"{statement.database}/{statement.names[0]}"
                if facts := self.images.get(key):
                    _complete(statement, facts)


def _complete(statement: Statement, facts: dict[str, Any]) -> None:
    statement.regions = tuple(map(Region, facts["regions"]))
    if "path" in facts:
        statement.names = (facts["path"], *statement.names)
        statement.database, statement.subject = facts["database"], facts["subject"]
        statement.split = facts["split"]
    if "model" in facts and statement.confidence is not None:
        statement.model, statement.confidence = facts["model"], facts["confidence"]


def facts_of(items: Iterable[Item], format: str) -> dict[str, dict[str, Any]]:
    found = {}
    for item in items:
        image = item.image
        facts: dict[str, Any] = {"regions": item.regions}
        if item.proposal:
            facts |= {"model": item.proposal.model, "confidence": item.proposal.confidence}
        if format in _FILE_FOR_EACH_IMAGE:
            where = {"database": item.database.name, "path": image.path}
            found[item.stem] = where | {"subject": image.subject, "split": image.split} | facts
        elif item.proposal or len({mark.region for mark in item.marks}) < len(item.regions):
            found[f"{item.database.name}/{image.path}"] = facts
    return found


def read_manifest(folder: Path) -> Manifest | None:
    file = folder / EXPORT_FILE
    if not file.is_file():
        return None
    document = read_json(file, MAX_TABLE_BYTES)
    with understanding(file, "Ocubox's list of an export"):
        if document["version"] > VERSION:
            raise BadLabelFile(file, "a newer version of Ocubox wrote it; upgrade Ocubox")
        return Manifest(
            document["format"], document["release"], dict(document["files"]), dict(document["images"])
        )


def manifest_above(folder: Path) -> Manifest | None:
    """Of the export that a folder is, or is a part of, as `labels/train` is."""
    return next(filter(None, map(read_manifest, (folder, *folder.parents[:2]))), None)
