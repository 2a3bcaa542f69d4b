"""Validation IoU of a network in training, through the very decoding that its ONNX file will get."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from dataset.boxes import Mark, Region, boxes_of
from dataset.images import Picture
from prefill.detector import detector_for
from prefill.network import Network
from prefill.preprocess import prepare
from prefill.spec import ModelSpec
from training.feed import to_images
from training.metrics import WEAKEST_GUESS, image_iou
from training.run import Sample
from training.samples import Samples, reading_pool, spread

MOST_IMAGES = 500
"""Enough to rank checkpoints, and few enough to keep in memory."""
BATCH = 16


class _Input(NamedTuple):
    sample: Sample
    pixels: np.ndarray
    """As the network takes them."""


class _Prepared(Network):
    """Reads a file again only for a closer look."""

    picture: Picture

    def load(self, path: Path, zoom: float = 1) -> Picture:
        return self.picture if zoom == 1 else super().load(path, zoom)


@torch.no_grad()
def _detect(module: nn.Module, spec: ModelSpec, inputs: Sequence[_Input]) -> Iterator[tuple[Mark, ...]]:
    """The first look at each image comes from one batch, and any second look follows by itself."""
    device = next(module.parameters()).device
    batch = to_images(torch.from_numpy(np.stack([each.pixels for each in inputs])).to(device))
    first_look: list[np.ndarray] = []

    def infer(image: np.ndarray) -> np.ndarray:
        return first_look.pop() if first_look else module(torch.from_numpy(image).to(device)).cpu().numpy()

    network = _Prepared(spec, spec.name, infer)
    detector = detector_for(network, min_score=WEAKEST_GUESS)
    for each, output in zip(inputs, module(batch).cpu().numpy(), strict=True):
        first_look.append(output[None])
        network.picture = Picture(each.pixels[..., 0], each.sample.size)  # only its size still counts
        yield detector.detect_file(Path(each.sample.path)).marks


class Validation:
    def __init__(self, samples: Samples, spec: ModelSpec) -> None:
        def read(sample: Sample) -> _Input | None:
            picture = samples.picture(sample, max(spec.size), spec.channels == 1)
            return _Input(sample, prepare(picture, spec)[0]) if picture else None

        self._spec, self._regions = spec, samples.regions
        boxed = [s for s in samples.val if any(mark.region in samples.regions for mark in s.marks)]
        by_shape = defaultdict(list)
        with reading_pool() as pool:
            for each in filter(None, pool.map(read, spread(boxed, MOST_IMAGES))):
                by_shape[each.pixels.shape].append(each)
        self.images = sum(map(len, by_shape.values()))
        self._batches = [
            alike[start : start + BATCH]
            for alike in by_shape.values()
            for start in range(0, len(alike), BATCH)
        ]

    def score(self, network: nn.Module) -> dict[str, float]:
        """Mean IoU for each region, as `evaluate` counts it."""
        scores: dict[Region, list[float]] = {region: [] for region in self._regions}
        for batch in self._batches:
            for each, marks in zip(batch, _detect(network.eval(), self._spec, batch), strict=True):
                for region, values in scores.items():
                    if truths := boxes_of(each.sample.marks, region):
                        found = [mark for mark in marks if mark.region == region]
                        values.append(image_iou(truths, found, each.sample.size))
        return {region.value: fmean(values) for region, values in scores.items() if values}
