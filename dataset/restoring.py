"""Bringing back a backup."""

import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from dataset import codec, entries, labels, outbox, schema
from dataset.backups import backup_folder, is_sound, list_backups
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.forgetting import forget_again
from dataset.markers import LINK_FILE, STORE_FILE
from dataset.project import open_project, refuse_if_open
from dataset.revisions import Revision, heads
from dataset.store import Store
from dataset.words import counted


class Restored(NamedTuple):
    backup: Path
    replaced: Path
    """Where the store that was there has gone, if there was one."""
    rescued: int = 0
    """Revisions newer than the backup that could still be read from it, or that waited for it."""
    left_out: int = 0
    """Those that could be read, though their images could not."""
    read_all: bool = True
    """False if damage kept some of its revisions from being read."""

    def summary(self) -> list[str]:
        rescued = f", with {counted(self.rescued, 'later edit')} rescued" if self.rescued else ""
        lines = [f"Restored {self.backup.name}{rescued}."]
        if not self.read_all:
            lines.append("The store could not be read in full, so edits made since that backup may be lost.")
        if self.left_out:
            lines.append(f"Left out {counted(self.left_out, 'edit')} whose images' records cannot be read.")
        if self.replaced.exists():
            lines.append(f"The store that it replaces is kept as {self.replaced}.")
        return lines


def restore(project: Path, name: str | None = None) -> Restored:
    """Go back to the named backup. With no name, recover: take the newest, and keep what can be read of the
    databases, images and edits that came since."""
    file = project / STORE_FILE
    if (project / LINK_FILE).is_file() and not file.is_file():
        raise OcuboxError(f"{project} is on a server; restore it there, or move it back first.")
    backup = _choose(project, name)
    if file.exists():
        refuse_if_open(project)
    waiting = outbox.waiting(project)
    replaced = backup_folder(project) / f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.sqlite"
    with replacing(file) as aside:
        shutil.copyfile(backup, aside)
        for ending in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{file}{ending}").replace(f"{replaced}{ending}")
    found: list[Revision] = []
    new_images: list[int] = []
    digests: set[str] = set()
    read_all = True
    # Waiting edits go in last, since their images and parents may be among what is rescued.
    with open_project(project, deliver=False) as store:
        with store.write():
            if replaced.exists():
                with closing(sqlite3.connect(replaced)) as old:
                    old.row_factory = sqlite3.Row
                    if not name:
                        new_images, found = _rescue_images(store, old), _readable_revisions(old)
                        read_all = len(found) == _size(old)
                    _keep_ids_unused(store, old)
                    digests = {row["digest"] for row in _readable(old, "forgotten")}
            counts = _rescue(store, {revision.id: revision for revision in found + waiting}.values())
            labels.refresh(store, new_images)
        outbox.deliver(store)
        forget_again(store, digests)  # a backup that was kept elsewhere may be older than a withdrawal
    return Restored(backup, replaced, *counts, read_all)


def _choose(project: Path, name: str | None) -> Path:
    choices = [file for file in list_backups(project) if name is None or file.name == Path(name).name]
    if not choices:
        raise OcuboxError(
            f"There is no backup {name or 'at all'} in {backup_folder(project)}; see `ocubox backup`."
        )
    if sound := next(filter(is_sound, choices), None):
        return sound
    raise OcuboxError(
        f"{'That backup' if name else 'Every backup'} in {backup_folder(project)} is damaged, so nothing was "
        "changed; choose another, or copy one there from another disk."
    )


def _readable(damaged: sqlite3.Connection, table: str, after: int = 0) -> list[sqlite3.Row]:
    """In order. Reads from both ends, since reading stops at the first damaged page."""
    found: dict[int, sqlite3.Row] = {}
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.Error):
            query = f"SELECT rowid AS place, * FROM {table} WHERE rowid > ? ORDER BY rowid {order}"
            for row in damaged.execute(query, (after,)):
                if row["place"] in found:
                    break
                found[row["place"]] = row
    return [found[place] for place in sorted(found)]


def _readable_revisions(damaged: sqlite3.Connection) -> list[Revision]:
    found = []
    for row in _readable(damaged, "revisions"):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            found.append(codec.unpack_revision(dict(row)))
    return found


def _rescue(store: Store, found: Collection[Revision]) -> tuple[int, int]:
    """How many of them were new to the store, and how many were left out."""
    known = entries.fetch(store, {revision.image_id for revision in found})
    histories = labels.histories(store, known)
    new = []
    for revision in (revision for revision in found if revision.image_id in known):
        past = histories[revision.image_id]
        if revision.id not in (ids := {earlier.id for earlier in past}):
            if not ids.issuperset(revision.parents):  # across a gap, it would seem to rival what it replaced
                revision = revision._replace(parents=heads(past))
            past.append(revision)
            new.append(revision)
    return labels.append(store, new), sum(revision.image_id not in known for revision in found)


def _size(damaged: sqlite3.Connection) -> int | None:
    """How many revisions it has, if all of them can be reached."""
    try:
        return damaged.execute("SELECT count(note) FROM revisions").fetchone()[0]
    except sqlite3.Error:
        return None


def _rescue_images(store: Store, damaged: sqlite3.Connection) -> list[int]:
    """Those that are newer than the backup, with their databases. Returns their ids."""
    with store.write() as connection:
        given = connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")
        last = {row.name: row.seq for row in given}
        for table in (schema.databases, schema.images):
            rows = _readable(damaged, table.name, last.get(table.name, 0))
            if table is schema.images:
                homes = set(connection.scalars(select(schema.databases.c.id)))
                rows = [row for row in rows if row["database_id"] in homes]
            if rows:
                columns = rows[0].keys()[1:]
                into = f"{table.name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
                connection.exec_driver_sql(f"INSERT OR IGNORE INTO {into}", [row[1:] for row in rows])
        ids = schema.images.c.id
        return list(connection.scalars(select(ids).where(ids > last.get("images", 0))))


def _keep_ids_unused(store: Store, old: sqlite3.Connection) -> None:
    """Hand-outs, waiting edits and withdrawals name databases and images by their ids."""
    with store.write() as connection:
        for row in _readable(old, "sqlite_sequence"):
            connection.exec_driver_sql(
                "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (row["seq"], row["name"])
            )
