"""Upright copies of images, for an export."""

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import ExifTags, Image

from dataset.errors import OcuboxError
from dataset.images import encode_image, inspect_image, load_image
from exports.items import Item

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 32


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`work` on each item, in order, with few results held at a time. Decoders leave Python's lock free."""
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(items), _AT_ONCE):
            yield from pool.map(work, items[start : start + _AT_ONCE])


def upright_copy(item: Item) -> bytes:
    """The file's own bytes where every decoder gives the pixels that were labelled, and else those pixels."""
    file, suffix = _unchanged(item), Path(item.file_name).suffix.lower()
    data = file.read_bytes()
    with Image.open(io.BytesIO(data)) as image:
        plain = (
            file.suffix.lower() == suffix
            and image.mode in ("L", "RGB")
            and (image.format == "JPEG" or "16" not in str(image.tile))
            and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        )
    return data if plain else encode_image(load_image(file).pixels, suffix)


def pixels_of(item: Item) -> np.ndarray:
    return load_image(_unchanged(item)).pixels


def _unchanged(item: Item) -> Path:
    file = item.database.root / item.found_at
    if inspect_image(file)[1] != item.image.hash:
        raise OcuboxError(
            f"{file} is no longer the image that was labelled; put the original back, or add its folder again."
        )
    return file
