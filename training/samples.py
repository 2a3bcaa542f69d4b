"""From a manifest's samples to batches, in bounded memory."""

import math
import statistics
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import torch

from dataset.boxes import Box, Region, Size, boxes_of, group_eyes
from dataset.errors import OcuboxError, UnreadableImage
from dataset.images import Picture, load_image
from prefill.detector import usable_cores
from prefill.mask_detector import close_up
from prefill.preprocess import prepare
from prefill.spec import MAX_ASPECT, STRIDE, Kind, Layer, ModelSpec, Resize
from prefill.styles import clip
from training.catalog import learnable_regions
from training.detectors.contract import Targets
from training.masks import placed_mask
from training.run import Run, Sample

CACHE_BYTES = 2**31
MOST_THREADS = 12
UNREADABLE_SHARE = 0.02
"""Past this share of the images, and past two, the cause is hardly a stray file."""
MOST_STRETCH = 1.25
"""For a network that sees images in their own shape, a training image is padded sooner than stretched more."""


Batch = tuple[torch.Tensor, Targets]


class View(NamedTuple):
    """A sample, or a close-up of one of its eyes."""

    sample: Sample
    window: Box | None = None


class Samples:
    """A run's samples, by split, less those that say nothing of its regions."""

    def __init__(self, run: Run) -> None:
        self.regions = learnable_regions(run.settings, run.samples)
        self.layers = tuple(map(Layer, self.regions))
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
        return ModelSpec(name, Kind.BOXES, self.layers, size, channels=3 if colour else 1)


def spread(samples: Sequence[Sample], most: int) -> Sequence[Sample]:
    """At most that many, evenly spaced."""
    count = min(most, len(samples))
    return [samples[index * len(samples) // count] for index in range(count)]


def reading_pool() -> ThreadPoolExecutor:
    """Threads are enough, since decoding frees the interpreter, and they work inside any kind of worker."""
    return ThreadPoolExecutor(min(usable_cores(), MOST_THREADS), "read")


class Feed:
    """The train split as an endless, seeded stream of batches. Decoded images are kept while they fit."""

    def __init__(self, samples: Samples, spec: ModelSpec) -> None:
        self._samples, self._spec = samples, spec
        self._size = spec.input_size(samples.usual_size())
        self.views = [View(sample) for sample in samples.train]
        if spec.second_look:
            self.views += [View(sample, window) for sample in samples.train for window in _close_ups(sample)]
        self._eyes = max(len(boxes_of(s.marks, region)) for s in samples.train for region in samples.regions)
        room = min(CACHE_BYTES, psutil.virtual_memory().available // 4)
        planes = spec.channels + bool(samples.train[0].mask)
        self._cached = lru_cache(room // (self._size[0] * self._size[1] * planes))(self.read)

    def batch(self, indices: Sequence[int]) -> Batch:
        """Bytes as images × rows × columns × channels, and their labels."""
        parts = zip(*map(self._cached, indices), strict=True)
        pixels, *labels = (torch.from_numpy(np.stack(part)) for part in parts)
        return pixels, Targets(*labels)

    def batches(self, steps: range, size: int, seed: int) -> Generator[Batch, None, None]:
        """A step's batch does not depend on where the stream began, so a resumed run sees the same."""
        count = len(self.views)
        order = lru_cache(2)(lambda epoch: np.random.default_rng([abs(seed), epoch]).permutation(count))
        pool = reading_pool()
        ahead: deque[Future[Batch]] = deque()
        try:
            for step in steps:
                places = range(step * size, (step + 1) * size)
                ahead.append(pool.submit(self.batch, [int(order(p // count)[p % count]) for p in places]))
                if len(ahead) > MOST_THREADS:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def read(self, index: int) -> tuple[np.ndarray, ...]:
        """One view's pixels, and its part of the `Targets`."""
        sample, window = self.views[index]
        regions, (width, height) = self._samples.regions, self._size
        boxes = np.zeros((len(regions), self._eyes, 4), np.float32)
        present, labelled = np.zeros(boxes.shape[:2], bool), np.zeros(len(regions), bool)
        mask = np.zeros((1, height, width) if sample.mask else 0, np.uint8)
        seen = window or Box(0, 0, *sample.size)
        needed = round(max(self._size) * max(sample.size) / max(seen.width, seen.height))
        picture = self._samples.picture(sample, needed, self._spec.channels == 1)
        if picture is None:
            return np.zeros((height, width, self._spec.channels), np.uint8), boxes, present, labelled, mask
        pixels, placement = prepare(picture, self._canvas(seen), window)
        for row, region in enumerate(regions):
            labelled[row] = region in sample.regions
            for eye, box in enumerate(boxes_of(sample.marks, region)):
                boxes[row, eye] = placed = clip(placement.to_grid(box), self._size)
                present[row, eye] = labelled[row] and placed.area > 0
        if sample.mask:
            mask[0] = placed_mask(sample, placement, self._size)
        return pixels, boxes, present, labelled, mask

    def _canvas(self, seen: Box) -> ModelSpec:
        """A batch has one shape, even where the model will later follow each image's own."""
        if self._spec.resize != Resize.AREA:
            return self._spec
        stretch = seen.width / seen.height * self._size[1] / self._size[0]
        resize = Resize.STRETCH if 1 / MOST_STRETCH < stretch < MOST_STRETCH else Resize.LETTERBOX
        return replace(self._spec, size=self._size, resize=resize)


def to_images(pixels: torch.Tensor) -> torch.Tensor:
    """A batch of bytes as a network takes it."""
    return pixels.permute(0, 3, 1, 2).contiguous() / 255


def _close_ups(sample: Sample) -> list[Box]:
    """The windows through which the pre-fill will take a second look at this image's small eyes."""
    if Region.IRIS not in sample.regions:
        return []
    eyes = [(eye.iris.box, eye.periocular) for eye in group_eyes(sample.marks) if eye.iris]
    windows = (close_up(iris, around.box if around else None, sample.size) for iris, around in eyes)
    return [window for window in windows if window]
