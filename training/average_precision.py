"""COCO's average precision, by faster-coco-eval. Needs the `train` extra."""

from collections.abc import Sequence

from faster_coco_eval import COCO, COCOeval_faster

from dataset.boxes import Box, Mark, iou
from training.metrics import ranked, score_of

MOST_PREDICTIONS = 100
"""For each image, as in COCO."""


class _Evaluator(COCOeval_faster):
    """Takes its IoUs from our boxes: for one or two an image, NumPy's set-up costs more than the sums."""

    overlaps: list[list[list[float]]]

    def computeIoU(self, imgId: int, catId: int) -> list[list[float]]:
        return self.overlaps[imgId]


def average_precision(images: Sequence[tuple[Sequence[Box], Sequence[Mark]]]) -> tuple[float, float]:
    """AP50 and AP50:95 of one region, from each image's true boxes and predictions. Some box must be true."""
    truths: list[dict[str, float]] = []
    guesses: list[dict[str, float]] = []
    overlaps = []
    for number, (boxes, predictions) in enumerate(images):
        best = ranked(predictions)[:MOST_PREDICTIONS]
        overlaps.append([[iou(box, mark.box) for box in boxes] for mark in best])
        shared = {"image_id": number, "category_id": 1, "area": 1}  # all sizes count together
        for _ in boxes:
            truths.append({"id": len(truths) + 1, "iscrowd": 0, **shared})
        for mark in best:
            guesses.append({"id": len(guesses) + 1, "score": score_of(mark), **shared})
    common = {"images": [{"id": number} for number in range(len(images))], "categories": [{"id": 1}]}
    sets = (COCO({**common, "annotations": annotations}) for annotations in (truths, guesses))
    evaluator = _Evaluator(*sets, "bbox")
    evaluator.overlaps, evaluator.params.maxDets = overlaps, [MOST_PREDICTIONS]
    evaluator.params.areaRng = evaluator.params.areaRng[:1]  # "all"
    evaluator.evaluate()
    evaluator.accumulate()
    precision = evaluator.eval["precision"][:, :, 0, 0, 0]  # by IoU threshold and recall
    return float(precision[0].mean()), float(precision.mean())
