import os
import shutil
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from dataset import labels, outbox
from dataset.outbox import Outbox
from dataset.project import open_project
from dataset.revisions import Verdict
from dataset.saver import Safety, Saver
from dataset.store import StoreError
from tests.support import add_images, eye

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")

DYING = """
import os, sys
from pathlib import Path
from dataset import entries, labels
from dataset.project import open_project
from dataset.revisions import Verdict
from dataset.saver import Saver

store = open_project(Path(sys.argv[1]))
labels.append = lambda *_, **__: os._exit(9)
saver = Saver(store)
saver.save([entry.image.revise([], "first", Verdict.NO_EYE) for entry in entries.iterate(store)])
saver.settle(60)
"""


@pytest.fixture
def edits(store, tmp_path):
    images = add_images(store, tmp_path / "eyes", ["a.png", "b.png"]).values()
    return [image.revise([], "first", Verdict.CONFIRMED, eye()) for image in images]


def stored(store, edits):
    with open_project(store.folder) as again:
        return [each for edit in edits for each in labels.history(again, edit.image_id)]


def files(store):
    return sorted(store.folder.glob("waiting/*"))


def test_a_process_that_dies_before_the_store_has_its_edits_loses_none(store, edits):
    assert subprocess.run([sys.executable, "-c", DYING, store.folder]).returncode == 9
    assert [revision.verdict for revision in stored(store, edits)] == [Verdict.NO_EYE] * 2
    assert not files(store)


@posix
def test_an_outbox_writes_through_to_the_disk(store, edits):
    import fcntl

    with Outbox(store.folder) as box:
        box.keep(edits)
        assert fcntl.fcntl(box._file, fcntl.F_GETFL) & os.O_DSYNC


def test_where_it_cannot_each_new_edit_is_synced_whole(store, edits, monkeypatch):
    synced = []
    monkeypatch.setattr(outbox, "_SYNCED", 0)
    with Outbox(store.folder) as box:
        box.keep(edits[:1])
        monkeypatch.setattr(os, "fsync", lambda _: synced.append(outbox.waiting(store.folder)))
        box.keep(edits)
        box.keep(edits)
    assert synced == [edits]


def test_others_deliver_what_is_in_an_open_outbox_and_leave_its_file(store, edits):
    with Outbox(store.folder) as box:
        box.keep(edits[:1])
        assert stored(store, edits) == edits[:1]
        box.keep(edits[1:])
    assert stored(store, edits) == edits and not files(store)


def test_a_saver_leaves_no_copy_of_what_the_store_has(store, edits):
    with closing(Saver(store)) as saver:
        for edit in edits:
            saver.save([edit])
            assert saver.settle(60).safety == Safety.SAVED and not outbox.waiting(store.folder)
    assert not files(store) and stored(store, edits) == edits


@pytest.mark.parametrize("torn", [b'[{"id":', b"\0\0\0\0", b'\0\0"note":""}]\n'])
def test_a_line_that_was_cut_short_costs_no_earlier_one(store, edits, torn):
    with Outbox(store.folder) as box:
        box.keep(edits)
    (file,) = store.folder.glob("waiting/*.jsonl")
    whole = file.read_bytes()
    file.write_bytes(torn + b"\n" + whole)
    with pytest.raises(StoreError, match="is damaged"):
        stored(store, edits)
    file.write_bytes(whole + torn)
    assert stored(store, edits) == edits


@posix
@pytest.mark.parametrize("earlier", [0, 1])
def test_after_a_write_that_stopped_half_way_the_next_try_keeps_everything(store, edits, earlier):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Outbox(store.folder) as box:
        box.keep(edits[:earlier])
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))  # room for one edit and a half
        try:
            for _ in range(3):
                with pytest.raises(OSError, match="too large"):
                    box.keep(edits)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert outbox.waiting(store.folder) == edits[:earlier] and bool(files(store)) == earlier
        box.keep(edits)
    assert stored(store, edits) == edits and not files(store)


@posix
def test_a_saver_whose_outbox_was_deleted_makes_another(store, edits, monkeypatch):
    with monkeypatch.context() as patch, closing(Saver(store)) as saver:
        saver.save(edits[:1])
        saver.settle(60)
        shutil.rmtree(store.folder / "waiting")
        patch.setattr(labels, "append", lambda *_, **__: 1 / 0)
        saver.save(edits[1:])
        assert saver.settle(60).safety == Safety.WAITING and outbox.waiting(store.folder) == edits[1:]
    assert stored(store, edits) == edits


def test_a_saver_outlives_a_failure_that_nobody_foresaw(store, edits, monkeypatch):
    with closing(Saver(store)) as saver, monkeypatch.context() as patch:
        patch.setattr("dataset.codec.pack_revision", lambda _: 1 / 0)
        saver.save(edits)
        assert saver.settle(60) == (Safety.FAILED, "division by zero")
    assert stored(store, edits) == edits


@pytest.mark.parametrize("answers", [True, False])
def test_a_store_that_hangs_keeps_no_edit_from_the_outbox(store, edits, monkeypatch, answers):
    woken, append = threading.Event(), labels.append

    def hang(store, batch, **options):
        woken.wait()
        if not answers or batch == edits[1:]:
            raise StoreError("It is down.")
        append(store, batch, **options)

    with monkeypatch.context() as patch, closing(Saver(store)) as saver:
        patch.setattr("dataset.saver._ANSWER_SECONDS", 0)
        patch.setattr(labels, "append", hang)
        for count, edit in enumerate(edits, 1):
            saver.save([edit])
            assert saver.settle(60).safety == Safety.WAITING and outbox.waiting(store.folder) == edits[:count]
        if answers:
            woken.set()
    woken.set()
    assert stored(store, edits) == edits
