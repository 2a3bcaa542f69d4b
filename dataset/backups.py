"""Rotating copies of a project's SQLite store. A server's backups are its administrator's."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from dataset.cancelling import doing, heed, interruptible
from dataset.files import replacing
from dataset.markers import STORE_FILE
from dataset.store import Store, sqlite_failure

EVERY_SECONDS = 1800
BEFORE_UPGRADE, RESTORED = "before-upgrade", "restored"
DAMAGE = (sqlite3.Error, UnicodeDecodeError)
"""What reading a damaged store raises. SQLite's message may quote bytes that are no text."""
_KEEP_LATEST, _KEEP_DAYS = 5, 7
_PAGES = 5000


def backup_folder(project: Path) -> Path:
    return project / "backups"


def list_backups(project: Path) -> list[Path]:
    """Newest first. Each name starts with its time in UTC."""
    return sorted(backup_folder(project).glob("[0-9]*.sqlite"), reverse=True)


def list_copies(project: Path) -> list[Path]:
    """The stores that a restore has replaced, and then the backups."""
    return sorted(backup_folder(project).glob("[!.]*.sqlite"), reverse=True)


def is_sound(file: Path, indexes: bool = False) -> bool:
    """Whether a copy of the store is whole, and if asked, its `indexes` true. Trouble with its disk is an error,
    not an answer."""
    check = "integrity_check" if indexes else "quick_check"
    try:
        with closing(sqlite3.connect(file)) as copy, interruptible(copy):
            copy.execute("SELECT * FROM alembic_version").fetchall()
            return copy.execute(f"PRAGMA {check}(1)").fetchall() == [("ok",)]
    except DAMAGE as error:
        code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return False
        raise sqlite_failure(file.parent, code, str(error)) from error


def back_up(store: Store, reason: str) -> Path | None:
    """Copy the store while others go on using it. A damaged store never pushes out a good backup."""
    if store.on_server:
        return None
    file = backup_folder(store.folder) / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{reason}.sqlite"

    def tell(_: int, left: int, total: int) -> None:
        heed("Backing up", total - left, total)

    try:
        with (
            doing("Checking the backup"),
            replacing(file) as aside,
            closing(sqlite3.connect(store.folder / STORE_FILE)) as source,
            closing(sqlite3.connect(aside)) as copy,
            interruptible(copy),
        ):
            copy.execute("PRAGMA journal_mode = OFF")
            source.executescript("BEGIN; SELECT * FROM alembic_version;")  # or each write would restart it
            source.backup(copy, pages=_PAGES, progress=tell)
            if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite_failure(store.folder, "SQLITE_CORRUPT", verdict.splitlines()[-1])
    except sqlite3.Error as error:
        raise sqlite_failure(store.folder, error.sqlite_errorname, str(error)) from error
    _rotate(store.folder)
    return file


def back_up_if_due(store: Store) -> Path | None:
    """If the store has been written since the last backup, and that is half an hour old."""
    last = max((file.stat().st_mtime for file in list_backups(store.folder)), default=0.0)
    files = (store.folder / name for name in (STORE_FILE, f"{STORE_FILE}-wal"))
    written = any(file.exists() and file.stat().st_size and file.stat().st_mtime > last for file in files)
    return back_up(store, "automatic") if written and time.time() - last > EVERY_SECONDS else None


def _rotate(project: Path) -> None:
    """Keep the latest few, the last of each recent day that has one, the last that an earlier release can open, and
    that of the last restore. Every attempt at an upgrade or a restore makes one, so those push out no others."""
    files = list_backups(project)
    upgrades, restores = (
        [file for file in files if file.stem.endswith(why)] for why in (BEFORE_UPGRADE, RESTORED)
    )
    others = [file for file in files if file not in upgrades + restores]
    last_of_day = list({file.name[:8]: file for file in reversed(files)}.values())
    for file in {*others[_KEEP_LATEST:], *upgrades[1:], *restores[1:]} - set(last_of_day[-_KEEP_DAYS:]):
        file.unlink(missing_ok=True)
    for leftover in backup_folder(project).glob(".*.part*"):  # of a process that was killed
        if time.time() - leftover.stat().st_mtime > EVERY_SECONDS:
            leftover.unlink(missing_ok=True)
