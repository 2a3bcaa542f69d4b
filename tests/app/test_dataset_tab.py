"""A dataset lead's work in the real window."""

import json
import shutil

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QPushButton

from annotator.dataset_tab.facts import cells
from dataset import entries
from dataset.backups import list_backups
from dataset.boxes import Origin, Region
from dataset.databases import list_databases
from dataset.maintenance import remove_database
from dataset.releases import list_releases
from dataset.revisions import Verdict
from dataset.splits import split
from tests.app.driving import settle
from tests.formats.support import HEADER, boxes, write
from tests.support import add_images, eye, say, write_image

PATHS = [f"{subject}_{side}_1.png" for subject in ("01", "02", "03") for side in "LR"]


class Lead:
    """Clicks what a person would click, and waits for what follows."""

    def __init__(self, qtbot, window):
        self.window, self.wait = window, lambda: settle(qtbot, window)
        window.workspace.reload()
        self.tab = window.view.show_tab("Dataset")
        self.wait()

    @property
    def dialog(self):
        return next((one for one in self.tab.findChildren(QDialog) if one.isVisible()), None)

    def page(self, title):
        page = self.tab.show_page(title)
        self.wait()
        return page

    def click(self, text):
        buttons = (self.dialog or self.tab).findChildren(QPushButton)
        (found,) = [one for one in buttons if one.text() == text and one.isVisible()]
        assert found.isEnabled()
        QTest.mouseClick(found, Qt.MouseButton.LeftButton)
        self.wait()
        return self.dialog

    def run(self, title):
        next(command for command in self.tab.commands if command.title == title).attempt()
        self.wait()
        return self.dialog

    def type(self, text):
        QTest.keyClicks(self.dialog.focusWidget(), str(text))

    def enter(self):
        QTest.keyClick(self.dialog.focusWidget(), Qt.Key.Key_Return)
        self.wait()


@pytest.fixture
def images(store, tmp_path):
    images = add_images(store, tmp_path / "eyes", PATHS, layout="{subject}_{side}_*.png")
    say(store, images[PATHS[0]], eye())
    say(store, images[PATHS[1]], eye((2, 2, 12, 12), origin=Origin.PAGE), author="<b>second")
    say(store, images[PATHS[2]], verdict=Verdict.NO_EYE)
    return images


@pytest.fixture
def lead(qtbot, images, window):
    return Lead(qtbot, window)


@pytest.fixture
def opened(window):
    """The ids of the images that the Annotate tab was asked to show."""
    ids = []
    window.workspace.images_requested.connect(lambda more, _: ids.extend(more))
    return ids


def test_adding_a_folder_with_a_pattern_that_is_previewed(qtbot, window, store, tmp_path):
    for path in PATHS:
        write_image(tmp_path / "new" / path)
    lead = Lead(qtbot, window)
    assert "no images yet" in lead.page("Databases").note.text()
    dialog = lead.click("Add a folder…")
    lead.type(tmp_path / "new")
    qtbot.waitUntil(lambda: "Subjects are unknown" in dialog.verdict.text(), timeout=30_000)
    QTest.keyClicks(dialog.pattern, "{subject")
    lead.click("Add")
    assert "is no layout" in dialog.problem.text()
    QTest.keyClicks(dialog.pattern, "}_{side}_*")
    assert dialog.preview.items[1][:3] == ("01_R_1.png", "01", "right")
    dialog.regions.setCurrentText("Iris only")
    dialog.spectrum.setCurrentText("Near infrared")
    assert lead.click("Add") is None
    (database,) = list_databases(store)
    assert (database.name, database.regions, database.spectrum) == ("new", (Region.IRIS,), "nir")
    assert cells(lead.page("Databases").table.current, True)[:3] == ("new", 6, 3)


def test_the_counts_and_plots_follow_the_labels(lead, store, images, opened):
    page = lead.page("Databases")
    assert cells(page.table.current, True)[:5] == ("eyes", 6, 3, "–", "50%")
    assert page.facts["Progress"].text() == "2 labelled, 1 with no eye, 3 to do"
    assert page.facts["Labels were"].text() == "1 drawn, 1 accepted on a page"
    assert "<b>second (1)" in page.facts["Labelled by"].text()
    lead.window.workspace.record("Confirm", [images[PATHS[3]].revise([], "first", Verdict.CONFIRMED, eye())])
    lead.wait()
    assert page.facts["Progress"].text().startswith("3 labelled")

    plot = page.plots.positions
    point = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(100 * 7 / 64, 100 * 7 / 48)))
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=point)
    assert opened == [images[PATHS[1]].id]


def test_settings_and_adding_again(lead, store, tmp_path):
    write_image(tmp_path / "eyes/04_L_1.png")
    lead.click("Add again")
    assert "1 new" in lead.window.notifier.text
    dialog = lead.click("Settings…")
    assert dialog.pattern.currentText() == "{subject}_{side}_*.png"
    dialog.regions.setCurrentText("Iris only")
    lead.click("Save, and add again")
    assert [database.regions for database in list_databases(store)] == [(Region.IRIS,)]


def test_relinking_a_moved_folder(lead, store, tmp_path):
    before = boxes(store)
    shutil.move(tmp_path / "eyes", tmp_path / "moved")
    lead.page("Releases")
    assert "not there" in lead.page("Databases").folder.text()
    lead.click("Relink…")
    lead.type(tmp_path / "moved")
    lead.enter()
    assert lead.page("Databases").folder.text() == str(tmp_path / "moved")
    assert boxes(store) == before


def test_renaming_refuses_a_bad_name_in_the_dialog(lead):
    dialog = lead.click("Rename…")
    lead.type("a/b")
    lead.enter()
    assert "cannot name a database" in dialog.problem.text()
    dialog.name.setText("Lamp")
    lead.click("Rename")
    assert lead.dialog is None and lead.page("Databases").name.text() == "Lamp"


def test_removing_says_what_is_lost_and_enter_does_not_do_it(lead, store):
    assert "3 images" in lead.click("Remove…").loss.text()
    lead.enter()
    assert list_databases(store)
    lead.click("Remove, with its labels")
    assert not list_databases(store)
    assert any("before-remove" in file.name for file in list_backups(store.folder))
    assert not lead.page("Databases").details.isVisible()


def test_prefilling_a_database_in_another_style(lead, store):
    before = boxes(store)
    lead.click("Pre-fill…").box_style.setCurrentIndex(2)
    lead.click("Pre-fill")
    assert list_databases(store)[0].style == "tight"
    assert lead.page("Databases").table.current.proposed == 3
    assert boxes(store) == before


def test_importing_after_a_preview_in_which_a_class_is_mapped(lead, store, tmp_path):
    file = write(tmp_path / "old.csv", f"{HEADER}{PATHS[4]},Ojo,1,2,30,40\n{PATHS[0]},Ojo,1,2,30,40\n")
    dialog = lead.click("Import…")
    lead.type(tmp_path / "nothing")
    lead.enter()
    assert "no file or folder" in dialog.problem.text()
    dialog.source.text.setText(f'"{file}"')
    lead.enter()
    assert "'Ojo' (2)" in dialog.report.toPlainText() and not dialog.action.isEnabled()
    dialog.classes["Ojo"].setCurrentText("periocular")
    lead.wait()
    assert "Would import labels for 1 image" in dialog.report.toPlainText()
    before = boxes(store)
    assert PATHS[4] not in before
    lead.click("Import")
    assert boxes(store) == before | {PATHS[4]: [("periocular", 1, 2, 30, 40)]}
    assert "so kept: 1" in lead.window.notifier.text


def test_an_export_holds_the_edit_made_just_before(lead, store, images):
    dialog = lead.click("Export…")
    dialog.format.setCurrentText("Pascal VOC")
    lead.window.workspace.record("Confirm", [images[PATHS[5]].revise([], "first", Verdict.CONFIRMED, eye())])
    lead.click("Export")
    assert (store.folder / "exports/voc/Annotations/03_R_1.xml").exists()
    assert "Left out 2 images not labelled yet" in lead.window.notifier.text


def test_splitting_keeps_subjects_together_and_a_reset_asks_first(lead, store, monkeypatch):
    def sides():
        return {(entry.image.subject, entry.image.split) for entry in entries.iterate(store)}

    dialog = lead.click("Split…")
    dialog.ratios.setText("half")
    lead.click("Split")
    assert "not a split" in dialog.problem.text()
    dialog.ratios.setText("40 / 40 / 20")
    lead.click("Split")
    before = sides()
    assert sorted(side for _, side in before) == ["test", "train", "val"]
    dialog = lead.click("Split…")
    dialog.ratios.setText("1/0/0")
    dialog.reset.setChecked(True)
    for agreed in (False, True):
        monkeypatch.setattr("annotator.dataset_tab.project_dialogs.ask", lambda *_, agreed=agreed: agreed)
        lead.click("Split")
        assert (sides() != before) == agreed


def test_a_problem_opens_its_images(lead, store, images, tmp_path, opened):
    (tmp_path / "eyes" / PATHS[5]).unlink()
    page = lead.page("Problems")
    lead.click("Check")
    assert [finding.kind for finding in page.table.items] == ["missing file", "iris outside"]
    QTest.keyClick(page.kind, Qt.Key.Key_End)
    page.table.selectRow(0)
    QTest.keyClick(page.table, Qt.Key.Key_Return)
    assert opened == [images[PATHS[1]].id]
    assert lead.window.workspace.tab == "Annotate"
    remove_database(store, list_databases(store)[0], with_labels=True)
    lead.window.workspace.reload()
    lead.wait()
    assert not page.table.items


def test_a_release_is_frozen_compared_exported_and_deleted(lead, store, images, monkeypatch):
    page = lead.page("Releases")
    lead.click("Freeze a release…")
    lead.type("v1")
    lead.enter()
    say(store, images[PATHS[4]], eye())
    lead.click("Compare with")
    assert [difference[2:] for difference in page.differences.items] == [(PATHS[4], "added")]
    next(one for one in page.findChildren(QPushButton) if one.text() == "Export…").click()
    lead.click("Export")
    document = json.loads((store.folder / "exports/v1-coco/annotations/instances.json").read_bytes())
    assert [image["file_name"] for image in document["images"]] == PATHS[:3]
    monkeypatch.setattr("annotator.dataset_tab.releases_page.ask", lambda *_: True)
    lead.click("Delete…")
    assert not list_releases(store) and not page.table.items


def test_forgetting_a_subject(lead, store, monkeypatch):
    questions = []
    monkeypatch.setattr("annotator.dataset_tab.project_dialogs.ask", lambda *said: not questions.append(said))
    dialog = lead.run("Forget a subject…")
    lead.type("1")
    lead.enter()
    assert "no subject '1'" in dialog.problem.text()
    dialog.subject.setText("01")
    lead.enter()
    assert "2 images" in questions[0][3]
    assert "No run was trained on them" in lead.dialog.findChild(QPlainTextEdit).toPlainText()
    assert {entry.image.subject for entry in entries.iterate(store)} == {"02", "03"}


def test_backing_up_and_the_team_page(lead, store):
    lead.run("Back up now")
    assert any(file.name in lead.window.notifier.text for file in list_backups(store.folder))
    assert len(lead.page("Team").volunteers.items) == 2


def test_cancel_leaves_a_split_unmade(qtbot, window, store, images, monkeypatch):
    def split_and_cancel(*arguments):
        report = split(*arguments)
        window.workspace.tasks.running[-1].cancel()
        return report

    monkeypatch.setattr("annotator.dataset_tab.project_dialogs.split", split_and_cancel)
    lead = Lead(qtbot, window)
    lead.click("Split…")
    assert lead.click("Split").action.isEnabled()
    assert not any(entry.image.split for entry in entries.iterate(store))


def test_work_that_waits_for_another_writer_says_so_and_can_be_cancelled(qtbot, window, store, images):
    tasks = window.workspace.tasks
    with store.write():
        task = tasks.start("Renaming", lambda progress: window.workspace.store.set_setting("key", 1))
        qtbot.waitUntil(lambda: task.step == "Waiting for other work on the project")
        task.cancel()
        qtbot.waitUntil(lambda: task not in tasks.running)
    assert store.setting("key") is None
