"""What one image's predictions of one region score against its label. No torch and no store."""

from collections.abc import Sequence
from typing import NamedTuple

from dataset.boxes import Box, Mark, Size, iou, match, overlap
from prefill.styles import clip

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
    best = ranked(predictions)
    if len(truths) == 1:
        return [pixel_scores(truths[0], _inside(best[0].box, size), size) if best else MISS]
    boxes = [_inside(mark.box, size) for mark in best[: len(truths)]]
    partners = {i: j for i, j, _ in match(truths, boxes)}
    lonely = [i for i in range(len(truths)) if i not in partners]
    stray = [j for j in range(len(boxes)) if j not in partners.values()]
    # These share no pixel, which only accuracy tells from a miss.
    partners.update(zip(lonely, stray, strict=False))
    return [
        pixel_scores(truth, boxes[partners[i]], size) if i in partners else MISS
        for i, truth in enumerate(truths)
    ]


def _inside(box: Box, size: Size) -> Box:
    """Only pixels of the image count."""
    x1, y1, x2, y2 = box
    return box if x1 >= 0 and y1 >= 0 and x2 <= size[0] and y2 <= size[1] else clip(box, size)


def mean_scores(scores: Sequence[PixelScores]) -> PixelScores:
    if len(scores) == 1:
        return scores[0]
    return PixelScores._make(sum(values) / len(scores) for values in zip(*scores, strict=True))


def image_iou(truths: Sequence[Box], predictions: Sequence[Mark], size: Size) -> float:
    """The IoU of an image with at least one true box."""
    return mean_scores(truth_scores(truths, predictions, size)).iou


class Contest(NamedTuple):
    """An image's predictions of one region against its true boxes, for the detection metrics."""

    truths: int
    scores: list[float]
    """The highest first."""
    overlaps: list[list[float]]
    """For each prediction, its IoU with each true box."""

    def tally(self, min_score: float) -> tuple[int, int]:
        """How many detections there are, and how many are right. In order of score, each takes the free truth
        that it overlaps best."""
        free, detections = list(range(self.truths)), 0
        for score, overlaps in zip(self.scores, self.overlaps, strict=True):
            if score < min_score:
                break
            detections += 1
            if free and overlaps[best := max(free, key=overlaps.__getitem__)] >= HIT_IOU:
                free.remove(best)
        return detections, self.truths - len(free)


def contest(truths: Sequence[Box], predictions: Sequence[Mark]) -> Contest:
    scores, overlaps = [], []
    for mark in ranked(predictions):
        scores.append(score_of(mark))
        overlaps.append([iou(truth, mark.box) for truth in truths])
    return Contest(len(truths), scores, overlaps)
