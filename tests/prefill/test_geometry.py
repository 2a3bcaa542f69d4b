"""Placements, blobs and box styles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset.boxes import Box, enclose
from dataset.images import Picture
from prefill.blobs import find_blobs
from prefill.preprocess import Placement, prepare
from prefill.spec import STRIDE, Kind, Layer, ModelSpec, Resize
from prefill.styles import Style, clip, iris_box

SAME = Placement(1, 1)
sides = st.integers(1, 5000)


def ellipse(box, slope=3.0):
    """Logits on 48 × 64 cells that pass zero on the ellipse inside a box."""
    y, x = np.mgrid[:48, :64] + 0.5
    radius = np.hypot((x - box.centre[0]) / box.width, (y - box.centre[1]) / box.height) * 2
    return ((1 - radius) * min(box.width, box.height) / 2 * slope).astype(np.float32)


@st.composite
def boxes(draw):
    x, y = draw(st.floats(2, 20)), draw(st.floats(2, 14))
    return Box(x, y, x + draw(st.floats(12, 40)), y + draw(st.floats(12, 30)))


@given(boxes())
def test_edges_are_found_between_cells(box):
    (blob,) = find_blobs(ellipse(box), SAME, 0.25)
    assert blob.box == pytest.approx(box, abs=0.1)
    outline = blob.outline()
    assert (*outline.min(0), *outline.max(0)) == pytest.approx(box, abs=0.4)


def test_a_soft_edge_scores_lower_than_a_sharp_one():
    soft, sharp = (find_blobs(ellipse(Box(10, 10, 40, 40), slope), SAME, 0.25)[0] for slope in (0.5, 5))
    assert soft.score < 0.6 < 0.9 < sharp.score


def test_specks_are_dropped_and_a_second_blob_is_not():
    parts = Box(2, 10, 22, 30), Box(40, 10, 56, 26), Box(30, 40, 33, 43)
    blobs = find_blobs(np.max([ellipse(box) for box in parts], 0), SAME, 0.25)
    assert [blob.box for blob in blobs] == [pytest.approx(box, abs=0.1) for box in parts[:2]]


@pytest.mark.parametrize("value", [-9, np.nan])
def test_a_layer_with_nothing_in_it_has_no_blobs(value):
    assert find_blobs(np.full((8, 8), value, np.float32), SAME, 0.25) == []


@given(sides, sides)
def test_the_input_follows_the_image_at_a_steady_cost(width, height):
    spec = ModelSpec("net", Kind.MASKS, (Layer.IRIS,), (256, 192), Resize.AREA)
    columns, rows = spec.input_size((width, height))
    assert columns % STRIDE == rows % STRIDE == 0
    assert 0.8 < columns * rows / (256 * 192) < 1.2
    assert (columns - rows) * (width - height) >= 0


@pytest.mark.parametrize("resize", Resize)
@pytest.mark.parametrize("window", [None, Box(150.5, 80.5, 330, 260)])
@pytest.mark.parametrize("reduced", [1, 2])
def test_a_placement_says_where_the_pixels_went(resize, window, reduced):
    pixels = np.zeros((300, 600), np.uint8)
    pixels[120:200, 200:300] = 255
    spec = ModelSpec("net", Kind.MASKS, (Layer.IRIS,), (256, 192), resize)
    prepared, placement = prepare(Picture(pixels[::reduced, ::reduced].copy(), (600, 300)), spec, window)
    rows, columns = np.nonzero(prepared[..., 0] > 127)
    white = Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert placement.to_grid(Box(200, 120, 300, 200)) == pytest.approx(white, abs=0.6)
    assert placement.to_grid(placement.to_image(white)) == pytest.approx(white)


def test_the_three_styles():
    visible, whole = Box(100, 120, 200, 190), Box(100, 105, 200, 195)
    assert {style: iris_box(style, visible, whole, (640, 480)) for style in Style} == {
        Style.TIGHT: visible,
        Style.FINE: Box(100, 100, 200, 200),
        Style.COARSE: Box(95, 100.5, 205, 199.5),
    }


@given(boxes(), boxes(), st.sampled_from(Style))
def test_every_style_holds_the_visible_iris_and_stays_in_the_image(first, second, style):
    size = (40, 30)
    visible, whole = clip(first, size), clip(enclose(first, second), size)
    box = iris_box(style, visible, whole, size)
    assert enclose(box, visible) == pytest.approx(box)
    assert clip(box, size) == box
