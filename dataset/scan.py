"""Walking a folder for images."""

import heapq
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dataset.batching import batches
from dataset.markers import EXPORT_FILE, LINK_FILE, STORE_FILE

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
HIDDEN = (".", "__MACOSX")
"""How the names start that nobody means to give."""

_MARKERS = (STORE_FILE, LINK_FILE, EXPORT_FILE)
_ENDINGS = tuple(SUFFIXES)
_FOREIGN = (
    ".avif",
    ".cr2",
    ".cr3",
    ".dcm",
    ".dng",
    ".gif",
    ".heic",
    ".heif",
    ".jfif",
    ".jp2",
    ".jxl",
    ".nef",
)
_DIGITS = re.compile(r"(\d+)")
_GLANCE = 20


class _Listing(NamedTuple):
    names: list[str]
    folders: set[str]
    links: set[str]


def _ignore(path: str, reason: str) -> None:
    pass


def has_images(root: Path) -> bool:
    """It lists a large folder in full only if there are none in or below its first few names."""
    return any(_walk(root, _ignore, Counter(), _GLANCE)) or any(walk_images(root))


def walk_images(
    root: Path, on_error: Callable[[str, str], None] = _ignore, foreign: Counter[str] | None = None
) -> Iterator[str]:
    """Paths relative to the root, with forward slashes, in natural order. Hidden files, and projects and exports
    below the root, are passed over. Links are followed, to each folder once. `on_error` hears of each folder
    that cannot be listed, and why. `foreign` counts pictures of other kinds, by suffix."""
    return _walk(root, on_error, Counter() if foreign is None else foreign, None)


def _walk(
    root: Path, on_error: Callable[[str, str], None], foreign: Counter[str], most: int | None
) -> Iterator[str]:
    real_root = root.resolve()
    visited: set[Path] = set()

    def walk(folder: Path, prefix: str) -> Iterator[str]:
        if folder in visited:
            return
        visited.add(folder)
        try:
            names, folders, links = _list(folder, None if prefix else most)
        except OSError as error:
            on_error(prefix, str(error.strerror).lower())
            return
        if prefix and any(marker in names for marker in _MARKERS):
            return
        for name in _in_natural_order(names):
            if name in folders:
                yield from walk(folder / name, f"{prefix}{name}/")
            elif name in links and os.path.isdir(folder / name):  # noqa: PTH112 - false for a loop, where others raise
                target = (folder / name).resolve()
                if not (target.is_relative_to(real_root) or real_root.is_relative_to(target)):
                    yield from walk(target, f"{prefix}{name}/")
            elif name.lower().endswith(_ENDINGS):
                yield prefix + name
            elif name.lower().endswith(_FOREIGN):
                foreign[name[name.rindex(".") :].lower()] += 1

    return walk(real_root, "")


def _list(folder: Path, most: int | None) -> _Listing:
    listing = names, folders, links = _Listing([], set(), set())
    with os.scandir(folder) as children:
        for child in islice(children, most):
            if not (name := child.name).startswith(HIDDEN):
                names.append(name)
                if child.is_symlink():
                    links.add(name)
                elif child.is_dir():
                    folders.add(name)
    return listing


def _in_natural_order(names: list[str]) -> Iterator[str]:
    """`2.jpg` before `10.jpg`, in any case. Unlike a sort, a heap gives the first of a million names without
    ordering the rest, and never keeps Python's lock from the window."""
    heap: list[str] = []
    for some in batches(names):
        parts = _DIGITS.split("/".join(some).casefold())  # all at once, which is three times as fast
        parts[1::2] = [digits.zfill(12) for digits in parts[1::2]]
        for key, name in zip("".join(parts).split("/"), some, strict=True):
            heapq.heappush(heap, f"{key}\0{name}")
    while heap:
        yield heapq.heappop(heap).partition("\0")[2]
