from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from dataset.boxes import Box, Mark, Region, agreement, group_eyes, iou, match, snap
from dataset.intervals import wilson

edges = st.floats(-50, 150)
boxes = st.builds(
    lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(0, 60)] * 2, *[st.integers(1, 40)] * 2
)


@given(edges, edges, edges, edges)
def test_a_snapped_box_is_whole_ordered_and_inside_the_image(ax, ay, bx, by):
    box = snap((ax, ay, bx, by), (100, 80))
    assert box == snap((bx, by, ax, ay), (100, 80))
    if box:
        assert 0 <= box.x1 < box.x2 <= 100 and 0 <= box.y1 < box.y2 <= 80
        assert all(isinstance(edge, int) for edge in box)
        assert snap(box, (100, 80)) == box


def test_a_click_or_a_box_outside_the_image_is_no_box():
    assert snap((10, 10, 10.2, 10.2), (100, 80)) is None
    assert snap((120, 10, 140, 30), (100, 80)) is None


@given(boxes, boxes)
def test_iou_is_the_share_of_pixels_in_common(a, b):
    first, second = ({(x, y) for x in range(c.x1, c.x2) for y in range(c.y1, c.y2)} for c in (a, b))
    assert iou(a, b) == iou(b, a) == approx(len(first & second) / len(first | second))


@given(st.lists(boxes, max_size=4), st.lists(boxes, max_size=4))
def test_matching_uses_no_box_twice(first, second):
    pairs = match(first, second)
    assert len({i for i, _, _ in pairs}) == len({j for _, j, _ in pairs}) == len(pairs)
    assert 0 <= agreement(first, second) <= agreement(first, first) == 1


def test_each_iris_goes_with_the_periocular_box_around_it():
    left = Mark(Region.IRIS, Box(10, 10, 20, 20)), Mark(Region.PERIOCULAR, Box(0, 0, 40, 30))
    right = Mark(Region.IRIS, Box(70, 10, 80, 20)), Mark(Region.PERIOCULAR, Box(55, 0, 95, 30))
    assert group_eyes([right[0], left[1], left[0], right[1]]) == [left, right]


def test_wilson_interval_agrees_with_scipy():
    from scipy.stats import binomtest

    for count, total in [(0, 10), (3, 40), (20, 20)]:
        assert wilson(count, total) == approx(
            tuple(binomtest(count, total).proportion_ci(method="wilson")), abs=1e-6
        )
