import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import hog

from dataset.boxes import Box, Region, iou
from dataset.images import Picture
from prefill import hog_svm
from prefill.detector import load_detector
from prefill.hog_svm import CELL, DEPTH, ORIENTATIONS, HogSvm, Window, describe, hog_blocks, ious
from tests.support import add_images, eye, say, write_image
from training.detectors.classical import save_method
from training.manifest import prepare_run
from training.run import Settings, Status
from training.worker import work

boxes = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(21, 40)] * 2)


def some_window():
    return Window(np.random.default_rng(0).normal(size=(7, 9, DEPTH)).astype(np.float32), 0.5, (0.2, 0.4))


def test_a_run_finds_both_regions_and_its_one_file_is_the_model(ocubox, eyes, project, train, tmp_path):
    run = train("hog-svm")
    results = json.loads(ocubox("evaluate", project, "--run", run.name, "--json").stdout)
    assert {result["region"]: result["iou"] > 0.65 for result in results} == {
        "iris": True,
        "periocular": True,
    }

    onnx.checker.check_model(run.model_path)
    (tmp_path / "copy.onnx").write_bytes(run.model_path.read_bytes())
    image = eyes / "images" / "eye-0001.jpg"
    tables = [
        ocubox("detect", image, "--model", model).stdout for model in (run.folder, tmp_path / "copy.onnx")
    ]
    assert tables[0] == tables[1]
    assert len(tables[0].splitlines()) == 3


def test_a_region_that_fills_the_image_is_learnt_too(store, tmp_path):
    """As the periocular region does in a close-up."""
    whole = Box(0, 0, 64, 48)
    images = add_images(store, tmp_path / "images", [f"{number}.png" for number in range(15)])
    for image in images.values():
        say(store, image, eye(periocular=whole))
    run = prepare_run(store, "run", Settings("hog-svm", (Region.PERIOCULAR,)))
    assert work(run.folder).status == Status.FINISHED
    (mark,) = load_detector(run.folder).detect_file(write_image(tmp_path / "new.png")).marks
    assert iou(mark.box, whole) > 0.85


def test_blocks_point_the_way_of_scikit_images_own(monkeypatch):
    monkeypatch.setattr(hog_svm, "_FLAT", 0)
    pixels = np.random.default_rng(0).random((5 * CELL, 7 * CELL), np.float32)
    ours = hog_blocks(pixels)
    theirs = hog(pixels, ORIENTATIONS, (CELL, CELL), (2, 2), "L2-Hys", feature_vector=False)
    assert ours / np.linalg.norm(ours, axis=-1, keepdims=True) == pytest.approx(
        theirs.reshape(4, 6, -1), abs=1e-3
    )


def test_a_score_is_the_svms_on_the_window_at_that_place():
    window, level = (
        some_window(),
        describe(np.random.default_rng(1).integers(0, 256, (90, 120), np.uint8), 10),
    )
    scores = window.scores(level)
    assert scores[3, 5] == pytest.approx((level.blocks[3:10, 5:14] * window.weights).sum() + 0.5, abs=1e-3)
    assert window.boxes(level).shape == (*scores.shape, 4)
    assert window.boxes(level)[3, 5].tolist() == [40, 20, 100, 60]


@given(st.lists(boxes, min_size=1, max_size=5), boxes)
def test_ious_of_many_agree_with_iou(many, one):
    assert ious(np.array(many), one).tolist() == pytest.approx([iou(Box(*box), Box(*one)) for box in many])


@pytest.mark.parametrize("size", [(1, 1), (64, 48), (3000, 2), (2, 3000)])
def test_boxes_stay_inside_an_image_of_any_shape(size, tmp_path):
    save_method(HogSvm({Region.IRIS: some_window()}), tmp_path / "model.onnx")
    picture = Picture(np.zeros(size[::-1], np.uint8), size)
    prediction = load_detector(tmp_path / "model.onnx", min_score=0).detect(picture)
    assert 0 <= prediction.confidence <= 1
    for x1, y1, x2, y2 in (mark.box for mark in prediction.marks):
        assert 0 <= x1 < x2 <= size[0] and 0 <= y1 < y2 <= size[1]


def test_the_classical_methods_are_fitted_without_torch():
    code = "import sys, training.detectors.hog_svm, training.detectors.daugman; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "False"
