"""The check of a vague iris, with a network that takes bright pixels for iris."""

import cv2
import numpy as np
import pytest

from dataset.boxes import Box, iou
from dataset.images import Picture
from prefill.detector import detector_for
from prefill.double_check import INPUT
from prefill.network import Network
from prefill.spec import Kind, Layer, ModelSpec, Resize

SPEC = ModelSpec("any", Kind.MASKS, (Layer.VISIBLE_IRIS, Layer.WHOLE_IRIS), (256, 192), Resize.AREA, 1, True)
IRIS = Box(10, 60, 70, 110)  # near the border, so that its window is not centred on it


def detect(blur, first_shift=0, check_sees=True, iris=IRIS):
    pixels = np.zeros((192, 256), np.uint8)
    pixels[iris.y1 : iris.y2, iris.x1 : iris.x2] = 255
    sizes = []

    def infer(batch):
        sizes.append(batch.shape[:1:-1])
        checking = len(sizes) > 1
        seen = batch[0, 0] * check_sees if checking else np.roll(batch[0, 0], first_shift, 1)
        logits = cv2.GaussianBlur(seen, (0, 0), blur / 2 if checking else blur) * 16 - 8
        return np.stack([logits, logits])[None]

    found = detector_for(Network(SPEC, "any", infer), "tight").detect(Picture(pixels, (256, 192)))
    return found.marks[0].box, found.confidence, sizes


def test_a_sure_iris_costs_one_pass():
    box, _, sizes = detect(blur=1)
    assert sizes == [SPEC.size]
    assert box == pytest.approx(IRIS, abs=0.1)


def test_so_does_a_vague_one_that_fills_the_frame():
    assert detect(blur=20, iris=Box(50, 40, 200, 160))[2] == [SPEC.size]


def test_a_vague_iris_is_checked_and_stays_in_place():
    box, _, sizes = detect(blur=7)
    assert len(sizes) == 2 and sizes[1][0] <= INPUT[0]
    assert box == pytest.approx(IRIS, abs=1)


def test_the_surer_look_has_more_say_and_disagreement_lowers_the_confidence():
    box, confidence, _ = detect(blur=7, first_shift=12)
    assert box.x1 < IRIS.x1 + 4 and iou(box, IRIS) > 0.85
    assert confidence < 0.9 * detect(blur=7)[1]


def test_an_iris_that_the_check_misses_is_kept_as_doubtful():
    box, confidence, _ = detect(blur=7, check_sees=False)
    assert iou(box, IRIS) > 0.9
    assert confidence < 0.5
