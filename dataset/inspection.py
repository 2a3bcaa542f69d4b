"""Reading the facts of many image files. It runs in worker processes, so it imports no store."""

import os
from pathlib import Path
from typing import NamedTuple

from dataset.errors import UnreadableImage
from dataset.images import inspect_image


class FileFacts(NamedTuple):
    path: str
    width: int
    height: int
    hash: str
    problem: str | None
    stamp: str


def stamp_of(file: str) -> str:
    """Changes when the file is written, or another takes its name. Empty if it cannot be reached."""
    try:
        status = os.stat(file)  # noqa: PTH116 - making a Path takes longer than this does
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def storable(path: str) -> str:
    """The same text, unless the name is in an encoding other than the system's."""
    return path.encode(errors="backslashreplace").decode()


def inspect_files(root: Path, paths: list[str]) -> list[FileFacts]:
    return [_inspect(f"{root}/{path}", path) for path in paths]


def _inspect(file: str, path: str) -> FileFacts:
    stamp = stamp_of(file)
    if storable(path) != path:
        return FileFacts(storable(path), 0, 0, "", "its name is not valid Unicode, so rename it", stamp)
    try:
        (width, height), digest = inspect_image(file)
    except UnreadableImage as error:
        return FileFacts(path, 0, 0, "", error.reason, stamp)
    return FileFacts(path, width, height, digest, None, stamp)
