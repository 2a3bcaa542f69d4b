"""From an image to a network's input and back. Training uses the same steps."""

from typing import NamedTuple

import cv2
import numpy as np

from dataset.boxes import Box, Size
from dataset.images import Picture
from prefill.spec import ModelSpec, Resize

LETTERBOX_GREY = 114


class Placement(NamedTuple):
    """Where the upright image lies on a grid: grid = image × scale + offset."""

    scale_x: float
    scale_y: float
    left: float = 0
    top: float = 0

    def to_grid(self, box: Box) -> Box:
        x, y, left, top = self
        return Box(box.x1 * x + left, box.y1 * y + top, box.x2 * x + left, box.y2 * y + top)

    def to_image(self, box: Box) -> Box:
        x, y, left, top = self
        return Box((box.x1 - left) / x, (box.y1 - top) / y, (box.x2 - left) / x, (box.y2 - top) / y)

    def scaled(self, x: float, y: float) -> "Placement":
        return Placement(self.scale_x * x, self.scale_y * y, self.left * x, self.top * y)


def prepare(picture: Picture, spec: ModelSpec, window: Box | None = None) -> tuple[np.ndarray, Placement]:
    """The image, or a window inside it, as uint8 rows × columns × the model's channels (RGB or grey)."""
    pixels, seen = _crop(picture, window) if window else (picture.pixels, Box(0, 0, *picture.size))
    width, height = inner = spec.input_size((round(seen.width), round(seen.height)))
    if spec.resize == Resize.LETTERBOX:
        scale = min(width / seen.width, height / seen.height)
        inner = max(1, round(seen.width * scale)), max(1, round(seen.height * scale))
    pixels = _resize(pixels, inner)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if spec.channels == 3 else cv2.COLOR_BGR2GRAY)
    elif spec.channels == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    left, top = (width - inner[0]) // 2, (height - inner[1]) // 2
    if inner != (width, height):
        borders = top, height - inner[1] - top, left, width - inner[0] - left
        pixels = cv2.copyMakeBorder(pixels, *borders, cv2.BORDER_CONSTANT, value=(LETTERBOX_GREY,) * 3)
    x, y = inner[0] / seen.width, inner[1] / seen.height
    return pixels.reshape(height, width, -1), Placement(x, y, left - seen.x1 * x, top - seen.y1 * y)


def to_input(pixels: np.ndarray) -> np.ndarray:
    """What `prepare` gives, as the batch of one that a model takes."""
    batch = pixels.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    batch *= 1 / 255
    return batch


def _crop(picture: Picture, window: Box) -> tuple[np.ndarray, Box]:
    """The whole pixels that cover a window, and the part of the image that they show."""
    rows, columns = picture.pixels.shape[:2]
    decoded = Placement(columns / picture.size[0], rows / picture.size[1])
    x1, y1, x2, y2 = map(int, decoded.to_grid(window))
    x2, y2 = min(x2 + 1, columns), min(y2 + 1, rows)
    return picture.pixels[y1:y2, x1:x2], decoded.to_image(Box(x1, y1, x2, y2))


def _resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Bilinear is several times faster than averaging by area, but skips pixels past a factor of two."""
    shrink = max(pixels.shape[1] / size[0], pixels.shape[0] / size[1])
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrink > 2 else cv2.INTER_LINEAR)
