"""The file in every export that lists its files, and holds what their format cannot say about each image."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dataset.boxes import Region
from dataset.markers import EXPORT_FILE
from exports.items import Item
from exports.long_json import LongJson, long_document
from exports.options import FILE_FOR_EACH_IMAGE
from exports.sources import MAX_TABLE_BYTES, BadLabelFile, read_json, understanding
from exports.statements import Statement

VERSION = 1


class Manifest(NamedTuple):
    format: str
    files: dict[str, str]
    """Each file's digest, by its path."""
    images: dict[str, dict[str, Any]]

    def complete(self, statements: Iterable[Statement]) -> None:
        """Add to what was read from this export's files."""
        with understanding(EXPORT_FILE, "Ocubox's list of an export"):
            for statement in statements:
                if self.format in FILE_FOR_EACH_IMAGE:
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


class NewManifest:
    """Of an export that is being written."""

    def __init__(self, format: str, release: str | None) -> None:
        self._head = {"version": VERSION, "format": format, "release": release}
        self._by_stem = format in FILE_FOR_EACH_IMAGE
        self._images = LongJson(dict)

    def noting(self, items: Iterable[Item]) -> Iterator[Item]:
        """The same items, each noted as it passes."""
        for item in items:
            image = item.image
            facts: dict[str, Any] = {"regions": item.regions}
            if item.proposal:
                facts |= {"model": item.proposal.model, "confidence": item.proposal.confidence}
            if self._by_stem:
                where = {"database": item.database.name, "path": image.path}
                self._images.add(
                    (item.stem, where | {"subject": image.subject, "split": image.split} | facts)
                )
            elif item.proposal or len({mark.region for mark in item.marks}) < len(item.regions):
                self._images.add((f"{item.database.name}/{image.path}", facts))
            yield item

    def pieces(self, digests: dict[str, str]) -> Iterator[bytes]:
        return long_document(self._head, files=LongJson(dict, digests.items()), images=self._images)


def read_manifest(folder: Path) -> Manifest | None:
    file = folder / EXPORT_FILE
    if not file.is_file():
        return None
    document = read_json(file, MAX_TABLE_BYTES)
    with understanding(file, "Ocubox's list of an export"):
        if document["version"] > VERSION:
            raise BadLabelFile(file, "a newer version of Ocubox wrote it; upgrade Ocubox")
        return Manifest(document["format"], dict(document["files"]), dict(document["images"]))


def manifest_above(folder: Path) -> Manifest | None:
    """Of the export that a folder is, or is a part of, as `labels/train` is."""
    return next(filter(None, map(read_manifest, (folder, *folder.parents[:2]))), None)
