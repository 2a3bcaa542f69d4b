"""Walking a folder for images."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
EXPORT_FILE = "ocubox-export.json"
"""Lies in every export, and lists its files."""

_OUR_FOLDERS = {"ocubox.sqlite", "ocubox-server.json", EXPORT_FILE}
_ENDINGS = tuple(SUFFIXES)
_DIGITS = re.compile(r"\d+")


def find_images(root: Path) -> list[str]:
    return list(walk_images(root))


def walk_images(
    root: Path, on_error: Callable[[str, str], None] = lambda path, reason: None
) -> Iterator[str]:
    """Paths relative to the root, with forward slashes, in natural order. Hidden files, and projects and exports
    below the root, are passed over. Links are followed, to each folder once. `on_error` hears of each folder
    that cannot be listed, and why."""
    real_root = root.resolve()
    visited: set[Path] = set()

    def walk(folder: Path, prefix: str) -> Iterator[str]:
        if folder in visited:
            return
        visited.add(folder)
        try:
            with os.scandir(folder) as listing:
                children = [child for child in listing if not child.name.startswith((".", "__MACOSX"))]
        except OSError as error:
            on_error(prefix, str(error.strerror).lower())
            return
        if prefix and any(child.name in _OUR_FOLDERS for child in children):
            return
        for child in sorted(children, key=lambda child: natural_key(child.name)):
            if child.is_symlink() and os.path.isdir(child):  # noqa: PTH112 - false for a loop, where others raise
                target = Path(child).resolve()
                if not (target.is_relative_to(real_root) or real_root.is_relative_to(target)):
                    yield from walk(target, f"{prefix}{child.name}/")
            elif child.is_dir(follow_symlinks=False):
                yield from walk(Path(child), f"{prefix}{child.name}/")
            elif child.name.lower().endswith(_ENDINGS):
                yield prefix + child.name

    return walk(real_root, "")


def natural_key(name: str) -> tuple[str, str]:
    """Sorts `2.jpg` before `10.jpg`."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name.casefold()), name
