"""How blobs become eyes, with networks whose masks are given."""

import numpy as np
import pytest

from dataset.boxes import Box, Region, boxes_of, group_eyes
from dataset.images import Picture
from prefill.detector import detector_for
from prefill.network import Network
from prefill.spec import Kind, Layer, ModelSpec

SIZE = (160, 80)
LEFT, RIGHT = Box(30, 30, 50, 50), Box(110, 30, 130, 50)


def layer(*boxes, peak=9.0):
    y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
    depths = [np.min([x - b.x1, y - b.y1, b.x2 - x, b.y2 - y], 0) for b in boxes]
    return (np.max([*depths, x * 0 - 9], 0) * 3).clip(-9, peak).astype(np.float32)


def detect(layers, style=None, **spec_fields):
    spec = ModelSpec("given", Kind.MASKS, tuple(layers), SIZE, **spec_fields)
    network = Network(spec, "given", lambda batch: np.stack(list(layers.values()))[None])
    return detector_for(network, style).detect(Picture(np.zeros(SIZE[::-1], np.uint8), SIZE))


def test_periocular_regions_that_run_together_are_parted():
    found = detect({Layer.IRIS: layer(LEFT, RIGHT), Layer.PERIOCULAR: layer(Box(5, 10, 155, 70))})
    assert [(eye.iris.box, eye.periocular.box) for eye in group_eyes(found.marks)] == [
        (LEFT, Box(5, 10, 80, 70)),
        (RIGHT, Box(80, 10, 155, 70)),
    ]


def test_a_piece_beside_an_iris_is_no_second_eye():
    assert boxes_of(detect({Layer.IRIS: layer(LEFT, Box(54, 32, 66, 48))}).marks, Region.IRIS) == [LEFT]


def test_an_unsure_blob_counts_alone_but_not_beside_a_sure_one():
    unsure = layer(RIGHT, peak=1.6)
    assert len(detect({Layer.IRIS: unsure}).marks) == 1
    assert boxes_of(detect({Layer.IRIS: np.maximum(unsure, layer(LEFT))}).marks, Region.IRIS) == [LEFT]


def test_a_missing_region_lowers_the_confidence():
    both = detect({Layer.IRIS: layer(LEFT), Layer.PERIOCULAR: layer(Box(5, 10, 75, 70))})
    one = detect({Layer.IRIS: layer(LEFT), Layer.PERIOCULAR: layer()})
    assert one.confidence <= 0.5 < 0.8 < both.confidence


def test_the_periocular_box_holds_the_styled_iris_and_both_keep_their_tight_boxes():
    opening = Box(20, 30, 70, 50)
    layers = {
        Layer.VISIBLE_IRIS: layer(LEFT),
        Layer.WHOLE_IRIS: layer(Box(30, 20, 50, 50)),
        Layer.OPENING: layer(opening),
        Layer.PERIOCULAR: layer(Box(10, 25, 80, 60)),
    }
    iris, periocular = detect(layers).marks
    assert (iris.box, iris.tight) == (pytest.approx(Box(29, 18.5, 51, 51.5)), LEFT)
    assert (periocular.box, periocular.tight) == (pytest.approx(Box(10, 18.5, 80, 60)), opening)
