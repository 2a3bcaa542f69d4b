"""Cutting a tile's pixels out of its image. Safe on any thread."""

from collections.abc import Sequence
from math import ceil, floor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtGui import QImage

from annotator.painting import lift_contrast, to_qimage
from annotator.review.framing import focus, grown
from dataset.boxes import Box, Mark, Size
from dataset.errors import ChangedImage
from dataset.images import load_image
from prefill.styles import clip

_PIXELS = 420
"""Along the longer side of the focus: sharp on a HiDPI screen."""
_SPARE = 0.3
_INSET_PIXELS = 128


class Crop(NamedTuple):
    pixels: QImage
    part: Box
    """Of the image, that the pixels cover."""
    focus: Box
    """What a tile must show of that part."""
    whole: QImage
    """A small copy of the image, in which a second eye that the model missed can be seen."""


def cut(file: Path, size: Size, marks: Sequence[Mark]) -> Crop:
    """The contrast is lifted, so that dark and bright images can be judged side by side."""
    wanted = focus(marks, size)
    scale = min(1.0, _PIXELS / max(wanted.width, wanted.height))
    pixels, found = load_image(file, at_least=ceil(max(size) * scale))
    if found != size:
        raise ChangedImage(file)
    across, down = pixels.shape[1] / size[0], pixels.shape[0] / size[1]
    part = clip(grown(wanted, _SPARE), size)
    x1, y1 = floor(part.x1 * across), floor(part.y1 * down)
    near = pixels[y1 : ceil(part.y2 * down), x1 : ceil(part.x2 * across)]
    part = Box(x1 / across, y1 / down, (x1 + near.shape[1]) / across, (y1 + near.shape[0]) / down)
    near, whole = _shrunk(near, scale / across), _shrunk(pixels, _INSET_PIXELS / max(pixels.shape))
    return Crop(to_qimage(lift_contrast(near)), part, wanted, to_qimage(lift_contrast(whole)))


def _shrunk(pixels: np.ndarray, scale: float) -> np.ndarray:
    if scale >= 1:
        return pixels
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
