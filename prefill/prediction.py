"""What every detector offers and returns."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from dataset.boxes import Mark, Size
from dataset.images import Picture


class Prediction(NamedTuple):
    marks: tuple[Mark, ...]
    """Boxes in fractional pixels of the upright image and inside it, each with its score and model."""
    confidence: float
    """From 0 to 1: higher where all the boxes are more likely right. An empty result gets 0.5 at most."""
    size: Size
    outlines: tuple[np.ndarray, ...] = ()
    """On request, from a mask network: closed polygons around the iris, as rows of x and y."""


class Detector(Protocol):
    """Safe to call from several threads at once. Each call keeps one core busy."""

    identity: str
    """A name and a digest of the weights, such as `ocunet-3fa9c2d1e07b`."""
    styled: bool
    """Whether the style applies. A model that was trained on boxes has their style instead."""

    def detect(self, picture: Picture, outlines: bool = False) -> Prediction: ...

    def detect_file(self, path: Path, outlines: bool = False) -> Prediction:
        """Decodes no more pixels than it needs. Raises `UnreadableImage`."""
        ...


def empty_confidence(best_score: float) -> float:
    """Finding nothing in a collection of eyes always deserves a person's look."""
    return (1 - best_score) / 2
