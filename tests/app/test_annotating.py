"""The Annotate tab, driven with mouse and keys."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLabel

from annotator.annotate.history_dialog import HistoryDialog
from annotator.annotate.scope import ALL, DOUBTFUL_FIRST, FLAGGED
from annotator.canvas import Canvas
from annotator.prefiller import Prefiller
from annotator.review.sources import Labels
from dataset import entries, labels
from dataset.boxes import REGIONS, Origin
from dataset.databases import list_databases
from dataset.maintenance import remove_database
from dataset.project import open_project
from dataset.records import Proposal
from dataset.revisions import State, Verdict
from dataset.team.handouts import hand_out
from dataset.team.instructions import Instructions, write_instructions
from prefill.learnt import set_blind_share
from tests.app.driving import Volunteer, choose, click, drag, press
from tests.support import add_images, entry_of, eye, say

IRIS, AROUND = (24, 16, 40, 32), (8, 8, 56, 40)
BOTH = [("iris", IRIS), ("periocular", AROUND)]


def propose(store, *images, confidence=0.9, **boxes):
    marks = tuple(mark._replace(origin=None, model="net", score=0.9) for mark in eye(**boxes))
    entries.save_proposals(store, [(image.id, Proposal(marks, confidence, "net")) for image in images])


def label(store, image):
    return {str(mark.region): (tuple(mark.box), mark.origin) for mark in entry_of(store, image).marks}


@pytest.fixture
def proposed(app, store, images):
    propose(store, *images)
    app.reload()
    return app


def test_images_that_others_have_are_not_offered_as_skipped(qtbot, app, store, images, tmp_path):
    hand_out(store, tmp_path / "theirs", "second", list_databases(store))
    app.reload()
    qtbot.waitUntil(lambda: app.tab.ending.heading.text() == "The rest are with others")
    assert app.tab.ending.buttons[0].text() == "Look through all images"


def test_the_end_is_shown_when_the_last_images_are_taken_away(qtbot, app, store, tmp_path):
    say(store, add_images(store, tmp_path / "other", ["e.png"])["e.png"], eye())
    remove_database(store, list_databases(store)[0])
    app.tab.walk.sort()
    qtbot.waitUntil(
        lambda: app.tab.ending.isVisible() and app.tab.ending.heading.text() == "Nothing is left to do"
    )


def test_the_end_of_the_work_leads_to_the_conflicts(qtbot, app, store, images):
    rivals = {"second": eye(), "third": eye(iris=(2, 2, 12, 12))}
    labels.append(
        store,
        [images[0].revise([], name, Verdict.CONFIRMED, marks, REGIONS) for name, marks in rivals.items()],
    )
    app.reload()
    app.press("N", "N", "N")
    qtbot.waitUntil(lambda: app.tab.ending.heading.text() == "Only conflicts are left")
    click(app.tab.ending.buttons[0])
    app.wait()
    assert app.path == "a.png" and app.caption.startswith("Conflict")


@pytest.mark.parametrize("drags", [(IRIS, AROUND), (AROUND, IRIS), ((40, 32, 24, 16), (56, 8, 8, 40))])
def test_two_drags_and_enter_label_an_empty_image(app, store, images, drags):
    app.drag(*drags)
    assert entry_of(store, images[0]).drafted and not label(store, images[0])
    app.press("Return")
    assert label(store, images[0]) == {"iris": (IRIS, Origin.DRAWN), "periocular": (AROUND, Origin.DRAWN)}
    assert entry_of(store, images[0]).author == "first"
    assert app.path == "b.png"


def test_a_click_draws_nothing_and_a_drag_past_the_border_is_clipped(app, store, images):
    click(app.canvas, (20, 20))
    assert app.boxes == [] and not labels.history(store, images[0].id)
    app.drag((30, 30, 90, 70))
    assert [box for _, box in app.boxes] == [(30, 30, 64, 48)]


def test_enter_accepts_a_proposal_and_looking_does_not(proposed, store, images):
    proposed.press("D")
    assert entry_of(store, images[0]).state == State.TODO
    proposed.press("Return")
    assert label(store, images[1]) == {
        "iris": (IRIS, Origin.ACCEPTED),
        "periocular": (AROUND, Origin.ACCEPTED),
    }


@pytest.mark.parametrize(
    ("path", "iris"),
    [
        ((40, 24, 44, 25), (24, 16, 44, 32)),  # an edge of the inner box
        ((24, 16, 21, 13), (21, 13, 40, 32)),  # a corner
        ((28, 19, 45, 36), (28, 19, 45, 36)),  # afresh
        ((24, 16, 43, 35), (24, 16, 43, 35)),  # afresh, from its own corner
    ],
)
def test_one_drag_corrects_a_box(proposed, store, images, path, iris):
    proposed.drag(path)
    proposed.press("Return")
    assert label(store, images[0]) == {
        "iris": (iris, Origin.CORRECTED),
        "periocular": (AROUND, Origin.ACCEPTED),
    }


def test_a_shared_edge_is_the_inner_box_from_inside_and_the_outer_from_outside(app, store, images):
    propose(store, images[0], iris=(8, 16, 24, 32))
    app.reload()
    app.drag((8.3, 24, 11.3, 24))
    assert app.boxes == [("iris", (11, 16, 24, 32)), ("periocular", AROUND)]
    app.press("Ctrl+Z")
    app.drag((7.7, 24, 4.7, 24))
    assert app.boxes == [("iris", (8, 16, 24, 32)), ("periocular", (5, 8, 56, 40))]


def test_control_moves_a_box_and_shift_adds_a_second_eye(app):
    app.drag((2, 10, 28, 30), (10, 14, 20, 24))
    app.drag((15, 19, 17, 20), modifier=Qt.KeyboardModifier.ControlModifier)
    app.drag((34, 10, 60, 30), (42, 14, 52, 24), modifier=Qt.KeyboardModifier.ShiftModifier)
    assert app.boxes == [
        ("iris", (12, 15, 22, 25)),
        ("iris", (42, 14, 52, 24)),
        ("periocular", (2, 10, 28, 30)),
        ("periocular", (34, 10, 60, 30)),
    ]


def test_arrows_nudge_a_selected_box_and_otherwise_turn(proposed):
    click(proposed.canvas, (32, 24))
    proposed.press("Right", "Right", "Down")
    assert proposed.boxes[0] == ("iris", (26, 17, 42, 33))
    proposed.press("Shift+Right")
    assert proposed.boxes[0] == ("iris", (25, 17, 43, 33))
    proposed.press("Ctrl+Z", "Ctrl+Z")  # a run of nudges is one step
    assert proposed.boxes == BOTH
    proposed.press("Right")
    assert proposed.path == "b.png"


def test_swap_delete_and_copy(proposed):
    proposed.press("S")
    assert proposed.boxes == [("iris", AROUND), ("periocular", IRIS)]
    proposed.press("S", "Q", "Del")
    assert proposed.boxes == BOTH[1:]
    proposed.drag((20, 14, 38, 32))
    proposed.press("Return", "C")
    assert (proposed.path, proposed.boxes) == ("b.png", [("iris", (20, 14, 38, 32)), BOTH[1]])


def test_a_stray_enter_makes_no_false_negative(app, store, images):
    app.press("Return")
    assert app.path == "a.png" and "press N" in app.caption
    app.drag(AROUND)
    app.press("Return")
    assert app.path == "a.png" and "no iris box" in app.caption
    app.press("Return")
    assert label(store, images[0]).keys() == {"periocular"}


def test_nothing_is_said_about_an_image_before_it_is_on_screen(proposed, store, images):
    proposed.tab.begin(proposed.tab.walk.scope)
    for key in ("Return", "N", "X"):
        next(command for command in proposed.tab.commands if key in command.keys).attempt()
    proposed.wait()
    assert not labels.histories(store, [image.id for image in images])


def test_verdicts_progress_and_the_way_back_to_what_was_skipped(qtbot, app, store, images):
    app.press("N", "X", "F", "D")
    states = [entry_of(store, image) for image in images]
    assert [(entry.state, entry.flagged) for entry in states[:3]] == [
        (State.NO_EYE, False),
        (State.UNUSABLE, False),
        (State.TODO, True),
    ]
    qtbot.waitUntil(lambda: app.tab.progress.text.text().startswith("2 of 4 done"))
    qtbot.waitUntil(lambda: "skipped" in app.tab.ending.text.text())
    click(app.tab.ending.buttons[0])
    app.wait()
    assert app.path == "d.png"
    app.press("N")
    qtbot.waitUntil(lambda: app.tab.ending.heading.text() == "Only flagged images are left")
    app.filter(FLAGGED)
    assert app.path == "c.png"
    app.press("F")
    assert not entry_of(store, images[2]).flagged


def test_undo_and_redo_go_across_images(proposed, store, images):
    proposed.drag((40, 24, 44, 24))
    proposed.press("Return", "N")
    proposed.filter(FLAGGED)
    proposed.press("Ctrl+Z")
    assert (proposed.path, entry_of(store, images[1]).state) == ("b.png", State.TODO)
    proposed.press("Ctrl+Z", "Ctrl+Z")
    assert (proposed.path, proposed.boxes, label(store, images[0])) == ("a.png", BOTH, {})
    proposed.press("Ctrl+Shift+Z", "Ctrl+Y")
    assert label(store, images[0])["iris"] == ((24, 16, 44, 32), Origin.CORRECTED)


def test_zoom_and_pan_keep_boxes_in_image_pixels(proposed):
    canvas = proposed.canvas
    proposed.press("+", "+")
    before = canvas.to_screen
    proposed.drag((32, 24, 35, 26), button=Qt.MouseButton.RightButton)
    assert canvas.viewport.zoom > 2 and canvas.to_screen != before
    proposed.drag((40, 24, 42, 24))
    assert proposed.boxes[0] == ("iris", (24, 16, 42, 32))
    proposed.press("Return")
    assert canvas.viewport.zoom == 1


def test_escape_gives_up_a_drag(proposed, store, images):
    canvas = proposed.canvas
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=canvas.rect().center())
    QTest.mouseMove(canvas, canvas.rect().bottomRight())
    proposed.press("Return", "Esc")
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=canvas.rect().bottomRight())
    assert (proposed.path, proposed.boxes) == ("a.png", BOTH)
    assert not labels.history(store, images[0].id)


def test_search_finds_an_image_in_any_state_and_typing_is_not_taken_for_keys(app, store, tmp_path):
    odd = add_images(store, tmp_path / "more", ["<b>&눈 nx%.png", "other.png"])["<b>&눈 nx%.png"]
    say(store, odd, eye())
    app.reload()
    app.press("Ctrl+F")
    QTest.keyClicks(app.tab.filters.search, " NX%")
    app.press("Return")
    assert (app.path, [row.path for row in app.tab.list.rows]) == (odd.path, [odd.path])
    assert entries.count(store, entries.Selection(states=(State.TODO,))) == 5
    app.press("Ctrl+F", "Backspace", "Esc")
    assert app.path == "a.png" and app.canvas.hasFocus()
    choose(app.tab.filters.database, "more")
    app.wait()
    assert app.path == "other.png"


def test_a_long_queue_is_met_once_and_retraced(app, store, tmp_path):
    paths = [f"{number:02}.png" for number in range(45)]
    add_images(store, tmp_path / "eyes", paths)
    app.reload()
    app.filter(DOUBTFUL_FIRST)
    met = []
    while app.path:
        met.append(app.path)
        app.press("D")
    assert sorted(met) == [*paths, "a.png", "b.png", "c.png", "d.png"]
    for path in met[:-30:-1]:
        app.press("A")
        assert app.path == path


def test_doubtful_images_come_first(app, store, images, tmp_path):
    for image in add_images(store, tmp_path / "eyes", [f"{number}.png" for number in range(8)]).values():
        if image not in images:
            say(store, image, eye())
    propose(store, *images)
    propose(store, images[2], confidence=0.1)
    app.filter(DOUBTFUL_FIRST)
    assert [row.path for row in app.tab.list.rows] == ["c.png", "a.png", "b.png", "d.png"]


def test_the_queue_moves_on_from_what_another_tab_has_done(proposed, store, images):
    workspace = proposed.window.workspace
    proposed.window.view.show_tab("Dataset")
    workspace.sheet(entry_of(store, images[0])).confirm()
    proposed.wait()
    assert proposed.path == "b.png"


def test_a_blind_image_shows_no_proposal(proposed, store, images):
    set_blind_share(store, list_databases(store)[0], 1)
    proposed.reload()
    assert proposed.boxes == []
    proposed.drag(IRIS, AROUND)
    proposed.press("Return")
    assert labels.history(store, images[0].id)[-1].blind
    assert label(store, images[0])["iris"] == (IRIS, Origin.DRAWN)


def test_a_blind_image_is_blind_again_after_an_undo(proposed, store):
    set_blind_share(store, list_databases(store)[0], 1)
    proposed.reload()
    proposed.press("N")
    proposed.filter(ALL)
    proposed.press("Ctrl+Z")
    assert (proposed.path, proposed.boxes) == ("a.png", [])


def test_a_handout_hides_the_label_under_any_filter(qtbot, window, store, images, tmp_path):
    say(store, images[0], eye())
    say(store, images[0], verdict=Verdict.OPINION_WANTED, author="lead")
    hand_out(store, tmp_path / "theirs", "second", list_databases(store))
    window.show_project(theirs := open_project(tmp_path / "theirs"))
    (app := Volunteer(qtbot, window)).filter(ALL)
    assert (app.path, app.boxes) == ("a.png", []) and app.caption.startswith("Second opinion")
    assert Labels(entries.EVERYTHING).take(theirs, None, ()) == []


def test_a_second_opinion_hides_the_label_and_leaves_it(app, store, images):
    theirs = eye(iris=(20, 14, 36, 30))
    for image in images[:2]:
        say(store, image, theirs, author="second")
        say(store, image, verdict=Verdict.OPINION_WANTED, author="lead")
    app.reload()
    assert app.boxes == [] and app.caption.startswith("Second opinion")
    app.qtbot.waitUntil(lambda: app.tab.progress.text.text() == "0 of 4 done")
    app.press("H", "X")
    assert app.path == "a.png" and not app.tab.findChild(QDialog)
    app.drag(IRIS, (2, 2, 62, 46))
    app.press("Ctrl+Z")
    app.drag(AROUND)
    app.press("Return", "N")
    for image, marks in zip(images, (eye(), ()), strict=False):
        entry, last = entry_of(store, image), labels.history(store, image.id)[-1]
        assert (entry.marks, entry.wants_opinion, entry.drafted) == (theirs, False, False)
        assert (last.verdict, last.blind, set(last.marks)) == (Verdict.SECOND_OPINION, True, set(marks))


def test_an_old_label_is_restored_from_the_history(app, store, images):
    say(store, images[0], eye(), author="second")
    say(store, images[0], verdict=Verdict.NO_EYE, author="third")
    app.filter(ALL)
    app.press("H")
    dialog = app.tab.findChild(HistoryDialog)
    assert [step.revision.author for step in dialog.table.items] == ["third", "second"]
    dialog.table.selectRow(1)
    assert dialog.preview.sheet.marks == eye()
    click(dialog.restore)
    app.wait()
    assert app.boxes == BOTH and entry_of(store, images[0]).marks == eye()
    assert len(labels.history(store, images[0].id)) == 3


def test_another_tab_opens_images_here(app, store, images):
    app.window.workspace.open_images([images[3].id, 999, images[1].id], "Problems")
    app.wait()
    assert [row.path for row in app.tab.list.rows] == ["d.png", "b.png"]
    assert app.tab.filters.filter.currentText() == "Problems"
    app.filter(ALL)
    assert app.path == "a.png"


def test_the_leads_instructions_and_examples_are_shown(qtbot, app, store, images):
    say(store, images[3], eye())
    write_instructions(store, Instructions("Leave out the <b>eyebrow.", (images[3].id,)))
    app.tab.hide()
    app.tab.show()
    app.wait()
    assert app.tab.instructions.text.text() == "Leave out the <b>eyebrow."
    click(app.tab.instructions.examples)
    app.wait()
    (example,) = app.tab.instructions.findChildren(Canvas)
    qtbot.waitUntil(lambda: example.ready)
    assert example.sheet.marks == eye()


def test_prefill_that_is_held_serves_only_what_is_urgent(qtbot, window, store, images):
    prefiller = Prefiller(store, window.workspace.tasks, list, window.notifier.fail)

    def proposed_for():
        qtbot.waitUntil(lambda: not prefiller.busy, timeout=60_000)
        return [entry.image.path for entry in entries.iterate(store) if entry.proposal]

    prefiller.hold(True)
    prefiller.enable(True)
    prefiller.hurry(images[2:3])
    assert proposed_for() == ["c.png"]
    prefiller.hold(False)
    assert len(proposed_for()) == 4
    prefiller.close()


def test_no_edit_waits_for_a_long_import(qtbot, app, store, images):
    with store.write():
        for path in (IRIS, AROUND):
            drag(app.canvas, path)
        press(app.window, "Return")
        qtbot.waitUntil(lambda: "kept safe" in app.window.view.status.safety.text(), timeout=30_000)
        assert app.path == "b.png"
    qtbot.waitUntil(lambda: entry_of(store, images[0]).state == State.LABELLED, timeout=30_000)


def test_help_and_menus_list_the_keys(app):
    menus = {action.text(): action.menu() for action in app.window.menuBar().actions() if action.isVisible()}
    menus["Image"].aboutToShow.emit()
    next(action for action in menus["Image"].actions() if action.text() == "No eye\tN").trigger()
    app.wait()
    assert app.path == "b.png"
    app.press("F1")
    assert {"Enter", "Confirm and go on", "Shift+drag"} <= {
        text.text() for text in app.window.findChild(QDialog).findChildren(QLabel)
    }


def test_a_conflict_that_came_and_was_settled_behind_the_tab_shows_as_settled(app, store, images):
    app.filter(ALL)
    app.window.view.show_tab("Review")
    image = images[0]
    rivals = [image.revise([], "Ana", Verdict.CONFIRMED, eye()), image.revise([], "Bo", Verdict.NO_EYE)]
    labels.append(store, rivals)
    app.window.workspace.record("Settle", [image.revise(rivals, "first", Verdict.CONFIRMED, eye())])
    app.wait()
    assert app.tab.list.rows[0].state == "Labelled"
