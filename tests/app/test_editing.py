"""Editing state, with no window."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.editing.drag import Drag
from annotator.editing.pace import Pace
from annotator.editing.queue import Queue
from annotator.editing.sheet import Sheet
from annotator.editing.undo import UndoStack
from annotator.editing.viewport import Viewport
from annotator.painting import lift_contrast
from dataset.boxes import REGIONS, Box, snap
from dataset.records import Database, Entry, Image, Proposal
from dataset.revisions import State
from tests.support import eye

SIZE = 64, 48
DATABASE = Database(1, "eyes", None, REGIONS)
PROPOSAL = Proposal(tuple(mark._replace(origin=None, model="net") for mark in eye()), 0.9, "net")
points = st.tuples(st.floats(-10, 74), st.floats(-10, 58))


def new_sheet(record=lambda *step: None, proposal=PROPOSAL):
    image = Image(1, 1, "a.png", *SIZE, "hash", *[None] * 6)
    return Sheet(Entry(image, State.TODO, (), (), proposal=proposal), DATABASE, [], "first", record)


@given(st.lists(st.tuples(points, points, st.booleans(), st.booleans()), max_size=6))
def test_any_drags_leave_what_was_previewed_in_valid_boxes_and_can_be_undone(drags):
    stack = UndoStack()
    sheet = new_sheet(lambda title, revisions, merge: stack.push(title, revisions, "", merge))
    for start, end, add, move in drags:
        drag = Drag(sheet, start, 1, add, move)
        drag.to(end)
        previewed = [mark[:2] for mark in drag.marks]
        drag.finish()
        assert [mark[:2] for mark in sheet.marks] == previewed
        assert all(snap(box, SIZE) == box for box in sheet.boxes)
    assert sheet.standing.state == State.TODO
    while stack.done:
        sheet.learn(stack.undo("first").revisions)
    assert sheet.marks == PROPOSAL.marks


@pytest.mark.parametrize("order", [1, -1])
def test_a_team_that_draws_the_eye_opening_gets_both_regions_right(order):
    sheet, iris, opening = new_sheet(), Box(26, 20, 38, 30), Box(18, 19, 46, 31)
    for box in (iris, opening)[::order]:
        sheet.draw(box)
    assert dict(mark[:2] for mark in sheet.marks) == {"iris": iris, "periocular": opening}


def test_a_late_proposal_shows_only_on_an_untouched_image():
    untouched, held, drawn = (new_sheet(proposal=None) for _ in range(3))
    Drag(held, (5, 5), 1)
    drawn.draw(Box(1, 1, 9, 9))
    for sheet in (untouched, held, drawn):
        sheet.offer(PROPOSAL, DATABASE)
    assert (untouched.marks, held.marks, drawn.boxes) == (PROPOSAL.marks, (), [(1, 1, 9, 9)])


@given(st.floats(1.5, 6), st.floats(0.3, 0.7), st.floats(0.3, 0.7))
def test_zooming_keeps_the_point_under_the_pointer(factor, across, down):
    fitted, pointer = Viewport((640, 480), (900, 700)), (900 * across, 700 * down)
    zoomed = fitted.zoomed(factor, pointer)
    assert zoomed.to_image(pointer) == pytest.approx(fitted.to_image(pointer), abs=1)
    assert zoomed.zoomed(0).origin == fitted.origin


@given(
    st.lists(st.tuples(st.sampled_from(["on", "back", "visit", "set_ahead", "prepend"]), st.integers(1, 12)))
)
def test_the_queue_never_repeats_an_image_or_reorders_those_met(moves):
    queue = Queue()
    for move, number in moves:
        met, current = queue.met, queue.current
        if move in ("on", "back"):
            queue.step(1 if move == "on" else -1)
        elif move == "visit":
            queue.visit(number)
            assert queue.current == number
        else:
            getattr(queue, move)(range(number, number + 4))
            assert current in (None, queue.current)
        assert len(set(queue.ids)) == len(queue.ids)
        assert [each for each in queue.met if each in met] == met


def test_a_break_does_not_slow_the_pace():
    pace = Pace()
    for second in (0, 2, 4, 3600, 3602):
        pace.note(second)
    assert pace.per_minute == 30


def test_the_lift_spreads_a_dark_frame_despite_a_glint():
    frame = np.tile(np.linspace(10, 40, 200).astype(np.uint8), (200, 1))
    frame[100:104, 100:104] = 255
    lifted = lift_contrast(frame)
    assert lifted[0, 0] < 10 and lifted[0, 100] > 110 and lifted[0, -1] > 245
