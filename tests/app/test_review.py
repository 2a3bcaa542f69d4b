from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from annotator.review.advice import Advice
from annotator.review.chooser import DISAGREEMENT, ORIGIN, VOLUNTEER
from annotator.review.learning_dialog import LearningDialog
from dataset import entries, labels
from dataset.boxes import REGIONS, Origin, Region, iou
from dataset.databases import create_database, list_databases
from dataset.entries import Selection
from dataset.maintenance import relink, remove_database
from dataset.revisions import State, Verdict
from dataset.team.handouts import hand_out
from prefill.learnt import blind_share, set_automatic, set_blind_share
from prefill.triage import STARTERS, is_blind, sort_ahead
from tests.app.driving import press, settle
from tests.review.helpers import IRIS, PERIOCULAR, make_database, propose, proposed, use_fake_models
from tests.support import entry_of, eye, say

WIDER = (50, 32, 110, 88)


@pytest.fixture
def desk(qtbot, window, store, tmp_path, monkeypatch):
    """30 images with confident proposals, and ways to work on them in the Review tab."""
    monkeypatch.setattr("annotator.review.tab.GLANCE", 0)
    use_fake_models(monkeypatch)
    database, images = make_database(store, tmp_path / "eyes", 30)
    set_automatic(store, database, False)
    propose(store, images)
    desk = SimpleNamespace(database=database, images=images, tab=None)

    def wait():
        settle(qtbot, window)
        qtbot.waitUntil(lambda: window.workspace.learning.settled, timeout=60_000)
        settle(qtbot, window)
        qtbot.waitUntil(lambda: not (desk.tab and desk.tab.close_up.tile) or desk.tab.close_up.ready)
        window.repaint()

    def open_tab():
        window.workspace.reload()
        desk.tab = window.view.show_tab("Review")
        wait()
        return desk.tab

    def key(keys):
        press(window, keys)
        wait()

    def click(index, button=Qt.MouseButton.LeftButton):
        QTest.mouseClick(desk.tab.grid, button, pos=desk.tab.grid.places()[index].cell.center())
        wait()

    def draw(index, box, modifier=Qt.KeyboardModifier.NoModifier):
        to_screen = desk.tab.grid.places()[index].to_screen
        start, end = (to_screen.map(QPointF(*corner)).toPoint() for corner in (box[:2], box[2:]))
        QTest.mousePress(desk.tab.grid, Qt.MouseButton.LeftButton, modifier, start)
        QTest.mouseRelease(desk.tab.grid, Qt.MouseButton.LeftButton, modifier, end)
        wait()

    def choose(box, text):
        box.setCurrentIndex(box.findText(text, Qt.MatchFlag.MatchStartsWith))
        box.activated.emit(box.currentIndex())
        wait()

    vars(desk).update(wait=wait, open=open_tab, key=key, click=click, draw=draw, choose=choose)
    desk.shown = lambda: desk.tab.pager.page.image_ids
    desk.done = lambda: [e.image.id for e in entries.iterate(store, Selection(states=(State.LABELLED,)))]
    return desk


def ids(images):
    return [image.id for image in images]


def test_enter_accepts_a_page_and_one_undo_takes_it_back(desk, store):
    tab = desk.open()
    desk.key("Return")
    assert desk.done() == ids(desk.images[:24])
    assert desk.shown() == ids(desk.images[24:])
    label = entry_of(store, desk.images[0])
    assert [(mark.box, mark.origin, mark.model) for mark in label.marks] == [
        (IRIS, Origin.PAGE, "fake"),
        (PERIOCULAR, Origin.PAGE, "fake"),
    ]
    desk.key("Ctrl+Z")
    assert (desk.done(), desk.shown()) == ([], ids(desk.images[:24]))
    desk.key("Return")
    desk.key("Return")
    assert desk.done() == ids(desk.images)
    assert tab.grid.message.startswith("Nothing is left to do.")


def test_an_undo_from_another_tab_shows_the_page_or_says_what_it_took_back(desk, window):
    desk.open()
    desk.key("Return")
    window.view.show_tab("Annotate")
    desk.wait()
    desk.key("Ctrl+Z")
    assert (window.workspace.tab, desk.shown(), window.notifier.text) == ("Review", ids(desk.images[:24]), "")
    desk.key("Return")
    desk.choose(desk.tab.chooser.kind, ORIGIN)
    desk.choose(desk.tab.chooser.detail, "Imported")
    desk.key("Ctrl+Z")
    assert (desk.done(), window.notifier.text) == ([], "Undone: Accept a page, on 24 images.")


def test_the_end_says_that_the_rest_is_handed_out(desk, store, tmp_path):
    hand_out(store, tmp_path / "theirs", "second", list_databases(store))
    assert desk.open().grid.message.startswith("The rest are with others.")


def test_a_second_enter_does_not_accept_a_page_that_nobody_saw(desk, window, monkeypatch):
    desk.open()
    press(window, "Return")
    press(window, "Return")  # before it is painted
    monkeypatch.setattr("annotator.review.tab.GLANCE", 3600)
    desk.wait()
    desk.key("Return")
    assert desk.done() == ids(desk.images[:24])


def test_an_image_that_could_not_be_shown_is_not_accepted(desk):
    (desk.database.root / desk.images[3].path).write_bytes(b"")
    assert desk.open().pager.page.tiles[3].problem == "the file is empty"
    desk.key("Return")
    assert desk.done() == ids(desk.images[:3] + desk.images[4:24])
    desk.key("Return")
    assert desk.shown() == [], "and it does not come round again"


def test_tiles_under_a_notice_are_not_accepted_and_come_again(desk, window):
    window.notifier.fail("A long notice. " * 60)
    desk.open()
    desk.key("Return")
    assert 0 < len(desk.done()) < 24
    window.notifier.hide()
    for _ in range(3):
        desk.wait()
        desk.key("Return")
    assert desk.done() == ids(desk.images)


def test_a_drag_mends_a_box_on_the_page(desk, store):
    desk.open()
    desk.draw(2, WIDER)
    assert entry_of(store, desk.images[2]).drafted, "it is saved at once"
    desk.key("Return")
    iris, periocular = sorted(entry_of(store, desk.images[2]).marks)
    assert iou(iris.box, iris.box._make(WIDER)) > 0.93
    assert (iris.origin, periocular.origin, periocular.box) == (Origin.CORRECTED, Origin.PAGE, PERIOCULAR)


def test_a_click_pulls_an_image_out_to_settle_it_or_leave_it(desk, store):
    tab = desk.open()
    desk.click(0)
    assert tab.close_up.sheet.image == desk.images[0]
    desk.key("N")
    desk.click(1)
    desk.key("Esc")
    desk.click(2, Qt.MouseButton.RightButton)
    desk.click(3, Qt.MouseButton.RightButton)
    desk.click(3, Qt.MouseButton.RightButton)
    desk.click(4)
    desk.key("Return")
    assert desk.done() == [desk.images[4].id]
    desk.key("Return")
    assert desk.done() == ids(desk.images[3:24])
    assert entry_of(store, desk.images[0]).state == State.NO_EYE
    assert [entry.image for entry in sort_ahead(store, Selection(to_do=True)).annotate] == desk.images[1:3]
    assert desk.shown() == ids(desk.images[24:])


def test_a_drag_is_given_up_when_another_tab_comes_forward(desk, store, window):
    grid = desk.open().grid
    cell = grid.places()[0].cell
    QTest.mousePress(grid, Qt.MouseButton.LeftButton, pos=cell.center())
    window.view.show_tab("Annotate")
    QTest.mouseRelease(grid, Qt.MouseButton.LeftButton, pos=cell.bottomRight())
    desk.wait()
    assert labels.history(store, desk.images[0].id) == []


def test_a_region_becomes_absent_only_on_a_persons_word(desk, store):
    desk.open()
    for index in (0, 1):
        desk.draw(index, (24, 24, 44, 44), Qt.KeyboardModifier.ShiftModifier)  # a second iris
    desk.click(0)
    desk.key("Return")
    assert desk.done() == []
    desk.key("Return")
    desk.key("Return")
    assert desk.done() == ids(desk.images[:1] + desk.images[2:24])


def test_an_audit_saves_the_mended_label_of_a_flagged_closed_eye(desk, store):
    say(store, desk.images[0], eye(None, PERIOCULAR), author="second")
    say(store, desk.images[0], verdict=Verdict.FLAG)
    desk.choose(desk.open().chooser.kind, VOLUNTEER)
    desk.draw(0, (20, 20, 120, 90))
    desk.key("Return")
    mended = entry_of(store, desk.images[0])
    assert (mended.author, len(mended.marks), mended.drafted) == ("first", 1, False)


@pytest.mark.parametrize("doubtful", [2, 24])
def test_newer_proposals_that_are_doubtful_leave_the_page(desk, store, doubtful):
    tab = desk.open()
    propose(store, desk.images[:1], proposed(periocular=None))
    propose(store, desk.images[1:doubtful], confidence=0.05)
    tab.pager.renew()
    desk.wait()
    assert desk.shown() == ids(desk.images[doubtful:24] or desk.images[24:])


def test_doubtful_and_blind_images_stay_off_the_pages(desk, store, window):
    set_blind_share(store, desk.database, 0.3)
    propose(store, desk.images[:1], confidence=0.2)
    propose(store, desk.images[1:2], ())
    database = list_databases(store)[0]
    plain = [image.id for image in desk.images[2:] if not is_blind(entry_of(store, image), database)]
    tab = desk.open()
    assert desk.shown() == plain[:24]
    assert "waiting in Annotate" in tab.advice.go.text()
    while desk.shown():
        desk.key("Return")
    desk.key("Return")
    assert window.workspace.tab == "Annotate"


def test_margins_reach_the_next_page_but_never_the_one_on_screen(desk, store, window):
    window.workspace.prefiller.enable(True)
    tab = desk.open()
    for image in desk.images[-3:]:
        say(store, image, eye(WIDER, PERIOCULAR, Origin.CORRECTED))
    window.workspace.learning.wake()
    desk.wait()
    assert {tile.sheet.marks[0].box for tile in tab.pager.page.tiles} == {IRIS}
    assert "0% of the last 3 accepted unchanged" in tab.advice.text
    assert tab.renew.isVisible()
    desk.key("G")
    assert {tile.sheet.marks[0].box for tile in tab.pager.page.tiles} == {WIDER}
    desk.key("Return")
    assert [tile.sheet.marks[0].box for tile in tab.pager.page.tiles] == [WIDER] * 3


def test_a_change_to_another_database_offers_no_better_proposals(desk, store, window, tmp_path):
    tab = desk.open()
    create_database(store, "other", tmp_path / "other", REGIONS)
    window.workspace.reload()
    desk.wait()
    assert desk.shown() and not tab.renew.isVisible()


def test_what_is_accepted_is_what_was_shown(desk, store):
    desk.open()
    propose(store, desk.images, proposed(WIDER), model="newer")
    desk.key("Return")
    assert entry_of(store, desk.images[0]).marks[0].box == IRIS


def test_an_audit_shows_labels_and_changes_only_what_is_mended(desk, store):
    for image in desk.images[:3]:
        say(store, image, eye(IRIS, None), author="<b>second", regions=(Region.IRIS,))
    say(store, desk.images[3], eye((0, 0, 30, 30), PERIOCULAR, Origin.IMPORTED))
    tab = desk.open()
    desk.choose(tab.chooser.kind, VOLUNTEER)
    desk.choose(tab.chooser.detail, "<b>second")
    assert desk.shown() == ids(desk.images[:3])
    desk.draw(1, WIDER)
    desk.key("Return")
    mended = entry_of(store, desk.images[1])
    assert (mended.author, mended.regions, mended.drafted) == ("first", (Region.IRIS,), False)
    assert len(labels.history(store, desk.images[0].id)) == 1

    desk.choose(tab.chooser.kind, ORIGIN)
    desk.choose(tab.chooser.detail, "Imported")
    assert desk.shown() == [desk.images[3].id]
    desk.choose(tab.chooser.kind, DISAGREEMENT)
    assert desk.shown()[:2] == [desk.images[3].id, desk.images[1].id]
    assert tab.pager.page.tiles[0].rival


def test_the_blind_share_is_set_in_the_app(desk, store):
    tab = desk.open()
    tab.settings.click()
    dialog = tab.findChild(LearningDialog)
    dialog.blind.setValue(7.5)
    dialog.action.click()
    desk.wait()
    assert blind_share(list_databases(store)[0]) == 0.075


def test_annotate_says_when_pages_are_ready(desk, window, qtbot):
    window.workspace.reload()
    annotate = window.view.show_tab("Annotate")
    advice = annotate.findChild(Advice)
    for _ in range(STARTERS):
        desk.wait()
        qtbot.waitUntil(lambda: annotate.canvas.seen)
        assert not advice.go.isVisible()
        desk.key("Return")
    assert advice.go.text() == "1 page ready in Review (R)"
    desk.key("R")
    desk.key("Return")
    assert desk.done() == ids(desk.images)


def test_an_unplugged_drive_is_named_where_the_page_would_be_until_it_is_back(desk, qtbot):
    gone = desk.database.root.rename(desk.database.root.with_name("gone"))
    assert f"{desk.database.root} is not there" in desk.open().grid.message
    gone.rename(desk.database.root)
    qtbot.waitUntil(lambda: len(desk.shown()) == 24, timeout=60_000)


def test_a_page_follows_its_images_when_they_move_and_lets_them_go_when_they_are_removed(desk, store, window):
    tab = desk.open()
    desk.click(0)
    relink(store, list_databases(store), desk.database.root.rename(desk.database.root.with_name("moved")))
    window.workspace.catch_up()
    desk.wait()
    assert not tab.close_up.tile and tab.pager.page.tiles[0].sheet.path.is_file()
    remove_database(store, list_databases(store)[0])
    window.workspace.catch_up()
    desk.wait()
    assert desk.shown() == []


def test_an_audit_that_found_nothing_looks_again(desk, store, window):
    tab = desk.open()
    desk.choose(tab.chooser.kind, ORIGIN)
    window.view.show_tab("Dataset")
    say(store, desk.images[0], eye(IRIS, PERIOCULAR, Origin.PAGE))
    window.view.show_tab("Review")
    desk.wait()
    assert desk.shown() == ids(desk.images[:1])


def test_coming_back_to_a_page_shows_what_was_labelled_meanwhile(desk, store, window):
    desk.open()
    labelled, drafted, disputed, *others, ahead = desk.images
    for image in (labelled, disputed, ahead):
        say(store, image, eye(WIDER, PERIOCULAR), author="second")
    say(store, drafted, eye(WIDER, PERIOCULAR), Verdict.DRAFT, author="second")
    labels.append(store, [disputed.revise([], "third", Verdict.NO_EYE)])
    window.workspace.catch_up()
    desk.wait()
    desk.key("Return")
    desk.key("Return")
    assert desk.done() == ids([labelled, *others, ahead])
    assert {entry_of(store, image).author for image in (labelled, ahead)} == {"second"}


def test_the_arrow_keys_work_in_an_open_list(qtbot, desk):
    kind = desk.open().chooser.kind
    kind.showPopup()
    QTest.keyClick(kind.view(), Qt.Key.Key_Down)
    QTest.keyClick(kind.view(), Qt.Key.Key_Return)
    desk.wait()
    assert kind.currentText() == VOLUNTEER and not desk.done()
