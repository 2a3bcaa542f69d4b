"""From a dropped folder to exports that other tools read, through a kill."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import supervision
from pycocotools.coco import COCO

import resources
from annotator.dataset_tab.export_dialog import ExportDialog
from annotator.preferences import Preferences
from annotator.window import MainWindow
from dataset import entries
from dataset.boxes import Origin
from tests.app.driving import Volunteer, click, press, settle

EYES = ["eye-0001.jpg", "eye-0002.jpg", "eye-0003.jpg", "eye-0004.jpg"]


@pytest.fixture
def reopen(qtbot, home):
    window = MainWindow(Preferences())
    yield window
    window.close()


def test_add_prefill_correct_confirm_kill_reopen_and_export(qtbot, request, home, tmp_path):
    folder = tmp_path / "눈 eyes"
    folder.mkdir()
    for name in EYES:
        shutil.copy(resources.FOLDER / "demo" / name, folder)
    command, pipe = [sys.executable, "-m", "tests.app.doomed", folder], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=Path(__file__).parents[2]) as first_day:
        seen = json.loads(first_day.stdout.readline())
        first_day.kill()
    proposed, corrected, unconfirmed = (
        [(region, tuple(box)) for region, box in seen[key]]
        for key in ("proposed", "corrected", "unconfirmed")
    )
    assert seen["status"] == "All edits saved" and not seen["torch"]
    assert [region for region, _ in proposed] == ["iris", "periocular"]
    assert corrected[0][1][2] - seen["was"][2] == pytest.approx(12, abs=1)

    window = request.getfixturevalue("reopen")
    window.open_project(window.recent[0])
    with qtbot.waitActive(window):
        window.show()
    settle(qtbot, window)
    app = Volunteer(qtbot, window)
    assert app.canvas.hasFocus()
    assert (app.path, app.boxes) == (EYES[3], unconfirmed) and app.caption.startswith("Edited")
    first, second, *_ = entries.iterate(window.workspace.store)
    assert first.author == "Ada L" and {mark.origin for mark in first.marks} == {Origin.ACCEPTED}
    assert {mark.origin for mark in second.marks} == {Origin.ACCEPTED, Origin.CORRECTED}

    expected = {EYES[0]: proposed, EYES[1]: corrected, EYES[2]: []}
    export(qtbot, window, "coco", tmp_path / "coco")
    (file,) = (tmp_path / "coco" / "annotations").glob("*.json")
    coco = COCO(file)
    assert expected == {
        Path(image["file_name"]).name: sorted(
            (coco.cats[each["category_id"]]["name"], (x, y, x + width, y + height))
            for each in coco.imgToAnns[image["id"]]
            for x, y, width, height in [each["bbox"]]
        )
        for image in coco.imgs.values()
    }
    export(qtbot, window, "voc", tmp_path / "voc")
    voc = supervision.DetectionDataset.from_pascal_voc(
        tmp_path / "voc" / "JPEGImages", tmp_path / "voc" / "Annotations"
    )
    read = [
        sorted(
            (voc.classes[kind], tuple(box))
            for kind, box in zip(found.class_id, found.xyxy.tolist(), strict=True)
        )
        for _, found in sorted(voc.annotations.items())
    ]
    assert read == list(expected.values())


def export(qtbot, window, kind, out):
    with qtbot.waitActive(window):
        window.activateWindow()
    press(window, "Ctrl+E")
    dialog = next(each for each in window.findChildren(ExportDialog) if each.isVisible())
    dialog.format.setCurrentIndex(dialog.format.findData(kind))
    dialog.images.setChecked(True)
    dialog.out.text.setText(str(out))
    click(dialog.action)
    settle(qtbot, window)
