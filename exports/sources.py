"""Opening label files that anyone may have written, within limits."""

import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dataset.cancelling import heed
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet
from dataset.scan import HIDDEN

MAX_TABLE_BYTES = 2_000_000_000
"""For a file that covers many images: CSV or COCO."""
MAX_LABELME_BYTES = 100_000_000
"""A labelme file may hold its image too."""
MAX_SMALL_BYTES = 2_000_000
"""For one image's VOC or YOLO file, and for a list of classes."""

_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class BadLabelFile(OcuboxError):
    def __init__(self, file: object, cause: str) -> None:
        super().__init__(file, cause)
        self.file, self.cause = file, cause

    def __str__(self) -> str:
        return f"Cannot read {self.file}: {self.cause}."


class Sources(NamedTuple):
    """The files that a path given for import stands for."""

    root: Path
    files: list[str]
    """Relative to the root, with forward slashes, sorted."""

    def ending(self, *suffixes: str) -> list[str]:
        return [file for file in self.files if file.lower().endswith(suffixes)]


def find_sources(path: Path, progress: Progress = quiet) -> Sources:
    """A file, or everything in and below a folder that is not hidden."""
    path = path.resolve()
    if path.is_file():
        return Sources(path.parent, [path.name])
    if not path.is_dir():
        raise OcuboxError(f"There is no file or folder {path}; check the path.")
    files: list[str] = []
    for folder, folders, names in os.walk(path, onerror=_fail):
        progress("Looking for files", len(files), 0)
        folders[:] = [name for name in folders if not name.startswith(HIDDEN)]
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(path).parts)
        files += [prefix + name for name in names if not name.startswith((".", "~$"))]
    return Sources(path, sorted(files))


def _fail(error: OSError) -> None:
    raise BadLabelFile(error.filename, str(error.strerror).lower())


def read_bytes(file: Path | str, limit: int) -> bytes:
    try:
        descriptor = os.open(file, _READING)  # a file object costs as much again as reading a small file
        try:
            if (size := os.fstat(descriptor).st_size) > limit:
                raise BadLabelFile(file, f"it is larger than the limit of {limit // 10**6:,} MB")
            data = os.read(descriptor, size)
            while len(data) < size and (more := os.read(descriptor, size - len(data))):
                data += more
            return data
        finally:
            os.close(descriptor)
    except OSError as error:
        raise BadLabelFile(file, str(error.strerror).lower()) from None


def read_text(file: Path | str, limit: int) -> str:
    try:
        return read_bytes(file, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadLabelFile(file, "it is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None


def read_json(file: Path | str, limit: int) -> Any:
    """The hook lets the window and Cancel have their turn. orjson would keep Python's lock for seconds."""

    def hook(members: dict[str, Any]) -> dict[str, Any]:
        heed()
        return members

    try:
        return json.loads(read_text(file, limit), object_hook=hook)
    except json.JSONDecodeError as error:
        raise BadLabelFile(file, f"it is not valid JSON ({error.msg}, at line {error.lineno})") from None
    except (RecursionError, ValueError):
        raise BadLabelFile(file, "it is nested too deeply, or has a number of thousands of digits") from None


def number(value: Any) -> float:
    """A finite number, from a number or its text, with a decimal point or comma."""
    try:
        found = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        found = math.nan
    if not -1e12 < found < 1e12:
        raise ValueError("a number is missing" if value in (None, "") else f"{value!r:.40} is not a number")
    return found


def numbers(values: Sequence[Any]) -> Sequence[float]:
    """`number` of each, with a short cut for the usual case: whole numbers, as text."""
    try:
        digits = "".join(values)
        if digits.isdecimal() and len(digits) < 24:
            return tuple(map(int, values))
    except (TypeError, ValueError):
        pass
    return tuple(map(number, values))


@contextmanager
def understanding(file: Path | str, kind: str) -> Iterator[None]:
    """Turn the failures of picking a parsed file apart into a sentence about that file."""
    try:
        yield
    except KeyError as error:
        raise BadLabelFile(file, f"an entry has no {error}, which {kind} needs") from None
    except ValueError as error:
        raise BadLabelFile(file, str(error)) from None
    except (TypeError, AttributeError, IndexError):
        raise BadLabelFile(file, f"it is not laid out as {kind} is") from None
