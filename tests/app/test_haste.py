"""What hurried hands do, and what other processes do meanwhile."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QPainter, QTransform
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from annotator.annotate.scope import FLAGGED
from annotator.dataset_tab.add_dialog import AddDialog
from annotator.painting import paint_marks
from dataset import entries, labels
from dataset.boxes import Region
from dataset.databases import list_databases, update_database
from dataset.errors import OcuboxError
from dataset.maintenance import remove_database
from dataset.records import Proposal
from tests.app.driving import drag, press
from tests.support import entry_of, eye, say

IRIS, AROUND = (24, 16, 40, 32), (8, 8, 56, 40)
PROPOSAL = Proposal(tuple(mark._replace(origin=None, model="net", score=0.9) for mark in eye()), 0.9, "net")


@pytest.mark.parametrize("key", ["Return", "N", "X", "F"])
def test_keys_that_piled_up_say_nothing_of_images_that_were_never_painted(qtbot, app, store, images, key):
    entries.save_proposals(store, [(image.id, PROPOSAL) for image in images])
    app.reload()
    app.press("D", "A")  # so that the next image is decoded
    for _ in range(3):
        press(app.window, key)
    app.wait()
    assert [len(labels.history(store, image.id)) for image in images] == [1, 0, 0, 0]


def test_enter_does_not_take_a_proposal_that_came_since_the_last_paint(app, store, images):
    app.canvas.sheet.offer(PROPOSAL, app.canvas.sheet.database)
    app.canvas.follow()
    app.press("Return")
    assert not labels.history(store, images[0].id)
    app.press("Return")
    assert len(entry_of(store, images[0]).marks) == 2


def test_enter_right_after_ones_own_drags_counts(app, store, images):
    drag(app.canvas, IRIS)
    drag(app.canvas, AROUND)
    app.press("Return")
    assert len(entry_of(store, images[0]).marks) == 2


@pytest.mark.parametrize("key", ["Ctrl+3", "Ctrl+F", "Esc"])
def test_a_drag_that_is_cut_short_saves_nothing_and_lets_a_proposal_come(app, store, images, key):
    canvas, sheet = app.canvas, app.canvas.sheet
    start, end = canvas.rect().center(), canvas.rect().center() + QPoint(90, 90)
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseMove(canvas, end)
    press(app.window, key)
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=end)
    app.wait()
    assert not labels.history(store, images[0].id) and sheet.wants_proposal


def test_an_undo_on_this_image_keeps_the_zoom(app):
    app.drag(IRIS)
    app.press("Z", "Right")
    zoomed = app.canvas.viewport
    app.press("Ctrl+Z")
    assert app.boxes == [("iris", IRIS)] and app.canvas.viewport == zoomed and zoomed.zoom > 1


def test_a_flagged_image_says_how_to_take_the_flag_off(app, store, images):
    app.press("F")
    app.filter(FLAGGED)
    assert app.caption.endswith("F takes the flag off.")
    app.press("F")
    assert not entry_of(store, images[0]).flagged


def test_a_proposal_has_clear_gaps_on_a_bright_image(qapp):
    image = QImage(64, 48, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    with QPainter(image) as painter:
        paint_marks(painter, PROPOSAL.marks[:1], QTransform())
    x1, y1, x2, _ = PROPOSAL.marks[0].box
    assert {image.pixelColor(x, y1).name() for x in range(x1, x2)} >= {"#ffffff", "#ff3b30"}


def test_enter_before_the_folder_is_recognised_keeps_its_regions(app, store):
    database = update_database(store, list_databases(store)[0], regions=(Region.IRIS,))
    app.reload()
    AddDialog(app.window.workspace, app.window, database.root).action.click()
    app.wait()
    assert list_databases(store)[0].regions == (Region.IRIS,)


def test_a_path_with_a_stray_tilde_is_refused_in_words(app):
    dialog = AddDialog(app.window.workspace, app.window)
    dialog.folder.text.setText("~Desktop/eyes")
    dialog.action.click()
    assert "not a folder" in dialog.problem.text()
    dialog.reject()


def test_coming_back_to_the_window_shows_what_a_command_did(qtbot, app, store):
    def come_back():
        for window in (elsewhere := QDialog(), app.window):
            with qtbot.waitActive(window):
                window.show()
                window.activateWindow()
        elsewhere.close()

    say(store, app.canvas.sheet.image, eye(), author="second")
    come_back()
    qtbot.waitUntil(lambda: "Saved by second" in app.caption, timeout=30_000)
    update_database(store, list_databases(store)[0], name="renamed")
    come_back()
    qtbot.waitUntil(lambda: app.tab.filters.database.itemText(1) == "renamed", timeout=30_000)


def test_a_database_that_was_removed_elsewhere_gets_a_sentence(app, store):
    workspace = app.window.workspace
    (database,) = workspace.databases
    remove_database(store, database, False)
    workspace.databases = []  # as when it was added elsewhere too
    with pytest.raises(OcuboxError, match="removed"):
        workspace.database(database.id)
    app.wait()
    assert app.canvas.sheet is None
