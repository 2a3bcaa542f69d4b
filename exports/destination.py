"""Putting an export's files in place: whole or not at all, and never over anything that is not the export's own.

The files are written to a hidden folder, which is renamed if the destination is new. Otherwise it moves into the
destination as `SWAP`, and a few renames exchange the old for the new, with the manifest first out and last in.
Each of those steps is safe to repeat, so the next export finishes a swap that was killed.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import xxhash
from filelock import FileLock, Timeout

from dataset.errors import OcuboxError
from dataset.scan import EXPORT_FILE
from exports.items import Files
from exports.manifest import Manifest, read_manifest
from exports.statements import fold

SWAP = ".ocubox-swap"


class Published(NamedTuple):
    replaced: bool
    """There was an earlier export."""
    others: int
    """Files among the export's own that are not its own, and were left."""


def publish(out: Path, files: Files, manifest: Manifest, image_roots: Sequence[Path]) -> Published:
    """Write the files and a manifest that lists them. No folder that holds one of `image_roots` is touched."""
    if out.exists() and not out.is_dir():
        raise OcuboxError(f"{out} is a file, and an export is a folder; choose another name.")
    with _workshop(out) as workshop:
        _finish_swap(out)
        earlier = read_manifest(out)
        new = workshop / "swap" / "new"
        digests = _write(new, files)
        (new / EXPORT_FILE).write_bytes(manifest._replace(files=digests).encode())
        if not out.exists():
            new.rename(out)
            return Published(False, 0)
        own = earlier.files if earlier else {}
        tops = sorted({name.partition("/")[0] for name in (*digests, *own)} & _present(out, digests))
        others = _check_room(out, tops, own, digests, image_roots)
        (new.parent / "old").mkdir()
        for top in tops:
            (new.parent / "leaving").mkdir(exist_ok=True)
            (new.parent / "leaving" / top).touch()
        new.parent.rename(out / SWAP)
        _finish_swap(out)
        return Published(earlier is not None, others)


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


def _write(folder: Path, files: Files) -> dict[str, str]:
    digests, made = {}, {""}
    folder.mkdir(parents=True)
    for name, data in files:
        if (parent := name.rpartition("/")[0]) not in made:
            (folder / parent).mkdir(parents=True, exist_ok=True)
            made.add(parent)
        with open(f"{folder}/{name}", "xb") as file:  # noqa: PTH123 - a Path for each small file costs as much as writing it
            file.write(data)
        digests[name] = xxhash.xxh3_64_hexdigest(data)
    return digests


def _present(out: Path, new: dict[str, str]) -> set[str]:
    """The names that are taken in a folder, also under the new files' spelling if its file system ignores case."""
    tops = {name.partition("/")[0] for name in new}
    return {child.name for child in out.iterdir()} | {top for top in tops if os.path.lexists(out / top)}


def _walk(folder: Path, name: str) -> Iterator[str]:
    """A file or link itself, or those below a folder."""
    path = folder / name
    if path.is_symlink() or not path.is_dir():
        yield name
    else:
        for child in sorted(child.name for child in path.iterdir()):
            yield from _walk(folder, f"{name}/{child}")


def _is_listed(folder: Path, name: str, digests: dict[str, str]) -> bool:
    """It is just as an export wrote it."""
    file = folder / name
    if name not in digests or file.is_symlink() or not file.is_file():
        return False
    return xxhash.xxh3_64_hexdigest(file.read_bytes()) == digests[name]


def _check_room(
    out: Path, tops: list[str], own: dict[str, str], new: dict[str, str], image_roots: Sequence[Path]
) -> int:
    """Refuse if someone else's file is in the way, and count those that are not."""
    for root in image_roots:
        if any(root.is_relative_to(out / top) for top in tops):
            raise OcuboxError(
                f"{root} holds a database's images, which are never written; choose another folder."
            )
    files = set(map(fold, new))
    folders = {
        str(parent) for folder in {name.rpartition("/")[0] for name in files} for parent in _chain(folder)
    }
    others = 0
    for name in (name for top in tops for name in _walk(out, top)):
        if _is_listed(out, name, own):
            continue
        if fold(name) in folders or not files.isdisjoint(_chain(fold(name))):
            why = "was edited after it was exported" if name in own else "is not from an Ocubox export"
            raise OcuboxError(
                f"{out / name} {why}, and would be overwritten; move it, or choose another folder."
            )
        others += 1
    return others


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
        for marker in sorted(swap.glob("leaving/*")):
            if os.path.lexists(out / marker.name):
                (out / marker.name).rename(old / marker.name)
            marker.unlink()
        for child in sorted(new.iterdir(), key=lambda child: child.name == EXPORT_FILE):
            _move(child, out / child.name)
    if old.is_dir():
        earlier = read_manifest(old)
        names = [name for top in old.iterdir() if top.name != EXPORT_FILE for name in _walk(old, top.name)]
        for name in names:
            if not (earlier and _is_listed(old, name, earlier.files)):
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
