"""The images of an export, upright."""

import io
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from dataset.errors import OcuboxError
from dataset.images import content_hash, decode_image, encode_image, read_image
from exports.items import Item


def upright_copy(item: Item) -> bytes:
    """The file's own bytes where every decoder gives the pixels that were labelled, and else those pixels."""
    (file, data), suffix = _unchanged(item), Path(item.file_name).suffix.lower()
    with Image.open(io.BytesIO(data)) as image:
        plain = (
            file.suffix.lower() == suffix
            and image.mode in ("L", "RGB")
            and (image.format == "JPEG" or "16" not in str(image.tile))
            and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        )
    return data if plain else encode_image(decode_image(file, data).pixels, suffix)


def pixels_of(item: Item) -> np.ndarray:
    return decode_image(*_unchanged(item)).pixels


def _unchanged(item: Item) -> tuple[Path, bytes]:
    file = item.database.root / item.found_at
    if content_hash(data := read_image(file)) != item.image.hash:
        raise OcuboxError(
            f"{file} is no longer the image that was labelled; put the original back, or add its folder again."
        )
    return file, data
