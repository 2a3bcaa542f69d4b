"""Detecting in folders and files that belong to no project."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from dataset.errors import OcuboxError
from dataset.scan import walk_images


def name_images(sources: Sequence[str], on_error: Callable[[str, str], None]) -> dict[str, Path]:
    """Each image by its name in the output: relative to its folder, or a file's path as it was typed.

    Where two folders hold the same name, every name starts with its folder as typed, so that they differ.
    """
    found: list[tuple[str, Path]] = []
    for source in dict.fromkeys(sources):
        path = Path(source)
        if path.is_dir():
            found += [(name, path / name) for name in walk_images(path, on_error)]
        elif path.exists():
            found.append((source.replace(os.sep, "/"), path))
        else:
            raise OcuboxError(f"There is no file or folder at {source}: check the path.")
    if not found:
        raise OcuboxError(f"There are no images in {', '.join(sources)}: give a folder of eye images.")
    named = dict(found)
    return named if len(named) == len(found) else {path.as_posix(): path for _, path in found}
