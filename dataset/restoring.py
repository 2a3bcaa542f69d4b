"""Bringing back a backup."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from dataset import outbox
from dataset.backups import DAMAGE, RESTORED, back_up, backup_folder, is_sound, list_backups, list_copies
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.forgetting import forget_again
from dataset.markers import LINK_FILE, STORE_FILE
from dataset.project import bring_up_to_date, open_project, refuse_if_open
from dataset.rescuing import Read, read_revisions, read_table, rescue_records, rescue_revisions
from dataset.store import Store, sqlite_engine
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
    read_records: bool = True
    """The same for its other records."""

    def summary(self) -> list[str]:
        rescued = f", with {counted(self.rescued, 'later edit')} rescued" if self.rescued else ""
        lines = [f"Restored {self.backup.name}{rescued}."]
        if not self.read_all:
            lines.append("The store could not be read in full, so edits made since that backup may be lost.")
        if not self.read_records:
            lines.append(
                "Images, splits, hand-outs, releases or settings from since that backup may be lost."
            )
        if self.left_out:
            lines.append(f"Left out {counted(self.left_out, 'edit')} whose images' records cannot be read.")
        if self.replaced.exists():
            lines.append(f"The store that it replaces is kept as {self.replaced}.")
        return lines


def restore(project: Path, name: str | None = None) -> Restored | None:
    """Go back to the named backup. With no name, recover: take the newest, and keep what can be read of all that
    came since. A sound store needs no recovery, and then it is None."""
    file = project / STORE_FILE
    if (project / LINK_FILE).is_file() and not file.is_file():
        raise OcuboxError(
            f"{project} is on a server; restore it there, or move it back first. If the server has lost it, "
            f"copy a backup from before the move into a new folder, as {STORE_FILE}."
        )
    if file.exists():
        refuse_if_open(project)
        if not name and is_sound(file, indexes=True):
            return None
    backup = _choose(project, name)
    replaced = backup_folder(project) / f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.sqlite"
    try:  # the store is replaced last, so that a stopped restore can be repeated
        with replacing(file) as aside:
            shutil.copyfile(backup, aside)
            with Store(project, sqlite_engine(aside)) as store:
                bring_up_to_date(store)
                rescued = _carry_over(file, store, recover=not name)
            if file.exists():
                refuse_if_open(project)  # by now
            _move_store(file, replaced)
    finally:
        if not file.exists():
            _move_store(replaced, file)
    with open_project(project) as store:
        back_up(store, RESTORED)  # or a later recovery would start from what was just left behind
    return Restored(backup, replaced, *rescued)


def _move_store(source: Path, target: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{source}{ending}").replace(f"{target}{ending}")


def _carry_over(file: Path, store: Store, recover: bool) -> tuple[int, int, bool, bool]:
    """From the store that is to be replaced, and the edits that wait for it. Returns the rest of a `Restored`."""
    found, read_records, digests = Read([], not recover), not recover, set()
    waiting = outbox.waiting(store.folder)
    with store.write():
        if file.exists():
            with closing(sqlite3.connect(file)) as old:
                old.row_factory = sqlite3.Row
                with suppress(*DAMAGE):  # or SQLite reads nothing of a file that is cut short
                    old.execute("PRAGMA writable_schema = ON")
                if recover:
                    read_records = rescue_records(store, old)
                    found = read_revisions(old)
                _keep_ids_unused(store, old)
                digests = set(read_table(old, "forgotten", itemgetter("digest")).rows)
        # Waiting edits go in last, since their images and parents may be among what is rescued.
        counts = rescue_revisions(
            store, {revision.id: revision for revision in found.rows + waiting}.values()
        )
    forget_again(store, digests)  # a backup that was kept elsewhere may be older than a withdrawal
    return *counts, found.whole, read_records


def _choose(project: Path, name: str | None) -> Path:
    choices = (
        [file for file in list_copies(project) if file.name == Path(name).name]
        if name
        else list_backups(project)
    )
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


def _keep_ids_unused(store: Store, old: sqlite3.Connection) -> None:
    """Hand-outs, waiting edits and withdrawals name databases and images by their ids."""
    with store.write() as connection:
        for row in read_table(old, "sqlite_sequence").rows:
            connection.exec_driver_sql(
                "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (row["seq"], row["name"])
            )
