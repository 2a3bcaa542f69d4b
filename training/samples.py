"""A run's samples and their pictures. No torch."""

import math
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from dataset.boxes import Region, Size
from dataset.errors import OcuboxError, UnreadableImage
from dataset.images import Picture, load_image
from prefill.detector import usable_cores
from prefill.spec import MAX_ASPECT, STRIDE, Kind, Layer, ModelSpec
from training.catalog import learnable_regions
from training.run import Run, Sample

MOST_THREADS = 12
UNREADABLE_SHARE = 0.02
"""Past this share of the images, and past two, the cause is hardly a stray file."""


class Samples:
    """A run's samples, by split, less those that say nothing of its regions."""

    def __init__(self, run: Run) -> None:
        self.regions = learnable_regions(run.settings, run.samples)
        self.layers = tuple(map(Layer, self.regions))
        self.second_look = Region.IRIS in self.regions  # it is aimed at an iris
        useful = [sample for sample in run.samples if not set(sample.regions).isdisjoint(self.regions)]
        self.train = [sample for sample in useful if sample.split == "train"]
        self.val = [sample for sample in useful if sample.split == "val"]
        self._run = run
        self._unreadable: set[str] = set()

    def picture(self, sample: Sample, at_least: int, grey: bool = False) -> Picture | None:
        """None for the odd file that has gone bad since the run was made, which is left out and logged."""
        try:
            picture = load_image(Path(sample.path), at_least, grey)
            if picture.size != sample.size:
                raise UnreadableImage(sample.path, "its size has changed since it was labelled")
        except UnreadableImage as error:
            if sample.path not in self._unreadable:
                self._unreadable.add(sample.path)
                self._run.log(f"{error} It is left out.")
            if len(self._unreadable) > max(2, UNREADABLE_SHARE * (len(self.train) + len(self.val))):
                raise OcuboxError(
                    f"Too many images cannot be read, such as {error.path} ({error.reason}): "
                    "put them back and resume, or relink the database and start a new run."
                ) from error
            return None
        return picture

    def usual_size(self) -> Size:
        aspect = statistics.median_low(sample.size[0] / sample.size[1] for sample in self.train)
        return round(1000 * min(max(aspect, 1 / MAX_ASPECT), MAX_ASPECT)), 1000

    def fitted_size(self, longer_side: int) -> Size:
        """An input size in about the shape of most images."""
        usual = self.usual_size()
        width, height = (max(2, math.ceil(side / max(usual) * longer_side / STRIDE)) for side in usual)
        return width * STRIDE, height * STRIDE

    def box_spec(self, name: str, size: Size) -> ModelSpec:
        """For a network that gives boxes. It has one channel if the images are grey."""
        pictures = (self.picture(sample, STRIDE) for sample in spread(self.train, 32))
        colour = any(p and p.pixels.ndim == 3 and np.ptp(p.pixels, axis=2).any() for p in pictures)
        return ModelSpec(
            name, Kind.BOXES, self.layers, size, channels=3 if colour else 1, second_look=self.second_look
        )


def spread(samples: Sequence[Sample], most: int) -> Sequence[Sample]:
    """At most that many, evenly spaced."""
    count = min(most, len(samples))
    return [samples[index * len(samples) // count] for index in range(count)]


def reading_pool() -> ThreadPoolExecutor:
    """Threads are enough, since decoding frees the interpreter, and they work inside any kind of worker."""
    return ThreadPoolExecutor(min(usable_cores(), MOST_THREADS), "read")
