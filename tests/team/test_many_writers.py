"""Eight processes label one project at once, while some are killed."""

import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

from dataset import labels
from dataset.project import open_project
from dataset.team.moving import join, move_to_server
from tests import postgres
from tests.support import add_images


def label_together(folders, midway=lambda: None):
    """The ids of the edits that were acknowledged."""
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "cwd": Path(__file__).parents[2],
    }
    command = [sys.executable, "-m", "tests.team.labeller"]
    people = [subprocess.Popen([*command, folder, f"v{n}"], **pipes) for n, folder in enumerate(folders)]
    try:
        assert [person.stdout.readline() for person in people] == ["ready\n"] * 8
        for person in people:
            print(file=person.stdin, flush=True)
        acknowledged = []
        for turn, person in enumerate(people[:3]):
            acknowledged += [person.stdout.readline() for _ in range(2)]
            person.kill()
            if turn == 0:
                midway()
        acknowledged += [person.stdout.read() for person in people]
        assert [person.wait() for person in people[3:]] == [0] * 5
    finally:
        for person in people:
            with person:
                person.kill()
    return "".join(acknowledged).split()


def stored(folders, images):
    for folder in folders:
        with open_project(folder) as store:  # takes in what a killed process left waiting
            histories = labels.histories(store, [image.id for image in images.values()])
    return [revision for history in histories.values() for revision in history]


def test_on_one_sqlite_project(store, tmp_path):
    images = add_images(store, tmp_path / "eyes", [f"{number}.bmp" for number in range(120)], (64, 48))
    acknowledged = label_together([store.folder] * 8)
    counts = Counter(revision.id for revision in stored([store.folder], images))
    assert len(acknowledged) >= 117 and all(counts[revision_id] == 1 for revision_id in acknowledged)
    with store.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def test_on_a_server_that_is_restarted(store, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    restart = shlex.split(postgres.setting("OCUBOX_TEST_RESTART"))
    images = add_images(store, tmp_path / "eyes", [f"{number}.bmp" for number in range(400)], (64, 48))
    store.close()
    with postgres.empty_database("OCUBOX_TEST_RESTARTED") as address:
        move_to_server(store.folder, address)
        folders = [tmp_path / f"machine {number}" for number in range(8)]
        for folder in folders:
            join(folder, address)
        acknowledged = label_together(folders, lambda: subprocess.run(restart, cwd="/", check=True))
        revisions = stored(folders, images)
    counts = Counter(revision.id for revision in revisions)
    assert all(counts[revision_id] == 1 for revision_id in acknowledged)
    assert len(acknowledged) >= 400 - 3 * 6  # the killed still hold their last leases
    assert max(Counter(revision.image_id for revision in revisions).values()) == 1
