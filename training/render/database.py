"""Rendered eyes as image files with their true boxes: the demo, and databases for tests and benchmarks."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from dataset.boxes import Mark, Region, Size, enclose, snap_marks
from dataset.errors import OcuboxError
from dataset.images import encode_image
from dataset.progress import Progress, quiet, tracked
from exports.csv_format import RowWriter
from prefill.styles import Style, iris_box
from training.mask_pixels import mask_box
from training.render.camera import photograph
from training.render.canvas import Canvas
from training.render.pose import Shots
from training.render.scene import render_scenes

EVERYTHING = Shots()
"""What the bundled model is trained on."""
ONE_EYE = Shots(both_eyes=0, face=0, empty=0, closed=0)
"""An open eye at any scale, position and hardship. A second one may reach into the frame."""
PLAIN = ONE_EYE._replace(close_up=0, iris=(0.09, 0.16), glasses=0, hardship=0)
"""One whole, upright eye, well lit and in focus."""

_INFRARED, _COLOUR = PLAIN._replace(colour=0, hardship=0.1), PLAIN._replace(colour=1, hardship=0.1)
_DEMO = (
    *(_INFRARED, _COLOUR) * 4,
    _COLOUR._replace(both_eyes=1),
    _INFRARED._replace(glasses=1),
    *(_COLOUR, _INFRARED) * 2,
    _COLOUR._replace(closed=1),
    *(_INFRARED, _COLOUR) * 4,
    _INFRARED._replace(close_up=1),
)
_BATCH_PIXELS = 2**18
"""Small batches stay in a CPU's cache."""
_JPEG_QUALITY = 85


class Rendered(NamedTuple):
    pixels: np.ndarray
    """As in a `Picture`."""
    marks: tuple[Mark, ...]
    iris_mask: np.ndarray
    """255 on the visible iris, pupil included."""


def render_images(
    count: int,
    size: Size = (640, 480),
    seed: int = 0,
    shots: Shots = EVERYTHING,
    style: Style = Style.COARSE,
    device: str | torch.device = "cpu",
) -> Iterator[Rendered]:
    """The same seed gives the same images on the same kind of device."""
    generator = torch.Generator(device).manual_seed(seed)
    batch = max(1, _BATCH_PIXELS * (1 if generator.device.type == "cpu" else 64) // (size[0] * size[1]))
    for done in range(0, count, batch):
        canvas = Canvas(min(batch, count - done), size, generator)
        scenes = render_scenes(canvas, shots)
        images = (photograph(canvas, scenes.images, shots.hardship) * 255).round().byte()
        parts = images.flip(1).permute(0, 2, 3, 1).contiguous(), scenes.masks > 0.5, scenes.side[:, 0] > 0
        for pixels, masks, first_side in zip(*(part.cpu().numpy() for part in parts), strict=True):
            marks = [mark for side in (first_side, ~first_side) for mark in _true_marks(masks & side, style)]
            is_grey = (pixels == pixels[..., :1]).all()
            yield Rendered(
                pixels[..., 0].copy() if is_grey else pixels,
                snap_marks(marks, size),
                masks[0] * np.uint8(255),
            )


def demo_images(size: Size, seed: int, style: Style) -> Iterator[Rendered]:
    """Infrared and colour by turns, with one pair of eyes, one pair of glasses and one closed eye."""
    for number, shots in enumerate(_DEMO):
        yield from render_images(1, size, seed * len(_DEMO) + number, shots, style)


def write_database(
    folder: Path,
    images: Iterable[Rendered],
    masks: Path | None = None,
    progress: Progress = quiet,
    total: int = 0,
) -> None:
    """JPEGs and their boxes.csv in one folder and, if asked, PNG iris masks of the same names in another."""
    folders = [folder, masks] if masks else [folder]
    for path in folders:
        if path.exists() and any(path.iterdir()):
            raise OcuboxError(f"{path} is not empty: give a new folder.")
    for path in folders:
        path.mkdir(parents=True, exist_ok=True)
    table = io.StringIO()
    writer = RowWriter(table)
    for number, image in enumerate(tracked(images, progress, "Rendering", total), 1):
        name = f"eye-{number:04}"
        encoded = cv2.imencode(".jpg", image.pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
        (folder / f"{name}.jpg").write_bytes(encoded.tobytes())
        if masks:
            (masks / f"{name}.png").write_bytes(encode_image(image.iris_mask))
        writer.write(f"{name}.jpg", image.marks)
    (folder / "boxes.csv").write_bytes(table.getvalue().encode())


def _true_marks(masks: np.ndarray, style: Style) -> list[Mark]:
    visible, whole, _, periocular = map(mask_box, masks)
    marks = []
    if visible and whole:
        marks.append(Mark(Region.IRIS, iris_box(style, visible, whole, (masks.shape[2], masks.shape[1]))))
    if periocular:
        marks.append(Mark(Region.PERIOCULAR, enclose(periocular, *(mark.box for mark in marks))))
    return marks
