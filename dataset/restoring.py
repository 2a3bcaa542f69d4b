"""Bringing back a backup."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from dataset import codec, entries, labels
from dataset.backups import backup_folder, list_backups
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.project import open_project, refuse_if_open
from dataset.revisions import Revision
from dataset.store import STORE_FILE, Store
from dataset.team.link import LINK_FILE


class Restored(NamedTuple):
    backup: Path
    replaced: Path
    """Where the store that was there has gone."""
    rescued: int
    """Revisions newer than the backup that could still be read from it."""


def restore(project: Path, name: str | None = None) -> Restored:
    """Go back to the named backup. With no name, recover: take the newest, and keep what can be read of the edits
    made since."""
    choices = [file for file in list_backups(project) if name is None or file.name == Path(name).name]
    if not choices:
        raise OcuboxError(
            f"There is no backup {name or 'at all'} in {backup_folder(project)}; see `ocubox backup`."
        )
    file = project / STORE_FILE
    if (project / LINK_FILE).is_file():
        raise OcuboxError(f"{project} is on a server; restore it there, or move it back first.")
    refuse_if_open(project)
    replaced = backup_folder(project) / f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.sqlite"
    with replacing(file) as aside:
        shutil.copyfile(choices[0], aside)
        for ending in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{file}{ending}").replace(f"{replaced}{ending}")
    with open_project(project) as store:
        rescued = 0 if name or not replaced.exists() else _rescue(store, replaced)
    return Restored(choices[0], replaced, rescued)


def _rescue(store: Store, damaged: Path) -> int:
    """Reads from both ends, since reading stops at the first damaged page."""
    found: dict[int, Revision] = {}
    with closing(sqlite3.connect(damaged)) as connection:
        connection.row_factory = sqlite3.Row
        for order in ("ASC", "DESC"):
            with suppress(sqlite3.Error, ValueError, KeyError, TypeError):
                for row in connection.execute(f"SELECT * FROM revisions ORDER BY position {order}"):
                    if row["position"] in found:
                        break
                    found[row["position"]] = codec.unpack_revision(row)
    known = entries.fetch(store, {revision.image_id for revision in found.values()})
    hashes = {image_id: entry.image.hash for image_id, entry in known.items()}
    return labels.append(
        store, [r for _, r in sorted(found.items()) if hashes.get(r.image_id) == r.image_hash]
    )
