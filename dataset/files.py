"""Writing a file so that it appears whole or not at all."""

import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

RUN_MODEL = "model.onnx"
"""Appears in a run's folder once it has finished."""


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write to. It takes the file's place, synced to disk, if the block ends well."""
    file.parent.mkdir(parents=True, exist_ok=True)
    aside = file.with_name(f".{uuid.uuid4().hex[:8]}-{file.name}.part")
    try:
        yield aside
        with aside.open("rb+") as written:
            os.fsync(written.fileno())
        _replace(aside, file)
    finally:
        aside.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    """Windows refuses for as long as another process is reading the target."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)
