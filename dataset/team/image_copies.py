"""The image files in a hand-out that is being made."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dataset.batching import batches
from dataset.databases import list_databases
from dataset.errors import ChangedImage, OcuboxError
from dataset.files import sync_files
from dataset.images import content_hash, read_image
from dataset.listing import fetch_images
from dataset.progress import Progress, tracked
from dataset.records import Database
from dataset.store import Store


class _Source(NamedTuple):
    image_id: int
    hash: str
    file: str


def root_of_copies(database: Database) -> str:
    return f"images/{database.name}"


class ImageCopies:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._made: dict[str, _Source] = {}
        self._wanted: dict[str, _Source] = {}
        """Both by their path in the folder."""

    @property
    def image_ids(self) -> set[int]:
        return {source.image_id for source in self._made.values()}

    def want(self, store: Store, image_ids: Iterable[int]) -> bool:
        """Say which images the folder is to have, and learn whether it lacks any. If not, the others go."""
        databases = {database.id: database for database in list_databases(store)}
        self._wanted = {}
        for ids in batches(image_ids):
            for image in fetch_images(store, ids).values():
                database = databases[image.database_id]
                source = _Source(image.id, image.hash, f"{database.root}/{image.path}")
                self._wanted[f"{root_of_copies(database)}/{image.path}"] = source
        if self._lacking():
            return True
        for name in self._made.keys() - self._wanted.keys():
            (self._folder / name).unlink()
            with suppress(OSError):  # it stops at the first folder that is not empty
                os.removedirs((self._folder / name).parent)
        return False

    def fill(self, progress: Progress) -> None:
        """It needs no store, so nobody waits for it."""
        names = self._lacking()
        for name in tracked(names, progress, "Copying images", len(names), 50):
            source, copy = Path(self._wanted[name].file), self._folder / name
            if not source.is_file():
                raise OcuboxError(f"{source} is missing; plug in its drive, or add its folder again.")
            if content_hash(data := read_image(source)) != self._wanted[name].hash:
                raise ChangedImage(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
            self._made[name] = self._wanted[name]
        sync_files(self._folder, names)

    def _lacking(self) -> list[str]:
        return [name for name, source in self._wanted.items() if self._made.get(name) != source]
