"""A sample's iris mask as pixels. A worker reads these, so it needs no store."""

from pathlib import Path

import cv2
import numpy as np

from dataset.boxes import Box, Size
from dataset.errors import OcuboxError
from dataset.images import load_image
from exports import masks
from prefill.preprocess import Placement
from training.run import Sample


def read_mask(sample: Sample) -> np.ndarray:
    """255 on the iris, in the size of the image."""
    file = Path(sample.mask or "")
    pixels, size = load_image(file)
    layers = list(masks.mask_layers(file, pixels, True).values())
    if len(layers) > 1 or size != sample.size:
        raise OcuboxError(f"{file} has changed since the run was made: put it back, or start a new run.")
    return layers[0] * np.uint8(255) if layers else np.zeros(size[::-1], np.uint8)


def placed_mask(sample: Sample, placement: Placement, size: Size) -> np.ndarray:
    """The mask on a network's input, with soft edges."""
    x, y, left, top = placement
    mask = read_mask(sample)
    inner = max(1, round(mask.shape[1] * x)), max(1, round(mask.shape[0] * y))
    shift = np.array([[1, 0, left], [0, 1, top]], np.float32)
    return cv2.warpAffine(cv2.resize(mask, inner, interpolation=cv2.INTER_AREA), shift, size)


def mask_box(mask: np.ndarray) -> Box | None:
    """The bounding rectangle of a mask of bytes or booleans."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(x, y, x + width, y + height) if width else None
