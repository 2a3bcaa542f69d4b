"""Each kind of work is killed at seeded random moments. OCUBOX_KILLS says how often; 29 makes 203 kills in all."""

import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import resources
from dataset import entries, labels, migrations
from dataset.adding import add_folder
from dataset.boxes import REGIONS
from dataset.databases import list_databases
from dataset.markers import EXPORT_FILE
from dataset.project import create_project, open_project
from dataset.revisions import Verdict, resolve
from dataset.team.handouts import hand_out
from prefill.detector import load_detector
from tests.support import add_images, eye
from training.manifest import prepare_run
from training.run import Run, Settings, Status
from training.worker import work

KILLS = int(os.environ.get("OCUBOX_KILLS", 2))
pytestmark = pytest.mark.timeout(150 * KILLS)
IMAGES = 600
REBUILDING_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{}"

def upgrade():
    with op.batch_alter_table("images", recreate="always") as table:
        table.add_column(sa.Column("later", sa.Text))
"""


def kills(template, arguments):
    """Yields a copy of the template's folder after each kill, and the lines that the victim printed. A run that
    ends before its kill is not counted, and shows how long the work takes."""
    chance, longest, killed = random.Random(template.name), None, 0
    folder = template.with_name("copy")
    while killed < KILLS:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(template, folder)
        command = [sys.executable, "-m", "tests.safety.victim", *map(str, arguments(folder))]
        environment = os.environ | {"OCUBOX_HOME": str(folder / "home")}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment, cwd=Path(__file__).parents[2]
        ) as victim:
            assert victim.stdout.readline() == "ready\n"
            began = time.monotonic()
            try:
                assert victim.wait(longest and chance.uniform(0, longest)) == 0
                longest = time.monotonic() - began
            except subprocess.TimeoutExpired:
                victim.kill()
                killed += 1
            printed = victim.stdout.read().split()
        yield folder, printed


def intact(folder):
    """The entries and revisions of a store that opens, is sound, and has labels that fit its revisions."""
    with open_project(folder) as store, store.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        assert not connection.exec_driver_sql("PRAGMA foreign_key_check").all()
        found = list(entries.iterate(store))
        histories = labels.histories(store, [entry.image.id for entry in found])
    for entry in found:
        assert resolve(histories[entry.image.id], REGIONS, entry.image.hash)[:2] == (entry.state, entry.marks)
    return found, [revision for history in histories.values() for revision in history]


def label(store, images):
    labels.append(store, [image.revise([], "first", Verdict.CONFIRMED, eye()) for image in images])


@pytest.fixture
def images(store, tmp_path):
    return list(add_images(store, tmp_path / "eyes", [f"{number}.jpg" for number in range(IMAGES)]).values())


def test_the_app_keeps_every_edit_that_it_showed_as_saved(store, images):
    store.close()
    shown_in_all = 0
    for folder, shown in kills(store.folder, lambda folder: ["annotate", folder]):
        assert set(shown) <= {revision.id for revision in intact(folder)[1]}
        shown_in_all += len(shown)
    assert shown_in_all


def test_an_import_is_all_or_nothing(store, images, tmp_path, ocubox):
    rows = "".join(f"{image.path},iris,24,16,40,32\n" for image in images)
    (file := tmp_path / "boxes.csv").write_text(f"image,class,x1,y1,x2,y2\n{rows}")
    store.close()
    for folder, _ in kills(store.folder, lambda folder: ["command", "import", folder, file]):
        assert len(intact(folder)[1]) in (0, IMAGES)
        ocubox("import", folder, file)
        assert len(intact(folder)[1]) == IMAGES


def test_prefill_leaves_the_labels_and_goes_on(store, tmp_path, ocubox):
    for copy in "ab":
        shutil.copytree(resources.FOLDER / "demo", tmp_path / "eyes" / copy)
    add_folder(store, tmp_path / "eyes")
    label(store, [entry.image for entry in entries.iterate(store)][::5])
    store.close()
    before = intact(store.folder)[1]
    for folder, _ in kills(store.folder, lambda folder: ["command", "prefill", folder]):
        assert intact(folder)[1] == before
        ocubox("prefill", folder)
        assert all(entry.marks or entry.proposal for entry in intact(folder)[0])


def test_a_merge_is_all_or_nothing(store, images, tmp_path, ocubox):
    hand_out(store, tmp_path / "ana", "Ana", list_databases(store))
    with open_project(tmp_path / "ana") as theirs:
        label(theirs, images)
    store.close()
    for folder, _ in kills(store.folder, lambda folder: ["command", "merge", folder, tmp_path / "ana"]):
        assert len(intact(folder)[1]) in (0, IMAGES)
        ocubox("merge", folder, tmp_path / "ana")
        assert intact(folder)[1] == intact(tmp_path / "ana")[1]


def test_no_half_written_export_looks_finished(store, images, tmp_path, ocubox):
    def files(out):
        shown = (file for file in out.glob("[!.]*/**/*") if file.is_file())
        return {file.relative_to(out): file.read_bytes() for file in shown}

    label(store, images[:100])
    ocubox("export", store.folder, store.folder / "out", "--format", "voc")
    label(store, images[100:])
    ocubox("export", store.folder, tmp_path / "whole", "--format", "voc")
    store.close()
    old, new = files(store.folder / "out"), files(tmp_path / "whole")

    def export(folder):
        return ["export", folder, folder / "out", "--format", "voc"]

    for folder, _ in kills(store.folder, lambda folder: ["command", *export(folder)]):
        assert not (folder / "out" / EXPORT_FILE).exists() or files(folder / "out") in (old, new)
        ocubox(*export(folder))
        assert files(folder / "out") == new


def test_a_migration_that_rebuilds_a_table_loses_nothing(store, images, tmp_path, monkeypatch):
    label(store, images)
    store.close()
    before = intact(store.folder)
    scripts = Path(shutil.copytree(migrations._FOLDER, tmp_path / "scripts"))
    (scripts / "versions" / "9000_later.py").write_text(
        REBUILDING_MIGRATION.format(migrations.versions()[-1])
    )
    monkeypatch.setattr(migrations, "_FOLDER", scripts)
    for folder, _ in kills(store.folder, lambda folder: ["migrate", folder, scripts]):
        assert intact(folder) == before
        assert list(folder.glob("backups/*-before-upgrade.sqlite"))


def test_a_training_job_resumes_to_a_model(tmp_path, ocubox):
    demo = resources.FOLDER / "demo"
    with create_project(tmp_path / "project") as store:
        add_folder(store, demo)
        ocubox("import", store.folder, demo / "boxes.csv")
        ocubox("split", store.folder)
        prepare_run(store, "run", Settings(size=64, batch=4, epochs=6, device="cpu"), (), print)
    for folder, _ in kills(store.folder, lambda folder: ["train", folder / "runs" / "run"]):
        run = Run(folder / "runs" / "run")
        assert run.state().status in (Status.QUEUED, Status.KILLED, Status.FINISHED)
        run.requeue()
        assert work(run.folder).status == Status.FINISHED
        assert load_detector(run.folder).detect_file(demo / "eye-0001.jpg").size == (640, 480)
        assert intact(folder) == intact(store.folder)
