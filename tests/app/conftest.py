import pytest

from annotator.annotate.scope import IN_ORDER
from annotator.preferences import Preferences
from annotator.theme import apply_theme
from annotator.window import MainWindow
from dataset.databases import list_databases
from prefill.learnt import set_blind_share
from tests.app.driving import Volunteer, choose
from tests.support import add_images


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Where the app keeps its preferences, and the projects that it makes."""
    monkeypatch.setenv("OCUBOX_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def window(qtbot, store, tmp_path, monkeypatch):
    """The real window on the `store` fixture's project, used by "first", with background pre-fill off."""
    monkeypatch.setenv("OCUBOX_HOME", str(tmp_path / "home"))
    apply_theme("light")
    preferences = Preferences()
    preferences.set("author", "first")
    preferences.set("prefill", False)
    window = MainWindow(preferences)
    window.resize(1280, 820)  # the offscreen platform's screen is smaller
    window.show_project(store)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield window
    monkeypatch.setattr("annotator.window.ask", lambda *_: True)
    window.close()
    window.deleteLater()


@pytest.fixture
def images(window, store, tmp_path):
    """Four images of 64×48, in the window's queue in the order of their names, and none of them blind."""
    added = add_images(store, tmp_path / "eyes", ["a.png", "b.png", "c.png", "d.png"])
    set_blind_share(store, list_databases(store)[0], 0)
    window.workspace.reload()
    choose(window.view.show_tab("Annotate").filters.filter, IN_ORDER)
    return list(added.values())


@pytest.fixture
def app(qtbot, window, images):
    return Volunteer(qtbot, window)
