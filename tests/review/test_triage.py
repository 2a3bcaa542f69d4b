import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.review.framing import cells, focus, holds, view
from dataset.boxes import Box, Mark, Region, overlap
from dataset.entries import Selection
from dataset.recent import latest_labels, revised_since
from dataset.records import Database, Entry, Image
from dataset.revisions import State, Verdict
from prefill.calibration import calibrate
from prefill.learnt import set_blind_share
from prefill.triage import STARTERS, is_blind, sort_ahead
from tests.review.helpers import make_database, propose, proposed, use_fake_models
from tests.support import eye, say

TO_DO = Selection(to_do=True)


def ids(found):
    return [entry.image.id for entry in found]


def test_about_one_in_fifty_is_blind_and_a_larger_share_keeps_them():
    database = Database(1, "eyes", None, ())
    found = [
        Entry(Image(1, 1, "", 1, 1, f"{n:032x}", *[None] * 6), State.TODO, (), ()) for n in range(20_000)
    ]
    blind = [entry for entry in found if is_blind(entry, database)]
    assert len(blind) == pytest.approx(400, abs=60)
    assert all(is_blind(entry, database._replace(learning={"blind": 0.1})) for entry in blind)
    assert not is_blind(blind[0]._replace(state=State.LABELLED), database)


def test_a_new_database_starts_with_a_few_images_one_by_one(store, tmp_path):
    _, images = make_database(store, tmp_path / "eyes", 20)
    propose(store, images)
    first = sort_ahead(store, TO_DO).annotate
    assert len(first) == STARTERS
    for entry in first[:3]:
        say(store, entry.image, eye())
    assert ids(sort_ahead(store, TO_DO).annotate) == ids(first[3:])


def test_unfinished_then_doubtful_then_blind_and_the_rest_fill_pages(store, tmp_path):
    database, images = make_database(store, tmp_path / "eyes", STARTERS + 6)
    for image in images[6:]:
        say(store, image, eye())
    propose(store, images)
    propose(store, images[1:2], confidence=0.4)
    propose(store, images[2:3], confidence=0.1)
    propose(store, images[3:4], proposed(periocular=None))
    say(store, images[4], eye(), Verdict.DRAFT)
    annotate, review = sort_ahead(store, TO_DO)
    assert ids(annotate) == [images[index].id for index in (4, 2, 1, 3)]
    assert ids(review) == [images[0].id, images[5].id]
    set_blind_share(store, database, 1)
    assert sort_ahead(store, TO_DO).review == []


def test_doubt_is_measured_against_the_models_usual_confidence(store, tmp_path, monkeypatch):
    use_fake_models(monkeypatch)
    database, images = make_database(store, tmp_path / "eyes", 60)
    for image in images[-STARTERS:]:
        say(store, image, eye(), blind=True)
    propose(store, images, confidence=0.95)
    propose(store, images[:1], confidence=0.75)
    assert sort_ahead(store, TO_DO).annotate == []
    calibrate(store, database)
    assert ids(sort_ahead(store, TO_DO).annotate) == [images[0].id]


@given(st.integers(1, 24), st.integers(480, 3000), st.integers(320, 2000))
def test_every_cell_is_inside_the_window_and_none_overlap(count, width, height):
    found = cells(count, (width, height))
    assert len(found) == count
    assert all(holds(Box(0, 0, width, height), cell) for cell in found)
    assert not any(overlap(a, b) for index, a in enumerate(found) for b in found[:index])


@given(*[st.integers(0, 300)] * 2, *[st.integers(1, 180)] * 2, *[st.integers(60, 400)] * 2)
def test_a_tile_shows_all_of_a_box_undistorted(x, y, width, height, across, down):
    box, image, cell = Box(x, y, x + width, y + height), Box(0, 0, 640, 480), Box(0, 0, across, down)
    part, target = view(focus([Mark(Region.IRIS, box)], (640, 480)), image, cell)
    assert overlap(part, box) == pytest.approx(box.area)
    assert overlap(part, image) == pytest.approx(part.area)
    assert overlap(target, cell) == pytest.approx(target.area)
    assert part.width / part.height == pytest.approx(target.width / target.height)


def test_the_latest_labels_are_found_on_any_store(any_store, tmp_path):
    database, images = make_database(any_store, tmp_path / "eyes", 4)
    position = revised_since(any_store, None)[1]
    for index in (2, 0, 3, 2):
        say(any_store, images[index], eye(), blind=index == 3)
    assert [entry.image.id for entry in latest_labels(any_store, Selection(), 9, False)] == [
        images[2].id,
        images[0].id,
    ]
    assert ids(latest_labels(any_store, Selection(), 9, blind=True)) == [images[3].id]
    revised, position = revised_since(any_store, position)
    assert (revised, revised_since(any_store, position)[0]) == ({database.id}, set())
