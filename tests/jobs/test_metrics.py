"""The metrics against examples worked by hand, against counted pixels and against pycocotools."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from dataset.boxes import Box, Mark, Origin, Region
from dataset.records import Entry, Image
from dataset.revisions import State
from training.metrics import MISS, contest, pixel_scores, truth_scores
from training.scoring import Case, score_region, subject_interval

IRIS, SIZE = Region.IRIS, (100, 100)
LEFT, RIGHT = Box(10, 10, 30, 30), Box(60, 10, 80, 30)


def guess(box, score=0.9):
    return Mark(IRIS, Box(*box), score=score)


def case(truths, guesses, subject=None, origin=Origin.DRAWN, regions=(IRIS,)):
    image = Image(0, 1, "a.png", *SIZE, str((truths, guesses)), subject, None, None, None, "test", None)
    marks = tuple(Mark(IRIS, Box(*box), origin) for box in truths)
    return Case(Entry(image, State.LABELLED, marks, regions), tuple(guesses))


def test_pixel_metrics_of_a_worked_example():
    # Of 10,000 pixels, 400 are true, 600 are claimed, and 200 are both.
    scores = pixel_scores(LEFT, Box(20, 10, 50, 30), SIZE)
    assert scores._asdict() == pytest.approx(
        {"iou": 200 / 800, "precision": 200 / 600, "recall": 200 / 400, "f_score": 0.4, "accuracy": 0.94}
    )


edges = st.lists(st.integers(0, 20), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.builds(lambda xs, ys: Box(xs[0], ys[0], xs[1], ys[1]), edges, edges)


@given(boxes, boxes)
def test_pixel_metrics_are_those_of_counted_pixels(truth, predicted):
    true, claimed = np.zeros((2, 20, 20), bool)
    for mask, box in ((true, truth), (claimed, predicted)):
        mask[box.y1 : box.y2, box.x1 : box.x2] = True
    both = (true & claimed).sum()
    counted = (both / (true | claimed).sum(), both / claimed.sum(), both / true.sum())
    counted += (2 * both / (true.sum() + claimed.sum()), (true == claimed).mean())
    assert pixel_scores(truth, predicted, (20, 20)) == pytest.approx(counted)


def test_only_the_highest_scoring_predictions_meet_the_truths():
    assert truth_scores([LEFT], [guess(LEFT, 0.5), guess(RIGHT, 0.6)], SIZE)[0].iou == 0
    found = truth_scores(
        [LEFT, RIGHT], [guess(RIGHT, 0.9), guess((10, 10, 30, 20), 0.8), guess(LEFT, 0.1)], SIZE
    )
    assert [score.iou for score in found] == [0.5, 1]


def test_one_prediction_serves_one_truth():
    first, second = truth_scores([LEFT, Box(20, 10, 40, 30)], [guess(LEFT)], SIZE)
    assert (first.iou, second) == (1, MISS)


def test_pixels_outside_the_image_do_not_count():
    assert truth_scores([Box(0, 0, 20, 20)], [guess((-20, -20, 20, 20))], SIZE)[0].iou == 1
    assert truth_scores([LEFT], [guess((120, 120, 140, 140))], SIZE)[0].iou == 0


def test_a_second_detection_of_one_truth_is_wrong():
    both = contest([LEFT], [guess(LEFT, 0.3), guess(LEFT, 0.9), guess(RIGHT, 0.1)])
    assert (both.tally(0.25), both.tally(0.95)) == ((2, 1), (0, 0))


def test_a_database_of_worked_examples():
    cases = [
        case([LEFT], [guess(LEFT, 0.9), guess(RIGHT, 0.6)]),  # 1, and a surplus box
        case([LEFT, RIGHT], [guess(LEFT, 0.8)], origin=Origin.PAGE),  # (1 + 0) / 2
        case([LEFT], [], origin=Origin.CORRECTED),  # a miss
        case([], [guess(LEFT, 0.7)]),  # no eye
        case([], [guess(LEFT, 1.0)], regions=()),  # not done, which is not background
    ]
    found = score_region("db", IRIS, cases, 0.25).to_json()
    assert (found["images"], found["empty_images"]) == (3, 1)
    assert [found[key] for key in ("iou", "precision", "recall", "f_score", "accuracy")] == [0.5] * 5
    assert [found[f"detection_{key}"] for key in ("precision", "recall", "f_score")] == [0.5] * 3
    assert found["ap50"] == pytest.approx(51 / 101)  # precision is 1 at recalls 0, 0.01, ... 0.5
    assert found["by_origin"] == {
        "drawn": {"boxes": 1, "iou": 1},
        "corrected": {"boxes": 1, "iou": 0},
        "accepted": {"boxes": 2, "iou": 0.5},
    }


def test_no_prediction_at_all_scores_zero():
    found = score_region("db", IRIS, [case([LEFT], [])], 0).to_json()
    assert (found["iou"], found["detection_f_score"], found["ap50"], found["ap50_95"]) == (0, 0, 0, 0)


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_is_that_of_pycocotools(seed):
    random, cases = np.random.default_rng(seed), []
    for _ in range(60):
        truths = [(x, y, x + 25, y + 20) for x, y in random.integers(0, 70, (random.integers(4), 2)).tolist()]
        near = [np.add(box, random.normal(0, 2, 4)) for box in truths for _ in range(random.integers(3))]
        stray = [np.add((5, 5, 30, 30), random.uniform(-10, 70)) for _ in range(random.integers(2))]
        cases.append(case(truths, [guess(box.tolist(), round(random.random(), 1)) for box in near + stray]))
    cases.append(case([LEFT], [guess(RIGHT, 0.5)] * 110 + [guess(LEFT, 0.4)]))  # past COCO's 100 an image

    def rows(marks_of):
        return [
            {"image_id": number, "category_id": 1, "bbox": [*m.box[:2], m.box.width, m.box.height]}
            | {"area": m.box.area, "iscrowd": 0, "score": m.score}
            for number, each in enumerate(cases, 1)
            for m in marks_of(each)
        ]

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number + 1} for number in range(len(cases))],
        "categories": [{"id": 1}],
        "annotations": [row | {"id": n} for n, row in enumerate(rows(lambda each: each.entry.marks), 1)],
    }
    truth.createIndex()
    reference = COCOeval(truth, truth.loadRes(rows(lambda each: each.predictions)), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert score_region("db", IRIS, cases, 0).ap == pytest.approx(reference.stats[1::-1], abs=1e-9)


def test_the_interval_resamples_subjects_not_images():
    values = [0.6] * 50 + [0.9] * 50
    assert subject_interval(values, ["a"] * 50 + ["b"] * 50) == pytest.approx((0.6, 0.9))
    # Independent images: 0.75 ± 1.96 × 0.15 / √100
    assert subject_interval(values, list(map(str, range(100)))) == pytest.approx((0.7206, 0.7794), abs=0.004)
    assert subject_interval(values, ["a"] * 100) is None


def test_pooling_many_subjects_keeps_the_interval():
    values = np.random.default_rng(0).normal(0.8, 0.1, 10_000)
    low, high = subject_interval(values, list(map(str, range(len(values)))))
    assert high - low == pytest.approx(2 * 1.96 * 0.1 / 100, rel=0.1)
