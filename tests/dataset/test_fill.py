import shutil

import pytest

import resources
from dataset import entries, labels
from dataset.adding import add_folder
from dataset.boxes import Region
from dataset.databases import list_databases
from dataset.progress import Cancelled
from dataset.proposals import offered
from dataset.revisions import State, Verdict
from prefill import fill
from tests.support import entry_of, eye, say


@pytest.fixture
def images(any_store, tmp_path):
    shutil.copytree(resources.FOLDER / "demo", tmp_path / "eyes")
    add_folder(any_store, tmp_path / "eyes")
    return [entry.image for entry in entries.iterate(any_store)]


def test_prefill_leaves_peoples_work_alone_and_makes_no_label(any_store, images, ocubox):
    work = [say(any_store, images[0], eye()), say(any_store, images[1], eye(), Verdict.DRAFT)]
    say(any_store, images[2], eye(periocular=None), regions=[Region.IRIS])
    ocubox("prefill", any_store.folder)
    (database,) = list_databases(any_store)
    assert [labels.history(any_store, image.id) for image in images[:2]] == [[revision] for revision in work]
    assert offered(entry_of(any_store, images[0]), database) == ()
    assert {mark.region for mark in offered(entry_of(any_store, images[2]), database)} == {Region.PERIOCULAR}
    rest = [entry_of(any_store, image) for image in images[3:]]
    assert all(entry.state == State.TODO and entry.proposal and not entry.marks for entry in rest)


def test_prefill_picks_up_where_it_was_stopped(any_store, images, monkeypatch):
    monkeypatch.setattr(fill, "_SAVE_EVERY", 2)
    monkeypatch.setattr("prefill.detector.usable_cores", lambda: 1)

    def stop(step, done, total):
        if done >= 20:
            raise Cancelled

    with pytest.raises(Cancelled):
        fill.prefill(any_store, list_databases(any_store), progress=stop)
    kept = entries.count(any_store, entries.Selection(proposed=True))
    (report,) = fill.prefill(any_store, list_databases(any_store))
    assert kept > 0 and report.proposed + report.empty == len(images) - kept
