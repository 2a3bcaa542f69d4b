"""Every model trains for real, and its ONNX file is scored on images that it has not seen."""

import csv
import io
from pathlib import Path
from statistics import fmean

import pytest

from dataset.boxes import REGIONS, Box, Mark, Region, boxes_of
from prefill.detector import load_detector
from training.metrics import WEAKEST_GUESS, image_iou
from training.run import Status
from training.worker import work


def iou_of(model, samples, region):
    detector = load_detector(model, min_score=WEAKEST_GUESS)
    scores = []
    for sample in samples:
        found = [mark for mark in detector.detect_file(Path(sample.path)).marks if mark.region == region]
        scores.append(image_iou(boxes_of(sample.marks, region), found, sample.size))
    return fmean(scores)


def split(samples, name):
    return [sample for sample in samples if sample.split == name]


def finish(run):
    assert work(run.folder).status == Status.FINISHED, run.log_path.read_text()
    return run


def restyled(sample):
    """A convention that the bundled model does not know: a wide, flat iris box."""
    x1, y1, x2, y2 = iris = boxes_of(sample.marks, Region.IRIS)[0]
    box = Box(x1 - iris.width * 0.2, y1 + iris.height * 0.2, x2 + iris.width * 0.2, y2 - iris.height * 0.2)
    return sample._replace(marks=(Mark(Region.IRIS, box),), regions=(Region.IRIS,))


@pytest.mark.parametrize(("model", "epochs"), [("yolov2", 20), ("fast-yolo", 20), ("faster-rcnn", 14)])
def test_a_network_learns_from_scratch(new_run, eyes, model, epochs):
    run = finish(new_run(model, epochs=epochs))
    history = run.history()
    assert history[-1].loss < 0.85 * history[0].loss
    assert max(point.mean_iou for point in history) > history[0].mean_iou + 0.15
    assert iou_of(run.folder, split(eyes, "test"), Region.IRIS) > 0.25
    assert iou_of(run.folder, split(eyes, "test"), Region.PERIOCULAR) > 0.6
    best = max(point.mean_iou for point in history)
    exported = fmean(iou_of(run.folder, split(eyes, "val"), region) for region in REGIONS)
    assert exported == pytest.approx(best, abs=0.01)
    assert not run.checkpoint_path.exists()


def test_ocunet_takes_on_a_box_style_and_serves_detect(new_run, eyes, ocubox):
    samples = [restyled(sample) for sample in eyes]
    run = finish(new_run(samples=samples, epochs=20, size=128))
    test = split(samples, "test")
    assert iou_of(None, test, Region.IRIS) < 0.6
    assert iou_of(run.folder, test, Region.IRIS) > 0.72
    rows = csv.DictReader(io.StringIO(ocubox("detect", test[0].path, "--model", run.folder).stdout))
    assert [row["class"] for row in rows] == ["iris"]  # nobody labelled the other region
    recorded = run.environment()
    assert recorded["regions"] == ["iris"]
    assert recorded["recipe"]["steps"] == 120
    assert "torch" in recorded["versions"]


def test_the_quick_recipe_needs_no_validation_images(new_run, eyes):
    samples = [restyled(sample) for sample in eyes]
    run = finish(new_run(samples=samples[:20], quick=True, epochs=40, size=128))
    assert all(point.iou == {} for point in run.history())
    assert iou_of(run.folder, split(samples, "test"), Region.IRIS) > 0.7


def test_a_region_that_a_database_does_not_label_is_still_found_in_it(new_run, eyes):
    """Were those images background for it, five in six would teach that there is no periocular region."""
    samples = [
        sample._replace(regions=(Region.IRIS,), marks=sample.marks[:1]) if index % 6 else sample
        for index, sample in enumerate(eyes)
    ]
    run = finish(new_run(samples=samples, epochs=12, size=128))
    detector = load_detector(run.folder)
    found = [{mark.region for mark in detector.detect_file(Path(s.path)).marks} for s in samples[1:6]]
    assert found == [set(REGIONS)] * 5
