"""Validation IoU of a network in training, through the very decoding that its ONNX file will get."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from dataset.boxes import Mark
from dataset.images import Picture
from prefill.detector import detector_for
from prefill.network import Network
from prefill.preprocess import prepare
from prefill.spec import ModelSpec
from training.catalog import boxed
from training.feed import to_images
from training.metrics import WEAKEST_GUESS
from training.run import Sample
from training.samples import Samples, mean_ious, reading_pool, spread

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
def _detect(
    module: nn.Module, spec: ModelSpec, inputs: Sequence[_Input]
) -> Iterator[tuple[Sample, Sequence[Mark]]]:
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
        yield each.sample, detector.detect_file(Path(each.sample.path)).marks


class Validation:
    def __init__(self, samples: Samples, spec: ModelSpec) -> None:
        def read(sample: Sample) -> _Input | None:
            picture = samples.picture(sample, max(spec.size), spec.channels == 1)
            return _Input(sample, prepare(picture, spec)[0]) if picture else None

        self._spec, self._regions = spec, samples.regions
        by_shape = defaultdict(list)
        with reading_pool() as pool:
            for each in filter(
                None, pool.map(read, spread(boxed(samples.val, samples.regions), MOST_IMAGES))
            ):
                by_shape[each.pixels.shape].append(each)
        self.images = sum(map(len, by_shape.values()))
        self._batches = [
            alike[start : start + BATCH]
            for alike in by_shape.values()
            for start in range(0, len(alike), BATCH)
        ]

    def score(self, network: nn.Module) -> dict[str, float]:
        found = (pair for batch in self._batches for pair in _detect(network.eval(), self._spec, batch))
        return mean_ious(found, self._regions)
