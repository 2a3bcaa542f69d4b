"""Edits that wait in files of the project's folder while the store cannot take them."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from dataset import codec, labels
from dataset.files import replacing
from dataset.revisions import Revision, new_id
from dataset.store import PATIENCE, Store, StoreError


def keep(store: Store, revisions: Sequence[Revision]) -> None:
    with replacing(store.folder / "waiting" / f"{new_id()}.json") as file:
        file.write_bytes(orjson.dumps([codec.pack_revision(revision) for revision in revisions]))


def deliver(store: Store, patience: float = PATIENCE) -> None:
    """Store whatever waits, oldest first. Several processes may try at once."""
    if not _files(store.folder):
        return
    with store.write(patience):
        files = _files(store.folder)
        labels.append(store, _read(files))
    for file in files:
        file.unlink(missing_ok=True)


def waiting(project: Path) -> list[Revision]:
    return _read(_files(project))


def _read(files: list[Path]) -> list[Revision]:
    revisions = []
    for file in files:
        try:
            revisions += [codec.unpack_revision(row) for row in orjson.loads(file.read_bytes())]
        except FileNotFoundError:
            continue  # the writer before us stored it
        except (ValueError, LookupError, TypeError):
            raise StoreError(
                f"{file} is damaged; move it out of the project, and make the edits that waited in it again."
            ) from None
    return revisions


def _files(project: Path) -> list[Path]:
    return sorted((project / "waiting").glob("[0-9a-f]*.json"))
