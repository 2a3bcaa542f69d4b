"""What is mostly over at once shows its progress when it is not, and can be cancelled."""

import shutil
import threading
import time

import pytest

from annotator import tasks
from annotator.parts.live_page import NOT_COUNTED
from dataset import migrations
from dataset.cancelling import heed
from dataset.errors import OcuboxError
from dataset.project import Outdated, open_project
from dataset.team.report import report_on_team
from tests.app.driving import click, settle
from tests.safety.freeze import RELEASED


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(tasks, "_MODEST_MILLISECONDS", 20)


def held_up(monkeypatch, target, real):
    """The call goes on only once the event is set, and can be cancelled until then. Also gives each call's time."""
    go, calls = threading.Event(), []

    def slow(*arguments):
        calls.append(time.monotonic())
        while not go.wait(0.005):
            heed()
        return real(*arguments)

    monkeypatch.setattr(target, slow)
    return go, calls


@pytest.fixture
def counting(qtbot, window, images, monkeypatch):
    go, calls = held_up(monkeypatch, "annotator.team.page.report_on_team", report_on_team)
    page = window.view.show_tab("Dataset").show_page("Team")
    qtbot.waitUntil(lambda: "Counting the team's work" in window.view.status.tasks.text.text())
    return page, go, calls


def test_a_slow_count_can_be_cancelled(qtbot, window, counting):
    page, bar = counting[0], window.view.status.tasks
    assert not window.workspace.tasks.running  # so closing the project asks nothing
    click(bar.cancel)
    settle(qtbot, window)
    assert page.notes.text() == NOT_COUNTED and not bar.cancel.isVisible()


def test_a_slow_count_ends_when_its_page_is_left(qtbot, window, counting):
    window.view.show_tab("Annotate")
    settle(qtbot, window)
    assert counting[0].report is None and not window.view.status.tasks.text.text()


def test_coming_and_going_starts_no_second_count_beside_the_first(qtbot, window, counting):
    page, go, calls = counting
    for tab in ("Annotate", "Dataset") * 3:
        window.view.show_tab(tab)
    qtbot.waitUntil(lambda: len(calls) > 1)
    go.set()
    settle(qtbot, window)
    assert len(calls) == 2 and page.report is not None and page.notes.text() != NOT_COUNTED


def test_changes_during_a_slow_count_bring_one_more(qtbot, window, counting):
    page, go, calls = counting
    assert len(calls) == 1
    for _ in range(5):
        window.workspace.labels_changed.emit()
    go.set()
    settle(qtbot, window)
    assert len(calls) == 2 and page.report is not None


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED / "0.1.0" / "project", tmp_path / "old")


def test_a_cancelled_upgrade_leaves_both_projects_as_they_were(qtbot, window, store, old, monkeypatch):
    held_up(monkeypatch, "dataset.migrations.upgrade", migrations.upgrade)
    window.open_project(old)
    qtbot.waitUntil(lambda: "Upgrading the project" in window.task_bar.text.text())
    click(window.task_bar.cancel)
    settle(qtbot, window)
    assert window.workspace.store is store and not window.task_bar.isVisible() and not window.notifier.text
    with pytest.raises(Outdated):
        open_project(old, upgrade=False)


def test_an_opening_that_another_replaced_fails_in_silence(qtbot, window, store, old, monkeypatch):
    go = threading.Event()

    def out_of_reach(folder):
        go.wait(10)
        raise OcuboxError("The server is out of reach.")

    with monkeypatch.context() as patch:
        patch.setattr("annotator.window.open_at_once", out_of_reach)
        window.open_project(old.parent)
    window.open_project(old)
    qtbot.waitUntil(lambda: window.workspace.store is not store)
    go.set()
    settle(qtbot, window)
    assert "out of reach" not in window.notifier.text
