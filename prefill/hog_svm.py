"""A window that slides over a pyramid of HOG features, scored by a linear SVM. The highest score wins."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dataset.boxes import REGIONS, Box, Mark, Region
from prefill.blobs import probability
from prefill.daugman import Arrays

CELL = 6
"""Pixels."""
ORIENTATIONS = 9
DEPTH = 4 * ORIENTATIONS
"""A block is 2×2 cells."""
CONTEXT = 2
"""Cells that a window takes in beyond each side of its box."""
STEP = 2 ** (1 / 4)
LEAST_SIZE = 0.03
_CLIP = 0.2
_FLAT = 4.0
"""Added to a block's norm, in mean gradients of the image, so that noise on flat skin is not blown up."""
_VOTERS, _VOTING_IOU, _VOTING_SOFTNESS = 24, 0.5, 0.2


class Level(NamedTuple):
    """The features of the image at one scale, with a rim of `CONTEXT` + 1 cells."""

    blocks: np.ndarray
    """Rows × columns × `DEPTH`."""
    cell: tuple[float, float]
    """A cell's width and height in the image."""


class Window(NamedTuple):
    """One region's classifier."""

    weights: np.ndarray
    """Rows × columns of blocks × `DEPTH`."""
    bias: float
    sizes: tuple[float, float]
    """The least and the most that √(box's area / image's area) can be."""

    @property
    def cells(self) -> tuple[int, int]:
        """The width and height of its box."""
        rows, columns, _ = self.weights.shape
        return columns + 1 - 2 * CONTEXT, rows + 1 - 2 * CONTEXT

    def pyramid(self, grey: np.ndarray) -> Iterator[Level]:
        least, most = self.sizes
        for size in np.geomspace(least, most, 1 + math.ceil(math.log(most / least, STEP))).tolist():
            level = describe(grey, size * math.sqrt(grey.size / math.prod(self.cells)))
            if self.fits(level):
                yield level

    def fits(self, level: Level) -> bool:
        return bool(np.greater_equal(level.blocks.shape, self.weights.shape).all())

    def boxes(self, level: Level) -> np.ndarray:
        """Rows × columns of places × corners."""
        rows, columns, _ = np.subtract(level.blocks.shape, self.weights.shape) + 1
        y, x = np.mgrid[-1 : rows - 1, -1 : columns - 1]
        return np.stack([x, y, x + self.cells[0], y + self.cells[1]], -1) * (level.cell * 2)

    def scores(self, level: Level) -> np.ndarray:
        """Rows × columns of places."""
        height, width, _ = self.weights.shape
        rows, columns, _ = np.subtract(level.blocks.shape, self.weights.shape) + 1
        total = np.full((rows, columns), self.bias, np.float32)
        for y in range(height):  # in products so small that BLAS starts no threads
            parts = self.weights[y] @ level.blocks[y : y + rows].transpose(0, 2, 1)
            for x in range(width):
                total += parts[:, x, x : x + columns]
        return total

    def best(self, levels: Sequence[Level]) -> tuple[Box, float]:
        """Places are a whole cell apart, so the winner moves to the weighted mean of those that it overlaps."""
        boxes = np.concatenate([self.boxes(level).reshape(-1, 4) for level in levels])
        scores = np.concatenate([self.scores(level).ravel() for level in levels])
        voters = np.argsort(-scores)[:_VOTERS]
        boxes, scores = boxes[voters], scores[voters]
        votes = np.exp((scores - scores[0]) / _VOTING_SOFTNESS) * (ious(boxes, boxes[0]) > _VOTING_IOU)
        return Box(*np.average(boxes, 0, votes).tolist()), float(scores[0])


class HogSvm(NamedTuple):
    windows: dict[Region, Window]

    @property
    def side(self) -> float:
        return max(CELL * math.sqrt(math.prod(w.cells)) / w.sizes[0] for w in self.windows.values())

    @property
    def styled(self) -> bool:
        return False

    def to_arrays(self) -> Arrays:
        return {
            f"{region}.{name}": np.array(value)
            for region, window in self.windows.items()
            for name, value in window._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "HogSvm":
        windows = {}
        for region in (region for region in REGIONS if f"{region}.weights" in arrays):
            weights, bias, sizes = (arrays[f"{region}.{name}"] for name in Window._fields)
            least, most = sizes.tolist()
            windows[region] = window = Window(weights.astype(np.float32), float(bias), (least, most))
            fits = all(1 <= cells <= 32 for cells in window.cells) and weights.shape[2] == DEPTH
            if not (fits and LEAST_SIZE <= least <= most <= 2):
                raise ValueError("a window is out of range")
        if not windows:
            raise ValueError("it has no window")
        return cls(windows)

    def find(self, grey: np.ndarray) -> list[Mark]:
        marks = []
        for region, window in self.windows.items():
            if levels := list(window.pyramid(grey)):
                box, margin = window.best(levels)
                marks.append(Mark(region, box, score=probability(2 * margin + 1)))
        return marks


def describe(grey: np.ndarray, cell: float) -> Level:
    """The features of an image for cells of about this many of its pixels."""
    columns, rows = (max(1, round(side / cell)) for side in grey.shape[::-1])
    scaled = resized(grey, columns * CELL, rows * CELL)
    rim = ((CONTEXT + 1) * CELL,) * 4
    padded = cv2.copyMakeBorder(scaled, *rim, cv2.BORDER_REPLICATE)
    return Level(hog_blocks(padded), (grey.shape[1] / columns, grey.shape[0] / rows))


def resized(grey: np.ndarray, width: int, height: int) -> np.ndarray:
    """As floats, since a dark image has too few grey levels to give a gradient's direction."""
    how = cv2.INTER_AREA if width < grey.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(np.sqrt(grey, dtype=np.float32), (width, height), interpolation=how)


def hog_blocks(pixels: np.ndarray) -> np.ndarray:
    """Blocks of 2×2 cells, normalised by L2-Hys.

    scikit-image normalises one block at a time in Python. Asked for a single block of all cells, it gives
    their histograms at once, and they are normalised here.
    """
    from skimage.feature import hog

    grid = pixels.shape[0] // CELL, pixels.shape[1] // CELL
    cells = hog(pixels, ORIENTATIONS, (CELL, CELL), grid, "L1").reshape(*grid, -1) * math.prod(grid)
    blocks = np.concatenate([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]], -1)
    blocks = np.minimum(blocks / (np.linalg.norm(blocks, axis=-1, keepdims=True) + _FLAT), _CLIP)
    return (blocks / (np.linalg.norm(blocks, axis=-1, keepdims=True) + _CLIP)).astype(np.float32)


def ious(boxes: np.ndarray, box: Sequence[float]) -> np.ndarray:
    """Of each of many boxes with one."""
    both = (np.minimum(boxes[..., 2:], box[2:]) - np.maximum(boxes[..., :2], box[:2])).clip(0).prod(-1)
    return both / ((boxes[..., 2:] - boxes[..., :2]).prod(-1) + Box(*box).area - both)
