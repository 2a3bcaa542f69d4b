import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from annotator.team.conflict_dialog import ConflictDialog
from annotator.team.dialogs import AskDialog, HandoutDialog, InstructionsDialog, MergeDialog
from dataset import labels
from dataset.project import open_project
from dataset.revisions import State, Verdict
from dataset.team.instructions import read_instructions
from tests.app.driving import settle
from tests.support import add_images, entry_of, eye, say

WIDER = eye(iris=(24, 16, 56, 32))


@pytest.fixture
def images(store, tmp_path):
    return list(add_images(store, tmp_path / "eyes", ["a.png", "b.png", "c.png"]).values())


@pytest.fixture
def page(qtbot, images, window):
    page = window.view.show_tab("Dataset").show_page("Team")
    settle(qtbot, window)
    return page


def test_a_lead_instructs_hands_out_merges_and_asks(qtbot, window, page, store, images, tmp_path):
    def submit(dialog):
        dialog.action.click()
        settle(qtbot, window)

    (dialog := InstructionsDialog(window.workspace, page)).open()
    settle(qtbot, window)
    dialog.text.setPlainText("<b>Mind</b> the brow")
    dialog.examples.setPlainText("eyes/nothing.png")
    submit(dialog)
    assert "no image 'nothing.png'" in dialog.problem.text()
    dialog.examples.setPlainText("eyes\\a.png\n\n")
    submit(dialog)
    assert "has no label to show" in dialog.problem.text()
    say(store, images[0], eye(), author=labels.IMPORTER, note="boxes.csv")
    submit(dialog)
    assert read_instructions(store) == ("<b>Mind</b> the brow", (images[0].id,))

    (dialog := HandoutDialog(window.workspace, page)).open()
    dialog.volunteer.setText("Ana")
    dialog.out.text.setText(str(tmp_path / "ana"))
    QTest.mouseClick(dialog.count, Qt.MouseButton.LeftButton)
    QTest.keyClicks(dialog.count, "40")
    assert dialog.count.value == 40
    submit(dialog)
    with open_project(tmp_path / "ana") as theirs:
        say(theirs, images[1], eye(), author="Ana")
    (dialog := MergeDialog(window.workspace, page)).open()
    dialog.folder.text.setText(str(tmp_path / "ana"))
    submit(dialog)
    assert page.volunteers.items == [["Ana", "1", "0", "", "1"]]

    page.volunteers.selectRow(0)
    page.recall.click()
    (dialog := AskDialog(window.workspace, page)).open()
    submit(dialog)
    assert page.volunteers.items == [["Ana", "1", "0", "", "0"]]
    assert "still wanted on 1 image" in page.notes.text()


def test_one_key_settles_each_conflict(qtbot, window, page, store, images):
    for image in images:
        versions = {"Ana": eye(), "Ben": WIDER}
        labels.append(
            store, [image.revise([], name, Verdict.CONFIRMED, marks) for name, marks in versions.items()]
        )
    window.workspace.reload()
    settle(qtbot, window)
    page.settle.click()
    dialog = page.findChild(ConflictDialog)
    with qtbot.waitActive(dialog):
        dialog.activateWindow()

    def press(key, then_shown, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(dialog, key, modifier)
        settle(qtbot, window)
        assert (dialog.conflict and dialog.conflict.image) == then_shown

    settle(qtbot, window)
    press("1", images[1])
    press("Z", images[0], Qt.KeyboardModifier.ControlModifier)
    press("2", images[1])
    press("S", images[2])
    press("Z", images[1], Qt.KeyboardModifier.ControlModifier)
    press("S", images[2])
    press("A", None)
    first, second, third = (entry_of(store, image) for image in images)
    assert (first.marks, second.state, third.marks[0].box) == (WIDER, State.CONFLICT, (24, 16, 48, 32))
    assert dialog.heading.text().startswith("2 conflicts settled, and 1 skipped")
