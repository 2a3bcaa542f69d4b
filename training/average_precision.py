"""COCO's average precision, by faster-coco-eval. Needs the `train` extra."""

from collections.abc import Sequence
from operator import itemgetter

from faster_coco_eval import COCO, COCOeval_faster

from dataset.batching import batches
from dataset.cancelling import heeded
from training.metrics import Contest

MOST_PREDICTIONS = 100
"""For each image, as in COCO."""
_SIDE_BY_SIDE = 8
"""The evaluator spends more on an image than on its boxes, so it gets this many as one, on which they never overlap."""


class _Evaluator(COCOeval_faster):
    """Takes the IoUs that we have: for one or two boxes an image, NumPy's set-up costs more than the sums."""

    contests: Sequence[Contest]

    def computeIoU(self, imgId: int, catId: int) -> list[list[float]]:
        return self.contests[imgId].overlaps


def average_precision(images: Sequence[Contest]) -> tuple[float, float]:
    """AP50 and AP50:95 of one region, from one contest for each image. Some box must be true."""
    contests = list(map(_side_by_side, batches(images, _SIDE_BY_SIDE)))
    owners = (number for number, contest in enumerate(contests) for _ in range(contest.truths))
    scored = ((number, score) for number, contest in enumerate(contests) for score in contest.scores)
    # All sizes count together, so the areas play no part.
    truths = [
        {"id": number, "image_id": image, "category_id": 1, "area": 1, "iscrowd": 0}
        for number, image in enumerate(heeded(owners), 1)
    ]
    guesses = [
        {"id": number, "image_id": image, "category_id": 1, "area": 1, "score": score}
        for number, (image, score) in enumerate(heeded(scored), 1)
    ]
    common = {"images": [{"id": number} for number in range(len(contests))], "categories": [{"id": 1}]}
    evaluator = _Evaluator(*(COCO({**common, "annotations": boxes}) for boxes in (truths, guesses)), "bbox")
    evaluator.contests, evaluator.params.maxDets = contests, [_SIDE_BY_SIDE * MOST_PREDICTIONS]
    evaluator.params.areaRng = evaluator.params.areaRng[:1]  # "all"
    evaluator.evaluate()
    evaluator.accumulate()
    precision = evaluator.eval["precision"][:, :, 0, 0, 0]  # by IoU threshold and recall
    return float(precision[0].mean()), float(precision.mean())


def _side_by_side(contests: Sequence[Contest]) -> Contest:
    """Equal scores keep the order of their images, as COCO's stable sort would leave them."""
    truths, first, rows = sum(contest.truths for contest in contests), 0, []
    for own, scores, overlaps in contests:
        for score, some in zip(scores[:MOST_PREDICTIONS], overlaps, strict=False):
            row = [0.0] * truths
            row[first : first + own] = some
            rows.append((score, row))
        first += own
    rows.sort(key=itemgetter(0), reverse=True)
    return Contest(truths, [score for score, _ in rows], [row for _, row in rows])
