import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset import codec
from dataset.boxes import REGIONS, Origin, Region
from dataset.history import restoring
from dataset.records import Image
from dataset.revisions import State, Verdict, joined, resolve
from tests.support import eye

IMAGE = Image(1, 1, "a.png", 64, 48, "hash", None, None, None, None, None, None)
ELSEWHERE = eye(iris=(10, 10, 20, 20))


def then(history, verdict=Verdict.CONFIRMED, marks=(), regions=(), **more):
    return [*history, IMAGE.revise(history, "someone", verdict, marks, regions, **more)]


def standing(history):
    return resolve(history, REGIONS, IMAGE.hash)


@pytest.mark.parametrize(
    "verdict", [Verdict.DRAFT, Verdict.FLAG, Verdict.SECOND_OPINION, Verdict.OPINION_WANTED]
)
def test_drafts_flags_and_opinions_leave_the_label(verdict):
    assert standing(then(then([], marks=eye()), verdict, ELSEWHERE)).marks == eye()
    assert standing(then([], verdict, ELSEWHERE)).state == State.TODO


def test_unusable_withdraws_the_label_and_no_eye_sets_an_empty_one():
    labelled = then([], marks=eye())
    assert standing(then(labelled, Verdict.UNUSABLE))[:3] == (State.UNUSABLE, (), ())
    assert standing(then(labelled, Verdict.NO_EYE))[:3] == (State.NO_EYE, (), REGIONS)


def test_regions_are_labelled_one_by_one():
    iris = then([], marks=eye(periocular=None))
    assert standing(iris)[:3] == (State.PARTIAL, eye(periocular=None), (Region.IRIS,))
    assert standing(then(iris, marks=eye(iris=None)))[:2] == (State.LABELLED, eye())


@pytest.mark.parametrize("marks", [(), eye(), eye()[::-1], eye(iris=None)])
def test_a_lone_revision_reads_as_it_does_among_others(marks):
    alone = then([], marks=marks, regions=REGIONS)
    assert standing(alone) == standing(then(alone, Verdict.UNFLAG))


def test_an_undo_can_be_undone():
    history = then(then([], marks=eye()), marks=ELSEWHERE)
    undone = then(history, Verdict.UNDO, undoes=history[-1].id)
    assert standing(undone).marks == eye()
    assert standing(then(undone, Verdict.UNDO, undoes=undone[-1].id)).marks == ELSEWHERE


def test_parents_decide_what_is_later_and_clocks_do_not():
    first, second = then(then([], marks=eye()), marks=ELSEWHERE)
    assert standing([first, second._replace(time=0, id="0")]).marks == ELSEWHERE


def test_people_who_nearly_agree_are_no_conflict_and_the_drawn_box_counts():
    drawn, accepted = then([], marks=eye()), then([], marks=eye(iris=(24, 16, 41, 32), origin=Origin.PAGE))
    assert standing(drawn + accepted)[:2] == (State.LABELLED, eye())
    assert standing(drawn + then([], marks=ELSEWHERE)).state == State.CONFLICT
    assert standing(drawn + then([], Verdict.NO_EYE)).state == State.CONFLICT


def test_a_proposal_cannot_be_stored_as_a_label():
    with pytest.raises(ValueError, match="not a label"):
        then([], marks=eye(origin=None))


def test_restoring_appends_and_erases_nothing():
    history = then(then([], marks=eye()), Verdict.UNUSABLE)
    assert standing([*history, restoring(IMAGE, history, 1, "lead")]).marks == eye()


@given(st.sampled_from(Verdict), st.text(), st.sampled_from([(), eye(), eye(iris=None)]), st.booleans())
def test_a_revision_is_read_back_as_it_was_written(verdict, note, marks, blind):
    revision = then(then([]), verdict, marks, note=note, blind=blind)[-1]
    assert codec.unpack_revision(codec.pack_revision(revision)) == revision


@given(st.permutations(range(5)))
def test_revisions_read_the_same_in_whatever_order_they_were_heard_of(order):
    rivals = then([], marks=eye()) + then([], Verdict.NO_EYE)
    whole = then(then(rivals, marks=ELSEWHERE), Verdict.UNUSABLE)
    whole = then(whole, Verdict.UNDO, undoes=whole[-1].id)
    heard = []
    for index in order:
        heard = joined(heard, [whole[index]])
    assert standing(heard) == standing(whole) and standing(heard).marks == ELSEWHERE
