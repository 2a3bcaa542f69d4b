"""The first screen, and starting on machines that lack something."""

import os
import shutil
import subprocess
import sys

import pytest

from annotator.places import demo_project
from annotator.preferences import Preferences
from annotator.theme import apply_theme
from annotator.window import MainWindow
from dataset import entries
from dataset.backups import list_backups
from dataset.errors import OcuboxError
from tests.app.driving import Volunteer, drop, settle
from tests.safety.freeze import RELEASED
from tests.support import add_images, write_image

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def run(code, **environment):
    kept = {
        name: value
        for name, value in os.environ.items()
        if "DISPLAY" not in name and not name.startswith("QT_")
    }
    return subprocess.run(
        [sys.executable, "-c", code], env=kept | environment, capture_output=True, text=True, timeout=120
    )


@on_linux
@pytest.mark.parametrize("environment", [{}, {"QT_QPA_PLATFORM": "xcb"}])
def test_a_missing_display_gets_a_sentence_and_no_abort(home, environment):
    ended = run("from ocubox.cli import cli; cli(['demo'])", **environment)
    assert ended.returncode == 1 and ended.stderr.count("\n") == 1
    assert "ssh -X" in ended.stderr or "apt install" in ended.stderr
    assert not home.exists()


@on_linux
@pytest.mark.parametrize("library", ["libEGL.so.1", "libxcb-cursor.so.0"])
def test_a_broken_system_library_is_named_with_the_remedy(home, tmp_path, library):
    (tmp_path / library).touch()
    ended = run("from ocubox.cli import cli; cli([])", QT_QPA_PLATFORM="xcb", LD_LIBRARY_PATH=str(tmp_path))
    assert ended.returncode == 1 and ".so" in ended.stderr and "sudo apt install libegl1" in ended.stderr


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_the_demo_starts_under_x11_after_opencv_was_imported(home):
    code = """
import cv2
from PySide6.QtWidgets import QApplication
from annotator.launch import start
window = start(demo=True)
canvas = window.view.show_tab("Annotate").canvas
canvas.changed.connect(lambda: canvas.ready and canvas.sheet.marks and QApplication.quit())
QApplication.exec()
print(QApplication.platformName(), canvas.sheet.database.name)
"""
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            ended = run(code, DISPLAY=f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
    assert (ended.returncode, ended.stdout) == (0, "xcb demo\n"), ended.stderr


def test_the_window_is_there_before_the_project_that_it_starts_on_is_upgraded(home, tmp_path):
    old = shutil.copytree(RELEASED / "0.1.0" / "project", tmp_path / "old")
    code = f"""
from pathlib import Path
from PySide6.QtTest import QTest
from annotator.launch import start
window = start(Path({str(old)!r}))
print(window.isVisible(), window.view)
while not window.tasks.idle:
    QTest.qWait(10)
print(window.workspace.store.folder.name)
window.close()
"""
    assert run(code, QT_QPA_PLATFORM="offscreen").stdout.split() == ["True", "None", "old"]


def test_a_dropped_folder_makes_a_project_once_and_lists_what_it_cannot_read(qtbot, window, home, tmp_path):
    folder = write_image(tmp_path / "lab" / "images" / "a.png").parent
    (folder / "empty.jpg").touch()
    for _ in range(2):
        window.show_welcome()
        drop(window, folder)
        settle(qtbot, window)
        assert Volunteer(qtbot, window).path == "a.png"
        assert window.workspace.store.folder == home / "lab" and "1 unreadable" in window.notifier.text
    window.show_welcome()
    drop(window, write_image(tmp_path / "other" / "lab" / "b.png").parent)
    settle(qtbot, window)
    assert [folder.name for folder in window.recent] == ["lab-2", "lab", "project"]


def test_dropping_what_is_no_folder_of_images_makes_nothing(qtbot, window, home, tmp_path):
    window.show_welcome()
    (tmp_path / "empty").mkdir()
    for path, words in (
        (tmp_path / "empty", "no images"),
        (write_image(tmp_path / "a.png"), "Drop the folder"),
    ):
        drop(window, path)
        settle(qtbot, window)
        assert words in window.notifier.text
    window.preferences.flush()
    assert window.welcome.isVisible() and [file.name for file in home.iterdir()] == ["preferences.json"]


def test_the_next_volunteer_works_under_their_own_name(qtbot, app, store, monkeypatch):
    monkeypatch.setattr("annotator.window.QInputDialog.getText", lambda *_, text: (" second ", True))
    app.press("N")
    app.window.ask_name()
    settle(qtbot, app.window)
    Volunteer(qtbot, app.window).press("N")
    assert [entry.author for entry in entries.iterate(store)] == ["first", "second", None, None]


def test_the_demo_keeps_out_of_a_real_project(store, tmp_path):
    add_images(store, tmp_path / "eyes", ["a.png"])
    with pytest.raises(OcuboxError, match="new folder"):
        demo_project(store.folder)
    assert not (store.folder / "images").exists()


def test_an_open_project_is_backed_up(qtbot, app, store):
    app.window.view.chores.run()
    qtbot.waitUntil(lambda: bool(list_backups(store.folder)), timeout=30_000)


def test_preferences_that_are_spoilt_stop_nothing(home):
    home.mkdir()
    (home / "preferences.json").write_text('{"recent": [')
    assert Preferences().get("recent") is None


def test_the_first_window_fits_a_small_screen(qtbot, home):
    qtbot.addWidget(window := MainWindow(Preferences()))
    room = window.screen().availableSize()
    assert window.width() < room.width() and window.height() < room.height()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_chosen_line_of_a_drop_down_list_can_be_read(app, theme):
    apply_theme(theme)
    box = app.tab.filters.filter
    box.showPopup()
    line = box.view().viewport().grab(box.view().visualRect(box.view().currentIndex())).toImage()
    box.hidePopup()
    levels = [line.pixelColor(x, y).lightness() for x in range(8, 100) for y in range(3, line.height() - 3)]
    assert max(levels) - min(levels) > 80
