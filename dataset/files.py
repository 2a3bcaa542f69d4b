"""Writing files so that they appear whole or not at all, also after a power cut."""

import os
import sys
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_FEW_FILES = 32


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write to. It takes the file's place, synced to disk, if the block ends well."""
    file.parent.mkdir(parents=True, exist_ok=True)
    aside = file.with_name(f".{uuid.uuid4().hex[:8]}-{file.name}.part")
    try:
        yield aside
        _sync_file(aside)
        _replace(aside, file)
        sync_folder(file.parent)
    except OSError as error:
        if error.errno and not error.filename:  # a failed write or sync names none
            error.filename = str(file)
        raise
    finally:
        aside.unlink(missing_ok=True)


def sync_files(folder: Path, names: Collection[str]) -> None:
    """Wait until these files below a folder are on its disk. Linux can do that for any number in one call."""
    if sys.platform == "linux" and len(names) > _FEW_FILES:
        _sync_disk(folder)
        return
    for name in names:
        _sync_file(folder / name)
    for parent in {parent for name in names for parent in Path(name).parents}:
        sync_folder(folder / parent)


def sync_folder(folder: Path) -> None:
    """Make its new and changed names last. Windows and some network drives have no way to ask for that."""
    with suppress(OSError), _opened(folder, os.O_RDONLY) as descriptor:
        os.fsync(descriptor)


def _sync_file(file: Path) -> None:
    with _opened(file, os.O_RDWR) as descriptor:
        os.fsync(descriptor)


def _sync_disk(folder: Path) -> None:
    """`os.sync` would wait for every other drive too, and tell of no failure."""
    import ctypes

    with _opened(folder, os.O_RDONLY) as descriptor:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _replace(source: Path, target: Path) -> None:
    """Windows refuses for as long as another process is reading the target."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)
