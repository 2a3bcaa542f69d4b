"""The Train tab, used as a researcher uses it."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog

from annotator.train_tab import scores
from annotator.train_tab.experiment_form import ExperimentForm
from dataset.boxes import Box
from dataset.databases import get_database
from dataset.progress import quiet
from tests.app.driving import settle
from tests.jobs.conftest import queue  # noqa: F401
from tests.jobs.support import add_discs, finished_run
from tests.support import say
from training import jobs
from training.manifest import prepare_run
from training.run import Point, Run, Settings, State, Status
from training.worker import work

PATIENCE = 240_000
LEFT = Qt.MouseButton.LeftButton
pytestmark = pytest.mark.usefixtures("queue")


@pytest.fixture
def labelled(store, tmp_path):
    return add_discs(store, tmp_path / "CASIA-Iris-Lamp")


@pytest.fixture
def tab(qtbot, window, labelled):
    window.workspace.reload()
    tab = window.view.show_tab("Train")
    settle(qtbot, window)
    return tab


def table(tab):
    return [line.cells for line in tab.details.results.table.items] if tab.details else []


def guessed(store, labelled, name, wrong=(), **settings):
    """A finished run that finds every box but those of the wrong entries."""
    boxes = [(e, [m._replace(origin=None, score=0.9) for m in e.marks if e not in wrong]) for e in labelled]
    trained = [entry for entry in labelled if entry.image.split == "train"]
    return finished_run(store, get_database(store, "CASIA-Iris-Lamp"), trained, boxes, name, **settings)


def test_from_train_to_the_table(qtbot, window, store, tab):
    form = tab.form
    qtbot.waitUntil(lambda: "Looking" not in form.device.currentText(), timeout=PATIENCE)
    assert "CPU" in form.device.itemText(form.device.count() - 1)
    assert "15 labelled" in form.databases.item(0).text()
    form.tuning.show(epochs=30, size=64, batch=3)
    qtbot.mouseClick(form.train, LEFT)
    qtbot.waitUntil(lambda: bool(table(tab)), timeout=PATIENCE)

    assert [(row["Run"], row["Region"], row["Images"]) for row in table(tab)] == [
        ("ocunet-1", "iris", "6"),
        ("ocunet-1", "periocular", "6"),
    ]
    assert float(table(tab)[0]["IoU"]) > 0.5
    assert table(tab)[0]["Published"] == "0.9608 (faster-rcnn)"
    details = tab.details
    details.turn_to(details.curves)
    assert [len(plot.listDataItems()) for plot in (details.curves.loss, details.curves.iou)] == [1, 2]
    details.turn_to(details.log)
    qtbot.waitUntil(lambda: "Finished." in details.log.toPlainText(), timeout=PATIENCE)
    assert form.name.placeholderText() == "ocunet-2"


def test_runs_are_compared_and_a_worst_image_is_one_click_from_its_label(qtbot, window, store, labelled, tab):
    missed = next(entry for entry in reversed(labelled) if entry.image.split == "test")
    guessed(store, labelled, "=good")
    guessed(store, labelled, "aid", quick=True)
    guessed(store, labelled, "poor", [missed])
    qtbot.waitUntil(tab.buttons["Compare all"].isEnabled, timeout=PATIENCE)
    qtbot.mouseClick(tab.buttons["Compare all"], LEFT)
    qtbot.waitUntil(lambda: len(table(tab)) == 4, timeout=PATIENCE)
    assert [(row["Run"], row["IoU"]) for row in table(tab)[:2]] == [("poor", "0.8333"), ("=good", "1.0000")]
    tab.details.results.copy()
    assert "\n'=good\tCASIA-Iris-Lamp\tiris\t6\t1.0000\t" in QApplication.clipboard().text()

    tab.details.turn_to(tab.details.worst)
    tiles = tab.details.worst.tiles
    qtbot.waitUntil(lambda: not tiles.item(0).icon().isNull(), timeout=PATIENCE)
    assert tiles.item(0).text() == f"IoU 0.000\n{missed.image.path}"
    with qtbot.waitSignal(window.workspace.images_requested) as request:
        qtbot.mouseClick(tiles.viewport(), LEFT, pos=tiles.visualItemRect(tiles.item(0)).center())
    assert window.workspace.tab == "Annotate" and request.args[0][0] == missed.image.id

    say(store, missed.image, [mark._replace(box=Box(0, 0, 4, 4)) for mark in missed.marks])
    window.workspace.reload()
    window.view.show_tab("Train")
    tab.details.turn_to(tab.details.results)
    qtbot.waitUntil(lambda: {row["IoU"] for row in table(tab)} == {"0.8333"}, timeout=PATIENCE)

    tab.runs.select({"aid"})
    assert not table(tab) and "labelling aid" in tab.details.notes.text()


def test_a_large_project_is_scored_in_another_process_with_the_same_figures(store, labelled, monkeypatch):
    run = guessed(store, labelled, "poor", labelled[::3])
    here, steps = scores.score(store, run, "test", False, quiet), set()
    monkeypatch.setattr(scores, "MANY_LABELS", len(labelled))
    monkeypatch.setattr(scores, "evaluate_run", None)
    assert scores.score(store, run, "test", False, lambda step, *_: steps.add(step)) == here
    assert len(here.lines) == 2 and "Scoring" in steps


def test_a_finished_run_becomes_the_prefill_and_is_saved(qtbot, window, store, tmp_path, tab, monkeypatch):
    monkeypatch.setattr("annotator.train_tab.run_actions.ask", lambda *_: True)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "mine.onnx"), ""))
    run = prepare_run(store, "circles", Settings("daugman"))
    work(run.folder)
    for action, news in (("Use for pre-fill…", "now pre-fills"), ("Save as ONNX…", "Saved")):
        qtbot.waitUntil(tab.buttons[action].isEnabled, timeout=PATIENCE)
        qtbot.mouseClick(tab.buttons[action], LEFT)
        qtbot.waitUntil(lambda words=news: words in window.notifier.text, timeout=PATIENCE)
    assert window.workspace.databases[0].model == "runs/circles"
    assert (tmp_path / "mine.onnx").read_bytes() == run.model_path.read_bytes()


def test_a_refusal_shows_under_the_form(qtbot, window, store, tab):
    tab.form.databases.tick_only([])
    qtbot.mouseClick(tab.form.train, LEFT)
    assert "tick one" in tab.form.problem.text()
    tab.form.databases.tick_only(["CASIA-Iris-Lamp"])
    tab.form.model.setCurrentText("fcn8s")
    qtbot.mouseClick(tab.form.train, LEFT)
    settle(qtbot, window)
    assert "masks" in tab.form.problem.text() and tab.form.masks.isVisible()
    assert tab.form.train.isEnabled() and not tab.runs.items


def test_a_killed_run_is_resumed_cancelled_and_deleted(qtbot, window, store, labelled, tab, monkeypatch):
    monkeypatch.setattr(jobs, "wake", lambda folder: None)  # so that it stays in the queue
    monkeypatch.setattr("annotator.train_tab.run_actions.ask", lambda *_: True)
    run = guessed(store, labelled, "lost")
    run.set_state(State(Status.RUNNING, "Training", 1, 4))
    qtbot.waitUntil(lambda: "was killed" in tab.problem.text(), timeout=PATIENCE)
    for action, states in (
        ("Resume", ["Queued, number 1"]),
        ("Cancel run", ["Cancelled at 25%"]),
        ("Delete…", []),
    ):
        qtbot.mouseClick(tab.buttons[action], LEFT)
        qtbot.waitUntil(lambda then=states: [s.describe() for s in tab.runs.items] == then, timeout=PATIENCE)
    assert not run.folder.exists()
    monkeypatch.undo()


def test_an_experiment_is_listed_started_and_reported(qtbot, window, store, tab, monkeypatch):
    opened = []
    monkeypatch.setattr("annotator.train_tab.experiment_form._show", opened.append)
    qtbot.mouseClick(tab.buttons["Experiments…"], LEFT)
    form = tab.findChild(ExperimentForm)
    qtbot.waitUntil(lambda: len(form.runs.items) == 6, timeout=PATIENCE)
    form.models.tick_only(["daugman"])
    qtbot.waitUntil(form.action.isEnabled, timeout=PATIENCE)
    assert [(row[0], row[-1]) for row in form.runs.items] == [
        ("regions-CASIA-Iris-Lamp-daugman-iris", "To do")
    ]
    qtbot.mouseClick(form.action, LEFT)
    qtbot.waitUntil(lambda: bool(opened), timeout=PATIENCE)
    assert "daugman apart" in opened[0].read_text("utf-8")
    assert Run(store.runs / "regions-CASIA-Iris-Lamp-daugman-iris").state().status == Status.FINISHED

    again = ExperimentForm(window.workspace, tab)
    again.open()
    qtbot.waitUntil(again.action.isEnabled, timeout=PATIENCE)
    assert again.action.text() == "Go on" and again.report.isVisible()
    assert again.runs.items[0][-1].startswith("Finished")


def test_the_curves_axis_gives_iou_as_a_fraction(qtbot, store, labelled, tab):
    run = guessed(store, labelled, "run")
    run.set_history(Point(epoch, epoch, 0.5, {"iris": 0.8 + epoch / 100}) for epoch in (1, 2))
    qtbot.waitUntil(lambda: any(seen.history for seen in tab.runs.selected), timeout=PATIENCE)
    tab.details.turn_to(tab.details.curves)
    for _ in range(2):  # pyqtgraph scales by the range of what was drawn before
        tab.details.curves.show_runs(tab.runs.selected)
        tab.details.curves.grab()
    assert tab.details.curves.iou.getAxis("left").autoSIPrefixScale == 1
