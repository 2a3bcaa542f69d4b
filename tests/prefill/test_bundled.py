"""The bundled weights, on the demo's images and on changed copies of them."""

import csv
import io
import subprocess
import sys
from collections import defaultdict
from statistics import fmean

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

import resources
from dataset.boxes import REGIONS, Box, Mark, Region, agreement, boxes_of, enclose, group_eyes, iou
from dataset.images import Picture, encode_image, load_image
from prefill.detector import load_detector

DEMO = resources.FOLDER / "demo"
ONE_EYE, TWO_EYES, CLOSED = "eye-0002.jpg", "eye-0009.jpg", "eye-0015.jpg"


def read(text):
    marks = defaultdict(list)
    for row in csv.DictReader(io.StringIO(text)):
        marks[row["image"]] += (
            [Mark(row["class"], Box(*(int(row[e]) for e in Box._fields)))] if row["class"] else []
        )
    return marks


TRUTH = read((DEMO / "boxes.csv").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def detector():
    return load_detector()


def irises(detector, pixels):
    return boxes_of(detector.detect(Picture(pixels, pixels.shape[1::-1])).marks, Region.IRIS)


def test_the_weights_fit_in_8_mb():
    assert sum(file.stat().st_size for file in resources.FOLDER.glob("*.onnx")) <= 8_000_000


def test_detect_finds_the_demo_eyes(ocubox):
    found = read(ocubox("detect", DEMO).stdout)
    assert list(found) == list(TRUTH)
    for region, least in zip(REGIONS, (0.85, 0.8), strict=True):
        assert fmean(agreement(boxes_of(found[n], region), boxes_of(TRUTH[n], region)) for n in TRUTH) > least


def test_two_eyes_give_two_pairs(detector):
    found = detector.detect_file(DEMO / TWO_EYES, outlines=True)
    eyes = group_eyes(found.marks)
    assert len(eyes) == len(found.outlines) == 2
    assert all(enclose(eye.iris.box, eye.periocular.box) == eye.periocular.box for eye in eyes)


def test_a_closed_eye_has_no_iris_and_is_doubtful(detector):
    found = detector.detect_file(DEMO / CLOSED)
    assert [mark.region for mark in found.marks] == [Region.PERIOCULAR]
    assert found.confidence <= 0.5


@pytest.mark.parametrize("shape", [(480, 640), (480, 640, 3), (1, 1), (2, 3000)])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (255, 256), (20, 40), (0, 256)])
def test_no_eye_no_box(detector, shape, low, high):
    pixels = np.random.default_rng(0).integers(low, high, shape, np.uint8)
    assert detector.detect(Picture(pixels, shape[1::-1])).marks == ()


def test_the_styles_nest(ocubox):
    tight, fine, coarse = (
        next(iter(read(ocubox("detect", DEMO / ONE_EYE, "--style", style).stdout).values()))[0].box
        for style in ("tight", "fine", "coarse")
    )
    assert abs(fine.width - fine.height) <= 1
    assert enclose(tight, fine) == fine and enclose(tight, coarse) == coarse
    assert coarse.width == pytest.approx(tight.width * 1.1, rel=0.04)


def test_a_small_eye_in_a_sideways_phone_photo(detector, tmp_path):
    pixels = cv2.copyMakeBorder(load_image(DEMO / TWO_EYES).pixels, 500, 620, 260, 300, cv2.BORDER_REPLICATE)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(pixels[..., ::-1])).save(tmp_path / "phone.jpg", exif=exif)
    found = detector.detect_file(tmp_path / "phone.jpg")
    moved = [Box(*np.add(box, (260, 500) * 2)) for box in boxes_of(TRUTH[TWO_EYES], Region.IRIS)]
    assert found.size == (1200, 1600)
    assert agreement(boxes_of(found.marks, Region.IRIS), moved) > 0.8


def test_darkness_and_depth_change_little(detector, tmp_path):
    pixels = load_image(DEMO / ONE_EYE).pixels
    (usual,), (dark,) = irises(detector, pixels), irises(detector, pixels // 6)
    (tmp_path / "deep.png").write_bytes(encode_image(pixels.astype(np.uint16) * 16))
    assert iou(usual, dark) > 0.93
    assert iou(usual, detector.detect_file(tmp_path / "deep.png").marks[0].box) > 0.98


def test_confidence_falls_with_the_focus(detector):
    picture = load_image(DEMO / ONE_EYE)
    blurred = picture._replace(pixels=cv2.GaussianBlur(picture.pixels, (0, 0), 16))
    assert detector.detect(blurred).confidence < detector.detect(picture).confidence - 0.1


def test_detect_goes_on_past_bad_files_and_tells_names_apart(ocubox, tmp_path):
    for folder in ("a", "눈 b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.JPG").write_bytes((DEMO / ONE_EYE).read_bytes())
    (tmp_path / "a/empty.png").touch()
    (tmp_path / "a/black.png").write_bytes(encode_image(np.zeros((9, 9), np.uint8)))
    result = ocubox("detect", tmp_path / "a")
    assert {name: len(marks) for name, marks in read(result.stdout).items()} == {"1.JPG": 2, "black.png": 0}
    assert "empty.png: the file is empty" in result.stderr
    assert len(read(ocubox("detect", tmp_path / "a", tmp_path / "눈 b").stdout)) == 3
    assert "No image could be read" in ocubox("detect", tmp_path / "a/empty.png", fails=True).stderr
    assert "no file or folder" in ocubox("detect", tmp_path / "c", fails=True).stderr


def test_detecting_loads_neither_torch_nor_qt():
    script = (
        "import sys; from ocubox.cli import cli; cli(['detect', sys.argv[1]], standalone_mode=False);"
        "assert not {'torch', 'PySide6'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, DEMO / ONE_EYE], cwd=resources.FOLDER.parent, check=True)
