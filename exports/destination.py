"""Putting an export's files in place: whole or not at all, and never over anything that is not the export's own.

The files are written and synced in a hidden folder, which is renamed if the destination is new. Otherwise it moves
into the destination as `SWAP`, and a few renames exchange the old for the new, with the manifest first out
and last in. Each of those steps is safe to repeat, so the next export finishes a swap that was killed.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import xxhash
from filelock import FileLock, Timeout

from dataset.cancelling import heed, unwatched
from dataset.errors import OcuboxError
from dataset.files import sync_files, sync_folder
from dataset.markers import EXPORT_FILE
from exports.items import File, Files
from exports.manifest import NewManifest, read_manifest
from exports.statements import fold

SWAP = ".ocubox-swap"


class Published(NamedTuple):
    replaced: bool
    """There was an earlier export."""
    others: int
    """Files among the export's own that are not its own, and were left."""


def publish(out: Path, files: Files, manifest: NewManifest, image_roots: Sequence[Path]) -> Published:
    """Write the files and a manifest that lists them. No folder that holds one of `image_roots` is touched."""
    if out.exists() and not out.is_dir():
        raise OcuboxError(f"{out} is a file, and an export is a folder; choose another name.")
    with _workshop(out) as workshop:
        with unwatched():
            _finish_swap(out)
        own = _own_files(out)
        swap = workshop / "swap"
        new = swap / "new"
        digests = _write(new, files)
        sync_files(new, digests)  # before the manifest, which vouches for them
        sync_files(new, _write(new, [(EXPORT_FILE, manifest.pieces(digests))]))
        if not out.exists():
            new.rename(out)
            sync_folder(out.parent)
            return Published(False, 0)
        tops = sorted({name.partition("/")[0] for name in chain(digests, own or ())} & _present(out, digests))
        others = _check_room(out, tops, own or {}, digests, image_roots)
        (swap / "old").mkdir()
        (swap / "leaving").mkdir()
        for top in tops:
            (swap / "leaving" / top).touch()
        sync_files(swap, [f"leaving/{top}" for top in tops])
        heed()
        with unwatched():
            swap.rename(out / SWAP)
            _finish_swap(out)
        return Published(own is not None, others)


def _own_files(folder: Path) -> dict[str, str] | None:
    """The digests of the export that is there, if one is."""
    manifest = read_manifest(folder)
    return manifest.files if manifest else None


@contextmanager
def _workshop(out: Path) -> Iterator[Path]:
    """A hidden folder on the destination's disk, cleared of whatever a killed export left in it."""
    beside = not out.exists() or (os.access(out.parent, os.W_OK) and not os.path.ismount(out))
    workshop = (out.parent if beside else out) / f".{out.name}.ocubox-part"
    workshop.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(workshop / "lock").acquire(timeout=0)
    except Timeout:
        raise OcuboxError(
            f"Another export is writing to {out}; wait for it, or choose another folder."
        ) from None
    try:
        with lock:
            shutil.rmtree(workshop / "swap", ignore_errors=True)
            yield workshop
    finally:
        shutil.rmtree(workshop, ignore_errors=True)


def _write(folder: Path, files: Iterable[File]) -> dict[str, str]:
    digests, made = {}, {""}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files:
        if (parent := name.rpartition("/")[0]) not in made:
            (folder / parent).mkdir(parents=True, exist_ok=True)
            made.add(parent)
        digest = xxhash.xxh3_64()
        # A Path for each small file costs as much as writing it.
        with open(f"{folder}/{name}", "xb") as file:  # noqa: PTH123
            for piece in (content,) if isinstance(content, bytes) else content:
                file.write(piece)
                digest.update(piece)
        digests[name] = digest.hexdigest()
    return digests


def _present(out: Path, new: dict[str, str]) -> set[str]:
    """The names that are taken in a folder, also under the new files' spelling if its file system ignores case."""
    tops = {name.partition("/")[0] for name in new}
    return {child.name for child in out.iterdir()} | {top for top in tops if os.path.lexists(out / top)}


def _others(folder: Path, tops: Iterable[str], digests: dict[str, str]) -> Iterator[str]:
    """The files and links at and below these names that are not just as an export wrote them."""
    for name in tops:
        path = f"{folder}/{name}"
        mode = os.lstat(path).st_mode
        if stat.S_ISDIR(mode):
            yield from _others(folder, (f"{name}/{child}" for child in os.listdir(path)), digests)  # noqa: PTH208
        elif not (name in digests and stat.S_ISREG(mode) and _digest(path) == digests[name]):
            yield name


def _digest(file: str) -> str:
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
        return xxhash.xxh3_64_hexdigest(stream.readall())


def _check_room(
    out: Path, tops: list[str], own: dict[str, str], new: dict[str, str], image_roots: Sequence[Path]
) -> int:
    """Refuse if someone else's file is in the way, and count those that are not."""
    for root in image_roots:
        if any(root.is_relative_to(out / top) for top in tops):
            raise OcuboxError(
                f"{root} holds a database's images, which are never written; choose another folder."
            )
    if not (others := sorted(_others(out, tops, own))):
        return 0
    files = set(map(fold, new))
    folders = {parent for folder in {name.rpartition("/")[0] for name in files} for parent in _chain(folder)}
    for name in others:
        if fold(name) in folders or not files.isdisjoint(_chain(fold(name))):
            why = "was edited after it was exported" if name in own else "is not from an Ocubox export"
            raise OcuboxError(
                f"{out / name} {why}, and would be overwritten; move it, or choose another folder."
            )
    return len(others)


def _chain(path: str) -> Iterator[str]:
    """A path, and each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def _finish_swap(out: Path) -> None:
    swap = out / SWAP
    if not swap.is_dir():
        return
    old, new = swap / "old", swap / "new"
    if (new / EXPORT_FILE).exists():
        if (out / EXPORT_FILE).exists():
            (out / EXPORT_FILE).rename(old / EXPORT_FILE)
            sync_folder(out)
        for marker in sorted(swap.glob("leaving/*")):
            if os.path.lexists(out / marker.name):
                (out / marker.name).rename(old / marker.name)
            marker.unlink()
        for child in sorted(new.iterdir(), key=lambda child: child.name == EXPORT_FILE):
            _move(child, out / child.name)
            sync_folder(out)
    if old.is_dir():
        tops = [top.name for top in old.iterdir() if top.name != EXPORT_FILE]
        for name in sorted(_others(old, tops, _own_files(old) or {})):
            _move(old / name, out / name)
        # Only the earlier export's own files are left. From here on, none of them can be taken for a user's.
        old.rename(swap / "gone")
    with suppress(OSError):
        shutil.rmtree(swap)


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise OcuboxError(
            f"{target} appeared while exporting and is in the way of {source}; move it, and export again."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
