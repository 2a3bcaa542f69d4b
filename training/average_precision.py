"""COCO's average precision, by faster-coco-eval. Needs the `train` extra."""

from collections.abc import Sequence

from faster_coco_eval import COCO, COCOeval_faster

from training.metrics import Contest

MOST_PREDICTIONS = 100
"""For each image, as in COCO."""


class _Evaluator(COCOeval_faster):
    """Takes the IoUs that we have: for one or two boxes an image, NumPy's set-up costs more than the sums."""

    contests: Sequence[Contest]

    def computeIoU(self, imgId: int, catId: int) -> list[list[float]]:
        return self.contests[imgId].overlaps[:MOST_PREDICTIONS]


def average_precision(contests: Sequence[Contest]) -> tuple[float, float]:
    """AP50 and AP50:95 of one region, from one contest for each image. Some box must be true."""
    owners = [number for number, contest in enumerate(contests) for _ in range(contest.truths)]
    scored = [(number, score) for number, contest in enumerate(contests) for score in contest.scores]
    # All sizes count together, so the areas play no part.
    truths = [
        {"id": number, "image_id": image, "category_id": 1, "area": 1, "iscrowd": 0}
        for number, image in enumerate(owners, 1)
    ]
    guesses = [
        {"id": number, "image_id": image, "category_id": 1, "area": 1, "score": score}
        for number, (image, score) in enumerate(scored, 1)
    ]
    common = {"images": [{"id": number} for number in range(len(contests))], "categories": [{"id": 1}]}
    evaluator = _Evaluator(*(COCO({**common, "annotations": boxes}) for boxes in (truths, guesses)), "bbox")
    evaluator.contests, evaluator.params.maxDets = contests, [MOST_PREDICTIONS]
    evaluator.params.areaRng = evaluator.params.areaRng[:1]  # "all"
    evaluator.evaluate()
    evaluator.accumulate()
    precision = evaluator.eval["precision"][:, :, 0, 0, 0]  # by IoU threshold and recall
    return float(precision[0].mean()), float(precision.mean())
