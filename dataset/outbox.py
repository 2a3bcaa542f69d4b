"""Edits that wait in files of the project's folder while the store cannot take them."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from dataset import codec, labels
from dataset.files import replacing
from dataset.revisions import Revision, new_id
from dataset.store import PATIENCE, Store


def keep(store: Store, revisions: Sequence[Revision]) -> None:
    with replacing(store.folder / "waiting" / f"{new_id()}.json") as file:
        file.write_bytes(orjson.dumps([codec.pack_revision(revision) for revision in revisions]))


def deliver(store: Store, patience: float = PATIENCE) -> None:
    """Store whatever waits, oldest first. Several processes may try at once."""
    if not _files(store):
        return
    with store.write(patience):
        files = _files(store)
        for file in files:
            try:
                rows = orjson.loads(file.read_bytes())
            except FileNotFoundError:
                continue  # the writer before us stored it
            labels.append(store, [codec.unpack_revision(row) for row in rows])
    for file in files:
        file.unlink(missing_ok=True)


def _files(store: Store) -> list[Path]:
    return sorted((store.folder / "waiting").glob("*.json"))
