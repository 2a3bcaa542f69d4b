"""Daugman's operator learns nothing, but a run picks its settings on the train split."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from dataset.boxes import Region, boxes_of, iou
from dataset.progress import Progress, tracked
from prefill.daugman import LEAST_RADIUS, SIDE, Daugman
from training.detectors.classical import Example, finish, read_examples, size_range
from training.run import Run
from training.samples import Samples

MOST_IMAGES = 100
SMALLEST_IRIS = 0.75
"""Of its box's width. Coarse boxes are wider than the iris."""
CHOICES = {"arc": (35, 50, 80), "dark": (0.05, 3.0), "limbus": (0.1, 0.6, 1.0)}
"""Each is tried in turn, and kept if it does better than the best so far."""
FOUND_IOU = 0.4
"""From here on, a circle is on the iris, and shows how the labels lie around it."""


def fit(run: Run, progress: Progress) -> None:
    samples = Samples(run)
    examples = read_examples(samples, Region.IRIS, MOST_IMAGES, SIDE, progress)
    radii = [
        box.width / 2 / math.sqrt(math.prod(sample.size))
        for sample in samples.train
        for box in boxes_of(sample.marks, Region.IRIS)
    ]
    least, most = size_range(radii, LEAST_RADIUS / SMALLEST_IRIS)
    score, best = _fit_edges(Daugman((least * SMALLEST_IRIS, min(most, 1.0))), examples)
    changes: list[dict[str, Any]] = [{name: value} for name, values in CHOICES.items() for value in values]
    for change in tracked(changes, progress, "Trying settings", len(changes)):
        tried = _fit_edges(best._replace(**change), examples)
        if tried[0] > score:
            score, best = tried
    finish(run, samples, best, progress, **best._asdict())


def _fit_edges(operator: Daugman, examples: Sequence[Example]) -> tuple[float, Daugman]:
    """The operator with its box where the labels usually lie around its circle, and its mean IoU then."""
    circles = [operator.locate(example.grey) for example in examples]
    edges = [
        np.subtract(box, (circle.x, circle.y) * 2) / circle.radius
        for circle, example in zip(circles, examples, strict=True)
        for box in example.boxes
        if iou(box, Daugman().box(circle)) >= FOUND_IOU
    ]
    if edges:
        operator = operator._replace(edges=tuple(np.median(edges, 0).tolist()))
    pairs = zip(map(operator.box, circles), examples, strict=True)
    return fmean(max(iou(found, box) for box in example.boxes) for found, example in pairs), operator
