"""Edits on their way to the store, in files of the project's `waiting/` folder.

Each line of a file is a JSON list of revisions. Only the process that holds a file's lock writes to it.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Self

import orjson

from dataset import codec, labels
from dataset.files import sync_folder
from dataset.revisions import Revision, new_id
from dataset.store import PATIENCE, Store, StoreError

if TYPE_CHECKING:
    from filelock import BaseFileLock

_FOLDER = "waiting"
_APPENDED = ".jsonl"  # 0.1.0 wrote each line whole, as a .json file
_SYNCED = getattr(os, "O_DSYNC", 0)  # Windows has no such flag


class Outbox:
    """One writer's file, made at its first edit. For use on one thread."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._file: FileIO | None = None
        self._opened = ExitStack()
        self._kept: set[str] = set()

    def keep(self, revisions: Sequence[Revision]) -> None:
        """Once it returns they outlast a kill and a power cut. Those that it has already are skipped."""
        if self._kept and self._file and not Path(self._file.name).exists():
            self.close()  # somebody has deleted it, though it would still take writes
        rows = [codec.pack_revision(revision) for revision in revisions if revision.id not in self._kept]
        if not rows:
            return
        try:
            self._file = self._file or self._open()
            _append(self._file, orjson.dumps(rows, option=orjson.OPT_APPEND_NEWLINE))
        except OSError:
            self.close()  # it may end in half a line, so the next try starts another
            raise
        self._kept.update(row["id"] for row in rows)

    def clear(self) -> None:
        """Call when the store has all that was kept."""
        self._kept.clear()
        if self._file:
            self._file.truncate(0)

    def close(self) -> None:
        """What is still kept stays for `deliver`."""
        self._file = None
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> FileIO:
        path = self._project / _FOLDER / f"{new_id()}{_APPENDED}"
        path.parent.mkdir(exist_ok=True)
        self._opened.callback(self._leave, path)
        self._opened.enter_context(_lock(path))
        file = self._opened.enter_context(FileIO(path, "a", opener=_open_synced))
        sync_folder(path.parent)
        sync_folder(self._project)
        return file

    def _leave(self, path: Path) -> None:
        if not self._kept:
            _remove(path)
        self._kept.clear()


def deliver(store: Store, patience: float = PATIENCE) -> None:
    """Store whatever waits. Several processes may do so at once."""
    abandoned = list(filter(_is_abandoned, _files(store.folder)))  # first, so that they are read to their end
    if revisions := waiting(store.folder):
        labels.append(store, revisions, patience=patience)
    for file in abandoned:
        _remove(file)


def waiting(project: Path) -> list[Revision]:
    """Oldest first."""
    return [revision for file in _files(project) for revision in _read(file)]


def _open_synced(path: str, flags: int) -> int:
    return os.open(path, flags | _SYNCED, 0o666)


def _append(file: FileIO, line: bytes) -> None:
    """In one call, where it can: before a second, this thread would wait for the window to finish painting."""
    while line:
        line = line[file.write(line) :]
    if not _SYNCED:
        os.fsync(file.fileno())


def _files(project: Path) -> list[Path]:
    return sorted((project / _FOLDER).glob("[0-9a-f]*.json*"))


def _read(file: Path) -> list[Revision]:
    try:
        lines = file.read_bytes().splitlines()
    except FileNotFoundError:
        return []  # another process has delivered it
    revisions = []
    for number, line in enumerate(lines, 1):
        try:
            revisions += [codec.unpack_revision(row) for row in orjson.loads(line)]
        except (ValueError, LookupError, TypeError):
            if number == len(lines) and file.suffix == _APPENDED:
                break  # its writing was cut short, so it never counted as saved
            raise StoreError(
                f"{file} is damaged; move it out of the project, and make the edits that waited in it again."
            ) from None
    return revisions


def _lock(file: Path) -> "BaseFileLock":
    from filelock import FileLock  # slow to import, and a start needs it only if something waits

    return FileLock(file.with_suffix(".lock"), timeout=0)


def _is_abandoned(file: Path) -> bool:
    try:
        with _lock(file):
            return True
    except TimeoutError:
        return False


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.with_suffix(".lock").unlink(missing_ok=True)
