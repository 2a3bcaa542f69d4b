"""ONNX files as other projects export them, with no metadata. Each calls whatever is dark the iris."""

import warnings

import cv2
import numpy as np
import pytest
import torch

from dataset.boxes import Box, iou
from dataset.images import encode_image
from prefill.detector import load_detector

IRIS = Box(200, 120, 360, 240)


def logits(images):
    return (0.5 - images.mean(1, keepdim=True)) * 30


def two_classes(images):
    return torch.cat([-logits(images), logits(images)], 1)


def keras(segment):
    return lambda images: segment(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def export(path, segment, shape, free_axes=()):
    class Segmenter(torch.nn.Module):
        def forward(self, images):
            return segment(images)

    axes = {"x": {axis: f"axis{axis}" for axis in free_axes}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Segmenter(), torch.rand(shape), path, dynamo=False, input_names=["x"], dynamic_axes=axes
        )
    return path


@pytest.fixture
def image(tmp_path):
    pixels = np.full((480, 640), 220, np.uint8)
    cv2.ellipse(pixels, (280, 180), (80, 60), 0, 0, 360, 30, -1)
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "eye.png").write_bytes(encode_image(pixels))
    return tmp_path / "images" / "eye.png"


@pytest.mark.parametrize(
    ("segment", "shape", "free_axes"),
    [
        pytest.param(logits, (1, 3, 240, 320), (), id="logits"),
        pytest.param(lambda x: logits(x).sigmoid(), (1, 1, 256, 256), (0,), id="grey, sigmoid"),
        pytest.param(two_classes, (1, 3, 64, 64), (0, 2, 3), id="any size, two classes"),
        pytest.param(lambda x: two_classes(x).softmax(1), (1, 3, 240, 320), (), id="softmax"),
        pytest.param(lambda x: two_classes(x).log_softmax(1), (1, 3, 240, 320), (), id="log-softmax"),
        pytest.param(lambda x: logits(x)[..., ::2, ::2], (1, 3, 240, 320), (), id="half size"),
        pytest.param(lambda x: two_classes(x).argmax(1), (1, 3, 240, 320), (), id="argmax"),
        pytest.param(lambda x: (logits(x) > 0) * 255, (1, 1, 240, 320), (), id="0 and 255"),
        pytest.param(keras(lambda x: logits(x).sigmoid()), (1, 240, 320, 3), (0,), id="channels last"),
        pytest.param(
            keras(lambda x: two_classes(x).softmax(1)), (1, 64, 64, 1), (0, 1, 2), id="last, any size"
        ),
    ],
)
def test_a_segmenter_gives_the_box_around_its_mask(segment, shape, free_axes, image, tmp_path):
    model = export(tmp_path / "own.onnx", segment, shape, free_axes)
    (mark,) = load_detector(model, "tight").detect_file(image).marks
    assert iou(mark.box, IRIS) > 0.93


def test_it_serves_detect_and_prefill_in_any_style(ocubox, image, tmp_path):
    model = export(tmp_path / "own.onnx", logits, (1, 3, 240, 320))
    row = ocubox("detect", image, "--model", model, "--style", "fine").stdout.splitlines()[1].split(",")
    assert iou(Box(*map(int, row[2:6])), Box(200, 100, 360, 260)) > 0.93
    ocubox("add", tmp_path / "project", image.parent)
    assert "proposed on 1 image" in ocubox("prefill", tmp_path / "project", "--model", model).stdout


@pytest.mark.parametrize(
    "segment",
    [
        pytest.param(lambda x: logits(x).repeat(1, 4, 1, 1), id="four classes"),
        pytest.param(lambda x: (logits(x)[:, 0] > 0) + 1, id="numbered classes"),
        pytest.param(lambda x: x.mean((2, 3)), id="a classifier"),
    ],
)
def test_a_model_whose_iris_is_in_doubt_is_refused(segment, ocubox, image, tmp_path):
    model = export(tmp_path / "own.onnx", segment, (1, 3, 64, 64))
    assert "docs/models.md" in ocubox("detect", image, "--model", model, fails=True).output
