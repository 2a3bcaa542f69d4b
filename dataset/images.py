"""The one image loader. Pixels come out upright and 8-bit, whatever the file holds."""

import io
import logging
import os
import warnings
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import xxhash
from PIL import ExifTags, Image

from dataset.boxes import Size
from dataset.errors import UnreadableImage
from dataset.records import MISSING

MAX_PIXELS = 120_000_000
MAX_BYTES = 500_000_000

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM", "WEBP")
_ENDINGS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked instead, with a plainer message
# The decoders' own complaints name no file. Those that matter become UnreadableImage.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
logging.getLogger("PIL").setLevel(logging.CRITICAL)


class Picture(NamedTuple):
    pixels: np.ndarray
    """uint8: rows × columns if grey, rows × columns × 3 in OpenCV's BGR order if not."""
    size: Size
    """Of the whole upright image, to which boxes refer. The pixels may be fewer."""


class _Header(NamedTuple):
    format: str
    size: Size


def load_image(path: Path, at_least: int | None = None, grey: bool = False) -> Picture:
    """With `at_least`, a JPEG may come at a fraction of its size, which is much faster, as long as its longer
    side keeps that many pixels."""
    return decode_image(path, read_image(path), at_least, grey)


def decode_image(path: Path | str, data: bytes, at_least: int | None = None, grey: bool = False) -> Picture:
    """`load_image` for a file that has been read."""
    header = _header(path, data)
    flags = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR
    if header.format not in ("JPEG", "MPO"):
        flags |= cv2.IMREAD_ANYDEPTH
    elif at_least:
        flags |= next((flag for by, flag in _REDUCTIONS.items() if max(header.size) >= by * at_least), 0)
    return Picture(_to_bytes(_decode(path, data, flags)), header.size)


def inspect_image(path: Path | str) -> tuple[Size, str]:
    """The upright size and content hash. It decodes only files whose last bytes do not show them whole."""
    data = read_image(path)
    header = _header(path, data)
    if header.format not in _ENDINGS or not data.endswith(_ENDINGS[header.format]):
        _decode(path, data, cv2.IMREAD_UNCHANGED)
    return header.size, content_hash(data)


def content_hash(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def encode_image(pixels: np.ndarray, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, pixels)[1].tobytes()


def read_image(path: Path | str) -> bytes:
    try:
        with io.FileIO(path) as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise UnreadableImage(path, f"the file is larger than the limit of {MAX_BYTES // 10**6} MB")
            return file.readall()
    except FileNotFoundError:
        raise UnreadableImage(path, MISSING) from None
    except OSError as error:
        raise UnreadableImage(path, str(error.strerror).lower()) from None


def _header(path: Path | str, data: bytes) -> _Header:
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        # Pillow gives a TIFF's size upright already, and would decode a whole PNG to look for late EXIF.
        orientation = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else None
    except (OSError, ValueError, SyntaxError):
        reason = "it is not an image, or its header is damaged" if data else "the file is empty"
        raise UnreadableImage(path, reason) from None
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise UnreadableImage(path, f"{width}×{height} is past the limit of {MAX_PIXELS // 10**6} megapixels")
    return _Header(image.format or "", (height, width) if orientation in (5, 6, 7, 8) else (width, height))


def _decode(path: Path | str, data: bytes, flags: int) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise UnreadableImage(path, "the file is cut off or damaged")
    return pixels


def _to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Scale deep pixels by the bits in use, since cameras keep 10 or 12 bits in 16-bit files."""
    if pixels.dtype == np.uint8:
        return pixels
    peak = float(np.nanmax(pixels))
    white = 2 ** max(8, int(peak).bit_length()) - 1 if pixels.dtype.kind in "iu" else peak or 1.0
    return cv2.convertScaleAbs(pixels.astype(np.float32), alpha=255 / white)
