"""What the window says when the disk lets it down."""

import errno
import shutil
import threading

import pytest
from sqlalchemy import event

from dataset.databases import list_databases, update_database
from dataset.markers import STORE_FILE
from dataset.outbox import Outbox, waiting
from dataset.project import create_project, open_project
from dataset.revisions import State, Verdict
from dataset.saver import Safety
from tests.app.driving import settle
from tests.support import entry_of, eye, write_image


def test_images_come_back_by_themselves_with_their_drive(qtbot, app, store, images, tmp_path):
    (tmp_path / "eyes").rename(tmp_path / "unplugged")
    app.reload()
    app.press("L")  # needs the pixels again
    assert "Plug in its drive" in str(app.canvas.problem)
    app.press("N", "X", "Return")
    assert entry_of(store, images[0]).state == State.TODO
    (tmp_path / "unplugged").rename(tmp_path / "eyes")
    qtbot.waitUntil(lambda: app.canvas.ready, timeout=30_000)


def test_a_moved_folder_is_found_again(app, store, images, tmp_path, monkeypatch):
    app.drag((24, 16, 40, 32))
    moved = (tmp_path / "eyes").rename(tmp_path / "moved")
    monkeypatch.setattr("annotator.window.QFileDialog.getExistingDirectory", lambda *_: str(moved))
    next(
        command for command in app.window.menus.commands if command.title.startswith("Find a moved")
    ).attempt()
    app.wait()
    assert app.canvas.ready and app.canvas.sheet.path == moved / "a.png"
    assert app.boxes == [("iris", (24, 16, 40, 32))]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda file: file.write_bytes(b"junk"), "not an image"),
        (lambda file: write_image(file, (9, 9)), "changed"),
    ],
)
def test_a_spoilt_image_is_explained_and_the_rest_go_on(app, store, images, tmp_path, spoil, reason):
    app.filter("Flagged")
    spoil(tmp_path / "eyes" / "a.png")
    app.filter("All images")
    assert reason in str(app.canvas.problem)
    app.press("X")
    assert app.canvas.ready and entry_of(store, images[0]).state == State.UNUSABLE


@pytest.mark.parametrize(
    ("pragma", "code", "words"),
    [("max_page_count = 1", errno.ENOSPC, "free some space"), ("query_only = ON", errno.EROFS, "read-only")],
)
def test_a_failed_write_is_told_kept_on_screen_and_tried_again(
    qtbot, app, store, images, monkeypatch, pragma, code, words
):
    """SQLite fails for real, as it does on a full or a read-only disk."""

    def cripple(connection, *_):
        connection.execute(f"PRAGMA {pragma}")

    def refuse(*_):
        raise OSError(code, "refused")

    asked = []
    app.window.workspace.author = "long" * 5000  # a revision that needs new pages
    app.reload()
    event.listen(store.engine, "checkout", cripple)
    with monkeypatch.context() as patch:
        patch.setattr("dataset.outbox.Outbox.keep", refuse)
        patch.setattr("annotator.window.ask", lambda *question: asked.append(question))
        app.drag((24, 16, 40, 32))
        assert "not saved" in app.window.notifier.text and words in app.window.notifier.text
        assert "NOT SAVED" in app.window.view.status.safety.text()
        assert app.boxes == [("iris", (24, 16, 40, 32))]
        assert not app.window.close() and asked
        event.remove(store.engine, "checkout", cripple)
        store.engine.dispose()
    qtbot.waitUntil(lambda: app.window.view.status.safety.text() == "All edits saved", timeout=30_000)
    assert entry_of(store, images[0]).drafted


def test_what_is_no_sound_project_is_refused_and_the_open_one_stays(qtbot, app, tmp_path):
    window = app.window
    create_project(tmp_path / "damaged").close()
    file = tmp_path / "damaged" / STORE_FILE
    file.write_bytes(spoilt := file.read_bytes()[:200] + b"\xff" * 9000)
    shutil.copytree(tmp_path / "eyes", tmp_path / "plain")
    for name, words in (("damaged", "ocubox restore"), ("plain", "is not an Ocubox project")):
        window.open_project(tmp_path / name)
        settle(qtbot, window)
        assert words in window.notifier.text
    assert file.read_bytes() == spoilt and len(list((tmp_path / "plain").iterdir())) == 4
    app.press("N")
    assert app.path == "b.png"


def test_a_missing_model_is_told_and_drawing_goes_on(qtbot, app, store):
    update_database(store, list_databases(store)[0], model="runs/gone")
    app.window.workspace.prefiller.enable(True)
    qtbot.waitUntil(lambda: "gone" in app.window.notifier.text, timeout=30_000)
    app.press("N")
    assert app.path == "b.png" and app.caption.startswith("To do: Drag")


def test_a_project_opens_with_its_waiting_edits_while_another_writer_has_it(qtbot, window, store, images):
    revision = images[0].revise([], "first", Verdict.CONFIRMED, eye())
    with open_project(store.folder) as other, other.write():
        with Outbox(store.folder) as outbox:
            outbox.keep([revision])
        before = window.workspace
        window.open_project(store.folder)
        qtbot.waitUntil(lambda: window.workspace is not before)
        assert window.workspace.saver.histories([images[0].id])[images[0].id] == [revision]
        assert window.workspace.saver.settle().safety == Safety.WAITING
    qtbot.waitUntil(lambda: window.workspace.saver.status.safety == Safety.SAVED)
    assert entry_of(window.workspace.store, images[0]).state == State.LABELLED
    assert not waiting(store.folder)


def test_closing_does_not_wait_for_unseen_work_that_waits_for_another_writer(window, store):
    began, own = threading.Event(), window.workspace.store
    with open_project(store.folder) as other, other.write():
        window.workspace.tasks.fetch("key", lambda: began.set() or own.set_setting("key", 1), lambda _: None)
        began.wait()
        assert window.close()
        assert other.setting("key") is None
