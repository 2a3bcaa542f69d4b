"""The Annotate tab in a project that others work on too."""

import pytest

from dataset import entries
from dataset.entries import Selection
from dataset.project import create_project, open_project
from dataset.team import leases
from dataset.team.moving import move_to_server
from tests.support import add_images


@pytest.fixture
def store(tmp_path, address):
    create_project(tmp_path / "project").close()
    move_to_server(tmp_path / "project", address)
    with open_project(tmp_path / "project") as store:
        yield store


def test_on_a_server_each_volunteer_gets_other_images(app, store, images, tmp_path):
    more = add_images(store, tmp_path / "eyes", ["e.png", "f.png"])
    assert leases.take(store, "second", [images[1].id, more["e.png"].id]) == {more["e.png"].id}
    app.reload()
    assert [row.path for row in app.tab.list.rows] == ["a.png", "b.png", "c.png", "d.png", "f.png"]
    app.press("N")
    app.window.show_welcome()
    assert entries.count(store, Selection(to_do=True, volunteer="second")) == 5


def test_a_server_asks_a_newcomer_for_their_name(window, store, monkeypatch):
    monkeypatch.setattr("annotator.window.QInputDialog.getText", lambda *_, text: ("third", True))
    window.preferences.set("author", None)
    window.show_project(open_project(store.folder))
    assert window.workspace.author == "third"
