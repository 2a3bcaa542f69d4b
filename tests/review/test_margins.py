import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset import codec
from dataset.boxes import REGIONS, Box, Mark, Origin, Region, iou, snap
from dataset.proposals import Margin, margins_of, offered
from dataset.records import Entry, Image, Proposal
from dataset.revisions import State
from prefill.calibration import calibrate
from prefill.fill import use_model
from prefill.margins import fit_margins
from tests.review.helpers import IRIS, PERIOCULAR, FakeDetector, make_database, propose, use_fake_models
from tests.support import entry_of, eye, say

IMAGE = Image(1, 1, "a.png", 1000, 1000, "hash", *[None] * 6)
WIDER = (56, 40, 104, 80)


def example(proposed, label, origin=Origin.CORRECTED, tight=None):
    proposal = Proposal((Mark(Region.IRIS, Box(*proposed), tight=tight),), 0.9, "fake")
    return Entry(IMAGE, State.LABELLED, (Mark(Region.IRIS, Box(*label), origin),), REGIONS, proposal=proposal)


@given(st.tuples(*[st.floats(-0.2, 0.6)] * 4), st.integers(0, 99))
def test_a_few_corrections_give_back_the_teams_margins(edges, seed):
    random, team = np.random.default_rng(seed), Margin(*edges)
    corners = random.uniform(250, 400, (5, 2))
    marks = [Mark(Region.IRIS, Box(*corner, *(corner + random.uniform(150, 300, 2)))) for corner in corners]
    examples = [example(mark.box, snap(team.around(mark), IMAGE.size)) for mark in marks[:4]]
    fitted = fit_margins(examples, {}).get(Region.IRIS, Margin())
    assert iou(fitted.around(marks[4]), team.around(marks[4])) > 0.95


def test_two_corrections_are_too_few():
    assert fit_margins([example(IRIS, WIDER)] * 2, {}) == {}


def test_a_wild_proposal_has_little_say():
    examples = [*[example(IRIS, WIDER)] * 4, example((0, 0, 900, 60), WIDER)]
    assert fit_margins(examples, {})[Region.IRIS] == pytest.approx((0.1, 0, 0.1, 0, False), abs=0.01)


def test_rare_corrections_do_not_spoil_what_people_accept():
    examples = [*[example(IRIS, (50, 30, 110, 90))] * 5, *[example(IRIS, IRIS, Origin.PAGE)] * 100]
    assert fit_margins(examples, {}) == {}


def test_margins_start_from_the_visible_iris_where_that_fits_better():
    tights = [Box(64, top, 96, 76) for top in (44, 50, 56, 62)]
    margin = fit_margins([example(IRIS, tight, tight=tight) for tight in tights], {})[Region.IRIS]
    assert margin == pytest.approx((0, 0, 0, 0, True), abs=0.01)
    assert margin.around(Mark(Region.IRIS, IRIS)) == IRIS, "a mark with no tight box stays as it is"


def test_the_tight_box_is_stored_with_a_proposal():
    marks = (Mark(Region.IRIS, IRIS, None, "m", 0.5, Box(1, 2, 3, 4.5)), Mark(Region.PERIOCULAR, PERIOCULAR))
    assert codec.unpack_marks(codec.pack_marks(marks)) == marks


@pytest.fixture
def taught(store, tmp_path, monkeypatch):
    use_fake_models(monkeypatch)
    database, images = make_database(store, tmp_path / "eyes", 6)
    propose(store, images)
    for image in images[:3]:
        say(store, image, eye(WIDER, (20, 36, 140, 84), Origin.CORRECTED))
    return calibrate(store, database), images


def test_both_regions_take_on_margins_and_exports_have_them(store, taught, ocubox, tmp_path):
    database, images = taught
    assert [mark.box for mark in offered(entry_of(store, images[5]), database)] == [WIDER, (20, 36, 140, 84)]
    ocubox("export", store.folder, tmp_path / "out", "--format", "csv", "--proposals")
    assert "005.png,iris,56,40,104,80" in (tmp_path / "out/boxes.csv").read_text("utf-8")


def test_margins_belong_to_one_model_and_are_refitted_for_the_next(store, taught, monkeypatch, ocubox):
    database, images = taught
    propose(store, images[5:], model="other")
    assert offered(entry_of(store, images[5]), database)[0].box == IRIS
    monkeypatch.setattr("prefill.fill.load_detector", FakeDetector)
    (store.folder / "other").mkdir()
    (store.folder / "other" / "model.onnx").touch()
    use_model(store, database, store.folder / "other")
    ocubox("prefill", store.folder)
    database = use_model(store, database)
    assert margins_of(database, "other")
    assert offered(entry_of(store, images[5]), database)[0].box == WIDER


def test_blind_labels_teach_no_margins(store, tmp_path, monkeypatch):
    use_fake_models(monkeypatch)
    database, images = make_database(store, tmp_path / "eyes", 4)
    for image in images:
        say(store, image, eye(WIDER, PERIOCULAR), blind=True)
        say(store, image, eye(WIDER, (21, 20, 140, 100)))  # mended in an audit
    assert margins_of(calibrate(store, database), "fake") == {}
