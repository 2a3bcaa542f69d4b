"""Fitting HOG + SVM: from each image, its boxes, their mirror images and 20 windows that miss."""

import math
import statistics
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.svm import LinearSVC

from dataset.boxes import Box, Region, boxes_of
from dataset.errors import OcuboxError
from dataset.progress import Progress, tracked
from prefill.hog_svm import CONTEXT, DEPTH, LEAST_SIZE, HogSvm, Level, Window, describe, ious
from training.detectors.classical import Example, finish, read_examples, size_range
from training.run import Run
from training.samples import Samples

MOST_IMAGES = 300
"""The solver holds every window in memory, which comes to about 1 GB for this many."""
CELLS = 56
"""About so many cells cover a box."""
MOST_ASPECT = 4
RANDOM_MISSES, HARD_MISSES = 8, 12
"""For each image. The hard ones are those that a first SVM, fitted without them, scores highest."""
MISS_IOU, WORST_SHARE = 0.35, 0.25
"""A window misses up to this IoU. Where a box leaves little room, the worst windows count as misses too."""
C = 0.003
HIT_WEIGHT = 3


def fit(run: Run, progress: Progress) -> None:
    samples, windows = Samples(run), {}
    for region in samples.regions:
        blank = _blank_window(samples, region)
        examples = read_examples(samples, region, MOST_IMAGES, HogSvm({region: blank}).side, progress)
        windows[region] = _fit_window(blank, examples, region, abs(run.settings.seed), progress)
    shapes = {region: {"cells": window.cells, "sizes": window.sizes} for region, window in windows.items()}
    finish(run, samples, HogSvm(windows), progress, C=C, windows=shapes)


def _blank_window(samples: Samples, region: Region) -> Window:
    """In the usual shape of the region's boxes, and for their range of sizes."""
    boxes = [(box, sample.size) for sample in samples.train for box in boxes_of(sample.marks, region)]
    aspect = statistics.median(box.width / box.height for box, _ in boxes)
    aspect = min(max(aspect, 1 / MOST_ASPECT), MOST_ASPECT)
    shapes = [(x, y) for x, y in np.ndindex(CELLS, CELLS) if 0.75 * CELLS <= x * y <= 1.25 * CELLS]
    width, height = min(shapes, key=lambda shape: abs(math.log(shape[0] / shape[1] / aspect)))
    sizes = size_range([math.sqrt(box.area / math.prod(size)) for box, size in boxes], LEAST_SIZE)
    return Window(np.zeros((height + 2 * CONTEXT - 1, width + 2 * CONTEXT - 1, DEPTH), np.float32), 0, sizes)


def _fit_window(
    window: Window, examples: Sequence[Example], region: Region, seed: int, progress: Progress
) -> Window:
    random = np.random.default_rng(seed)
    hits: list[np.ndarray] = []
    misses: list[np.ndarray] = []
    for example in tracked(examples, progress, f"Cutting {region} windows", len(examples)):
        hits += _hits(window, example)
        misses += _misses(window, example, RANDOM_MISSES, random)
    if not (hits and misses):
        raise OcuboxError(
            f"No window in the usual shape of the {region} boxes fits the images: train another model."
        )
    window = _solve(window, hits, misses, seed)
    for example in tracked(examples, progress, f"Finding hard {region} windows", len(examples)):
        misses += _misses(window, example, HARD_MISSES)
    return _solve(window, hits, misses, seed)


def _hits(window: Window, example: Example) -> Iterator[np.ndarray]:
    width = example.grey.shape[1]
    for box in example.boxes:
        mirrored = Box(width - box.x2, box.y1, width - box.x1, box.y2)
        cell = max(1.0, math.sqrt(box.area / math.prod(window.cells)))
        for grey, truth in ((example.grey, box), (example.grey[:, ::-1], mirrored)):
            level = describe(grey, cell)
            if window.fits(level):
                yield _features(window, level, int(ious(window.boxes(level), truth).argmax()))


def _misses(
    window: Window, example: Example, count: int, random: np.random.Generator | None = None
) -> list[np.ndarray]:
    """Windows that are on no box: at random, or else the highest-scoring."""
    levels, found = list(window.pyramid(example.grey)), []
    if not levels:
        return []
    overlaps = [
        np.max([ious(window.boxes(level), box).ravel() for box in example.boxes], 0) for level in levels
    ]
    limit = max(MISS_IOU, float(np.quantile(np.concatenate(overlaps), WORST_SHARE)))
    for level, overlap in zip(levels, overlaps, strict=True):
        free = np.flatnonzero(overlap <= limit)
        ranks = random.random(len(free)) if random else window.scores(level).ravel()[free]
        found += [(ranks[index], level, int(free[index])) for index in np.argsort(-ranks)[:count]]
    found.sort(key=lambda miss: -miss[0])
    return [_features(window, level, place) for _, level, place in found[:count]]


def _features(window: Window, level: Level, place: int) -> np.ndarray:
    height, width, _ = window.weights.shape
    y, x = divmod(place, level.blocks.shape[1] - width + 1)
    return level.blocks[y : y + height, x : x + width].flatten()


def _solve(window: Window, hits: list[np.ndarray], misses: list[np.ndarray], seed: int) -> Window:
    features = np.array(hits + misses, np.float64)
    middle = features.mean(0)  # liblinear penalises the bias, which centred features keep small
    features -= middle
    svm = LinearSVC(C=C, class_weight={True: HIT_WEIGHT}, dual=True, tol=1e-2, random_state=seed)
    svm.fit(features, np.arange(len(features)) < len(hits))
    weights = svm.coef_[0]
    return window._replace(
        weights=weights.reshape(window.weights.shape).astype(np.float32),
        bias=float(svm.intercept_[0] - weights @ middle),
    )
