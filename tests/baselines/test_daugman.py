import csv
import io
import json
import shutil
from statistics import fmean

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset.boxes import Box, iou
from dataset.images import Picture
from prefill.daugman import Daugman
from prefill.detector import DAUGMAN, load_detector, model_file
from training.detectors.classical import model_bytes


def discs(*circles, size=(369, 277), ground=200):
    """Each is a centre, a radius and a grey."""
    image = np.full(size[::-1], ground, np.uint8)
    for centre, radius, grey in circles:
        cv2.circle(image, centre, radius, grey, -1, cv2.LINE_AA)
    return image


def iris_boxes(table):
    rows = (row for row in csv.DictReader(io.StringIO(table)) if row["class"] == "iris")
    return {row["image"]: Box(*(float(row[edge]) for edge in Box._fields)) for row in rows}


@given(st.integers(100, 260), st.integers(90, 180), st.integers(18, 85))
def test_finds_a_dark_disc_to_a_twentieth_of_its_radius(x, y, radius):
    circle = Daugman().locate(discs(((x, y), radius, 60)))
    assert circle[1:] == pytest.approx((x + 0.5, y + 0.5, radius + 0.5), abs=max(1, radius / 20))


def test_prefers_the_iris_to_a_pupil_with_a_stronger_edge():
    eye = discs(((180, 140), 70, 110), ((182, 141), 26, 10), ((175, 135), 3, 255), ground=160)
    assert Daugman().locate(eye).radius == pytest.approx(70, abs=3)
    assert Daugman(limbus=1).locate(eye).radius == pytest.approx(26, abs=2)


def test_one_strong_edge_is_no_circle():
    image = discs(((260, 140), 40, 150))
    image[:, :100] = 0
    assert Daugman().locate(image)[1:3] == pytest.approx((260, 140), abs=3)


def test_detects_rendered_eyes_with_no_run(ocubox, eyes):
    found = iris_boxes(ocubox("detect", eyes / "images", "--model", "daugman", "--style", "fine").stdout)
    truths = iris_boxes((eyes / "images" / "boxes.csv").read_text())
    assert fmean(iou(box, found[name]) if name in found else 0 for name, box in truths.items()) > 0.5


def test_boxes_are_coarse_by_default_and_in_the_pixels_of_a_large_image():
    picture = Picture(discs(((900, 500), 200, 60), size=(1600, 1200)), (3200, 2400))
    (fine,), (coarse,) = (load_detector(DAUGMAN, style).detect(picture).marks for style in ("fine", None))
    assert iou(fine.box, Box(1400, 600, 2200, 1400)) > 0.93
    assert coarse.box.width == pytest.approx(fine.box.width * 1.1, rel=0.01)


@pytest.mark.parametrize("size", [(1, 1), (640, 480), (3000, 2), (2, 3000)])
@pytest.mark.parametrize("grey", [0, 255])
def test_a_blank_image_of_any_shape_has_no_eye(size, grey):
    prediction = load_detector(DAUGMAN).detect(Picture(discs(size=size, ground=grey), size))
    assert prediction.marks == ()
    assert prediction.confidence <= 0.5


def test_the_bundled_file_holds_the_default_settings():
    assert model_file(DAUGMAN).read_bytes() == model_bytes(Daugman())


def test_a_run_fits_the_operator_to_the_labels(ocubox, project, train):
    run = train("daugman")
    (result,) = json.loads(ocubox("evaluate", project, "--run", run.name, "--json").stdout)
    assert result["region"] == "iris"
    assert result["iou"] > 0.5
    assert not load_detector(run.folder).styled
    assert run.history()[0].iou.keys() == {"iris"}


def test_it_cannot_learn_the_periocular_region(ocubox, project):
    refusal = ocubox("train", project, "--model", "daugman", "--regions", "periocular", fails=True)
    assert "only the iris" in refusal.output


def test_a_project_that_prefills_with_it_can_move(ocubox, eyes, tmp_path):
    ocubox("add", tmp_path / "first", eyes / "images")
    assert "boxes proposed" in ocubox("prefill", tmp_path / "first", "--model", "daugman").stdout
    shutil.move(tmp_path / "first", tmp_path / "second")
    assert (tmp_path / "second" / "models" / "daugman.onnx").is_file()
    assert "already" in ocubox("prefill", tmp_path / "second").stdout


def test_a_file_with_impossible_settings_is_refused(ocubox, eyes, tmp_path):
    (tmp_path / "bad.onnx").write_bytes(model_bytes(Daugman(radii=(0.0, 0.4))))
    refusal = ocubox("detect", eyes / "images", "--model", tmp_path / "bad.onnx", fails=True)
    assert "not a valid daugman model" in refusal.output
