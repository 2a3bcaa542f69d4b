import pytest

from annotator.preferences import Preferences
from annotator.theme import apply_theme
from annotator.window import MainWindow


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
    window.show_project(store)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield window
    monkeypatch.setattr("annotator.window.ask", lambda *_: True)
    window.close()
    window.deleteLater()
