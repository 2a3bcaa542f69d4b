"""A run's samples and their pictures. No torch."""

import math
import statistics
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from dataset.boxes import Mark, Region, Size, boxes_of
from dataset.errors import OcuboxError, UnreadableImage
from dataset.images import Picture, content_hash, decode_image, read_image
from dataset.parallel import usable_cores
from dataset.records import Split
from prefill.spec import MAX_ASPECT, STRIDE, Kind, Layer, ModelSpec
from training.catalog import learnable_regions
from training.metrics import image_iou
from training.run import Run, Sample

T = TypeVar("T")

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
        self.train = [sample for sample in useful if sample.split == Split.TRAIN]
        self.val = [sample for sample in useful if sample.split == Split.VAL]
        self._run = run
        self._unreadable: set[str] = set()

    def picture(self, sample: Sample, at_least: int, grey: bool = False) -> Picture | None:
        """None for the odd file that has gone bad since the run was made, which is left out and logged."""
        try:
            data = read_image(sample.path)
            if content_hash(data) != sample.hash:
                raise UnreadableImage(sample.path, "it has changed since it was labelled")
            return decode_image(sample.path, data, at_least, grey)
        except UnreadableImage as error:
            if sample.path not in self._unreadable:
                self._unreadable.add(sample.path)
                self._run.log(f"{error} It is left out.")
            if len(self._unreadable) > max(2, UNREADABLE_SHARE * (len(self.train) + len(self.val))):
                raise OcuboxError(
                    f"Too many images cannot be read, such as {error.path} ({error.reason}): "
                    "put them back or relink their database, and resume."
                ) from error
            return None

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


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most that many, evenly spaced."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def mean_ious(found: Iterable[tuple[Sample, Sequence[Mark]]], regions: Sequence[Region]) -> dict[str, float]:
    """Of samples with a model's marks, as `evaluate` counts it. A region with no true box is left out."""
    scores: dict[Region, list[float]] = {region: [] for region in regions}
    for sample, marks in found:
        for region, values in scores.items():
            if truths := boxes_of(sample.marks, region):
                values.append(image_iou(truths, [m for m in marks if m.region == region], sample.size))
    return {region.value: statistics.fmean(values) for region, values in scores.items() if values}


def reading_pool() -> ThreadPoolExecutor:
    """Threads are enough, since decoding frees the interpreter, and they work inside any kind of worker."""
    return ThreadPoolExecutor(min(usable_cores(), MOST_THREADS), "read")
