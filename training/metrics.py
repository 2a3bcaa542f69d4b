"""What one image's predictions of one region score against its label. No torch and no store."""

from collections.abc import Sequence
from typing import NamedTuple

from dataset.boxes import Box, Mark, Size, iou, match, overlap

WEAKEST_GUESS = 0.01
"""A model that is being scored gives its boxes down to this score, so that its best guess always counts."""
HIT_IOU = 0.5
"""A detection is right from this IoU on."""


class PixelScores(NamedTuple):
    iou: float
    precision: float
    recall: float
    f_score: float
    accuracy: float


MISS = PixelScores(0.0, 0.0, 0.0, 0.0, 0.0)


def ranked(predictions: Sequence[Mark]) -> Sequence[Mark]:
    """The highest score first. A box with no score is certain, and equals keep their order."""
    return sorted(predictions, key=score_of, reverse=True) if len(predictions) > 1 else predictions


def score_of(mark: Mark) -> float:
    return 1.0 if mark.score is None else mark.score


def pixel_scores(truth: Box, predicted: Box, size: Size) -> PixelScores:
    """From the pixels inside two boxes, both of which lie inside an image of this size."""
    both, true, claimed = overlap(truth, predicted), truth.area, predicted.area
    either = true + claimed - both
    accuracy = 1 - (either - both) / (size[0] * size[1])
    if not both:
        return MISS._replace(accuracy=accuracy)
    return PixelScores(both / either, both / claimed, both / true, 2 * both / (true + claimed), accuracy)


def truth_scores(truths: Sequence[Box], predictions: Sequence[Mark], size: Size) -> list[PixelScores]:
    """For each of n true boxes, against its partner among the n highest-scoring predictions."""
    boxes = [mark.box for mark in ranked(predictions)[: len(truths)]]
    if len(truths) == 1:
        return [pixel_scores(truths[0], boxes[0], size) if boxes else MISS]
    partners = {i: j for i, j, _ in match(truths, boxes)}
    lonely = [i for i in range(len(truths)) if i not in partners]
    stray = [j for j in range(len(boxes)) if j not in partners.values()]
    partners.update(
        zip(lonely, stray, strict=False)
    )  # these share no pixel, which only accuracy tells from a miss
    return [
        pixel_scores(truth, boxes[partners[i]], size) if i in partners else MISS
        for i, truth in enumerate(truths)
    ]


def mean_scores(scores: Sequence[PixelScores]) -> PixelScores:
    if len(scores) == 1:
        return scores[0]
    return PixelScores._make(sum(values) / len(scores) for values in zip(*scores, strict=True))


def image_iou(truths: Sequence[Box], predictions: Sequence[Mark], size: Size) -> float:
    """The IoU of an image with at least one true box."""
    return mean_scores(truth_scores(truths, predictions, size)).iou


def count_hits(truths: Sequence[Box], predictions: Sequence[Mark]) -> int:
    """How many predictions are right. In order of score, each takes the free truth that it overlaps best."""
    free = list(truths)
    for mark in ranked(predictions):
        overlaps = [iou(truth, mark.box) for truth in free]
        if overlaps and (best := max(overlaps)) >= HIT_IOU:
            del free[overlaps.index(best)]
    return len(truths) - len(free)
