"""From samples to batches, in bounded memory."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import psutil
import torch

from dataset.boxes import Box, Region, boxes_of, group_eyes
from dataset.parallel import map_ahead
from prefill.mask_detector import close_up
from prefill.preprocess import prepare
from prefill.spec import ModelSpec, Resize
from prefill.styles import clip
from training.detectors.contract import Targets
from training.mask_pixels import placed_mask
from training.run import Sample
from training.samples import MOST_THREADS, Samples, reading_pool

CACHE_BYTES = 2**31
MOST_STRETCH = 1.25
"""For a network that sees images in their own shape, a training image is padded sooner than stretched more."""


Batch = tuple[torch.Tensor, Targets]


class View(NamedTuple):
    """A sample, or a close-up of one of its eyes."""

    sample: Sample
    window: Box | None = None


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
        places = (range(step * size, (step + 1) * size) for step in steps)
        picks = ([int(order(place // count)[place % count]) for place in each] for each in places)
        yield from map_ahead(reading_pool(), self.batch, picks, MOST_THREADS)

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
                shown = Box(*np.clip(box, seen[:2] * 2, seen[2:] * 2))  # beyond that there is padding
                boxes[row, eye] = placed = clip(placement.to_grid(shown), self._size)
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
