"""From labels and predictions to the figures of one database and region."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.util import find_spec
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from dataset.boxes import Mark, Origin, Region
from dataset.cancelling import heeded
from dataset.records import Entry
from training.metrics import Contest, PixelScores, contest, mean_scores, ranked, truth_scores

RESAMPLES = 2000
MOST_GROUPS = 2000
"""Past this many subjects, they are pooled at random into this many groups, which resample alike."""
ORIGINS = (Origin.DRAWN, Origin.CORRECTED, Origin.ACCEPTED, Origin.IMPORTED)


class Case(NamedTuple):
    """An image's label, and a detector's boxes for it."""

    entry: Entry
    predictions: tuple[Mark, ...]

    def compared(self, region: Region) -> list[Mark]:
        """The label's boxes of a region, and the predictions that the pixel metrics held against them."""
        labels = [mark for mark in self.entry.marks if mark.region == region]
        return [*labels, *ranked([mark for mark in self.predictions if mark.region == region])[: len(labels)]]


class Share(NamedTuple):
    boxes: int
    iou: float


class Result(NamedTuple):
    database: str
    region: Region
    cases: list[Case]
    """The images that have a true box of the region, over which the pixel metrics are averaged."""
    ious: list[float]
    """One for each case."""
    empty_images: int
    """Where the region is labelled as absent. They count only in the detection metrics."""
    left_out: int
    """Images that the run has seen, and their exact duplicates."""
    subjects: int
    pixels: PixelScores
    interval: tuple[float, float] | None
    """Of the IoU, at 95%. One subject gives none."""
    by_origin: dict[Origin, Share]
    detections: tuple[float, float, float]
    """Precision, recall and F-score."""
    ap: tuple[float, float] | None
    """AP50 and AP50:95. None without the `train` extra."""

    def iou_by_image(self) -> dict[int, float]:
        """By image id, for paired tests."""
        return {case.entry.image.id: iou for case, iou in zip(self.cases, self.ious, strict=True)}

    def worst(self, count: int) -> list[tuple[Case, float]]:
        return [(self.cases[i], self.ious[i]) for i in np.argsort(self.ious, kind="stable")[:count]]

    def to_json(self) -> dict[str, Any]:
        low, high = self.interval or (None, None)
        ap50, ap50_95 = self.ap or (None, None)
        detections = ("detection_precision", "detection_recall", "detection_f_score")
        return {
            "database": self.database,
            "region": self.region.value,
            "images": len(self.cases),
            **self.pixels._asdict(),
            **dict(zip(detections, self.detections, strict=True)),
            "ap50": ap50,
            "ap50_95": ap50_95,
            "iou_low": low,
            "iou_high": high,
            "subjects": self.subjects,
            "empty_images": self.empty_images,
            "left_out": self.left_out,
            "by_origin": {origin.value: share._asdict() for origin, share in self.by_origin.items()},
        }


def score_region(
    database: str, region: Region, cases: Sequence[Case], min_score: float, left_out: int = 0
) -> Result | None:
    """None if no image has a true box of the region. Images where it is not done are passed over.
    `min_score` makes a prediction a detection; the pixel metrics and AP go by rank and need no threshold."""
    boxed, scores, contests = [], [], []
    by_origin = defaultdict(list)
    for case in heeded(cases):
        entry = case.entry
        if region not in entry.regions:
            continue
        labels = [mark for mark in entry.marks if mark.region == region]
        truths = [mark.box for mark in labels]
        guesses = [mark for mark in case.predictions if mark.region == region]
        contests.append(contest(truths, guesses))
        if truths:
            each = truth_scores(truths, guesses, entry.image.size)
            boxed.append(case)
            scores.append(mean_scores(each))
            for label, score in zip(labels, each, strict=True):
                by_origin[label.origin].append(score.iou)
    if not boxed:
        return None
    if Origin.PAGE in by_origin:
        by_origin[Origin.ACCEPTED] += by_origin.pop(Origin.PAGE)
    detected, hits = map(sum, zip(*(each.tally(min_score) for each in contests), strict=True))
    ious = [score.iou for score in scores]
    subjects = [case.entry.image.subject or case.entry.image.hash for case in boxed]
    true = sum(map(len, by_origin.values()))
    return Result(
        database,
        region,
        boxed,
        ious,
        len(contests) - len(boxed),
        left_out,
        len(set(subjects)),
        mean_scores(scores),
        subject_interval(ious, subjects),
        {key: Share(len(by_origin[key]), fmean(by_origin[key])) for key in ORIGINS if key in by_origin},
        (hits / detected if detected else 0.0, hits / true, 2 * hits / (true + detected)),
        _average_precision(contests),
    )


def subject_interval(values: Sequence[float], subjects: Sequence[str]) -> tuple[float, float] | None:
    """The 95% percentile interval of the mean when whole subjects are resampled. Always the same draws."""
    numbers: dict[str, int] = {}
    owners = [numbers.setdefault(subject, len(numbers)) for subject in subjects]
    if len(numbers) < 2:
        return None
    random = np.random.default_rng(0)
    groups = random.permutation(len(numbers))[owners] % MOST_GROUPS
    sums, counts = np.bincount(groups, values), np.bincount(groups)
    draws = random.integers(len(counts), size=(RESAMPLES, len(counts)), dtype=np.int16)
    low, high = np.quantile(sums[draws].sum(1) / counts[draws].sum(1), (0.025, 0.975))
    return float(low), float(high)


def _average_precision(contests: Sequence[Contest]) -> tuple[float, float] | None:
    if not find_spec("faster_coco_eval"):
        return None
    from training.average_precision import average_precision

    return average_precision(contests)
