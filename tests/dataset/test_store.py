import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dataset import entries, labels, outbox, schema
from dataset.boxes import Origin
from dataset.databases import list_databases
from dataset.entries import Selection
from dataset.errors import OcuboxError
from dataset.markers import STORE_FILE
from dataset.project import create_project, open_project
from dataset.records import Proposal
from dataset.revisions import State, Verdict
from dataset.saver import Safety, Saver
from dataset.statistics import summarise
from dataset.store import StoreError
from tests.support import add_images, entry_of, eye, say


@contextmanager
def long_write(store):
    """Another thread is the writer, as in a long import."""
    begun, finish = threading.Event(), threading.Event()

    def hold():
        with store.write():
            begun.set()
            finish.wait()

    (thread := threading.Thread(target=hold)).start()
    begun.wait()
    try:
        yield
    finally:
        finish.set()
        thread.join()


def until(saver, safety):
    for _ in range(600):
        if saver.settle().safety == safety:
            return
        threading.Event().wait(0.05)
    raise AssertionError(saver.status)


def test_the_migrations_build_todays_schema(any_store):
    def is_as_declared(part, name, kind, reflected, other):
        """A server's index for a filter lacks the database, and only a server counts by an index."""
        if name == "images_to_count":
            return any_store.on_server or reflected
        declared = other if reflected else part
        within = (
            kind == "index" and declared is not None and declared.columns.keys()[1:] == ["database_id", "id"]
        )
        return not (within and any_store.on_server and other is not None)

    with any_store.read() as connection:
        tables = [schema.metadata] if any_store.on_server else [schema.metadata, schema.caches]
        context = MigrationContext.configure(connection, opts={"include_object": is_as_declared})
        assert compare_metadata(context, tables) == []


def test_a_store_of_the_first_schema_is_upgraded_with_its_labels(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"])["a.png"]
    revision = say(any_store, image, eye())
    with any_store.write() as connection:
        local = []
        if not any_store.on_server:
            triggers = connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'trigger'")
            local += [f"DROP TRIGGER {name}" for name in triggers.scalars()]
            local += [f"DROP TABLE {name}" for name in schema.caches.tables]
            local += ["CREATE INDEX images_to_count ON images (database_id)"]
        for back in (
            *local,
            "DROP INDEX images_by_origin",
            "DROP INDEX images_asking",
            "DROP INDEX revisions_blind",
            "CREATE INDEX images_by_confidence ON images (state, confidence)",
            "UPDATE alembic_version SET version_num = '0001'",
        ):
            connection.exec_driver_sql(back)
    with open_project(any_store.folder) as again:
        test_the_migrations_build_todays_schema(again)
        assert labels.history(again, image.id) == [revision]
        assert entries.tally(again, Selection(), "state") == {(State.LABELLED,): 1}
        assert [entry.image for entry in entries.iterate(again, Selection(search="A.P"))] == [image]


def test_a_revision_is_stored_once_however_often_it_is_sent(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"])["a.png"]
    revision = say(any_store, image, eye(), author="Zoë'); --")
    assert labels.append(any_store, [revision, revision]) == 0
    with open_project(any_store.folder) as again:
        assert labels.history(again, image.id) == [revision]


def test_a_failed_write_keeps_nothing(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"])["a.png"]
    with pytest.raises(KeyboardInterrupt), any_store.write():
        say(any_store, image, eye())
        raise KeyboardInterrupt
    assert entry_of(any_store, image).state == State.TODO and not labels.history(any_store, image.id)


def test_selections_and_counts(any_store, tmp_path):
    a, b, c, d = add_images(any_store, tmp_path / "eyes", ["A_1%.png", "b.png", "c.png", "d.png"]).values()
    say(any_store, a, eye(origin=Origin.PAGE))
    say(any_store, b, eye(), Verdict.DRAFT)
    say(any_store, c, verdict=Verdict.FLAG)
    entries.save_proposals(any_store, [(c.id, Proposal((), 0.9, "m")), (d.id, Proposal((), 0.2, "m"))])

    def found(**fields):
        return [entry.image for entry in entries.iterate(any_store, Selection(**fields))]

    assert found(to_do=True) == [b, c, d]
    assert found(search="a_1%") == found(search="%") == found(origins=("page",)) == [a]
    assert (found(drafted=True), found(flagged=True), found(not_proposed_by="m")) == ([b], [c], [a, b])
    assert [entry.image for entry in entries.page(any_store, Selection(), c.id, 5, backwards=True)] == [b, a]
    (summary,) = summarise(any_store, list_databases(any_store))
    assert (summary.images, summary.done, summary.proposed, summary.drafts, summary.flagged) == (
        4,
        1,
        2,
        1,
        1,
    )


def test_an_edit_made_during_a_long_import_is_safe_and_goes_in_after_it(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"])["a.png"]
    revision = image.revise([], "first", Verdict.CONFIRMED, eye())
    with closing(Saver(any_store)) as saver:
        with long_write(any_store):
            saver.save([revision])
            until(saver, Safety.WAITING)
            assert outbox.waiting(any_store.folder) == saver.histories([image.id])[image.id] == [revision]
            assert entry_of(any_store, image).state == State.TODO
        until(saver, Safety.SAVED)
    assert labels.history(any_store, image.id) == [revision] and not outbox.waiting(any_store.folder)


def test_edits_left_waiting_go_in_when_the_project_is_next_opened(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"])["a.png"]
    with outbox.Outbox(any_store.folder) as box:
        box.keep([image.revise([], "first", Verdict.CONFIRMED, eye())])
    with open_project(any_store.folder) as again:
        assert entry_of(again, image).marks == eye()


def test_an_edit_that_cannot_be_written_anywhere_is_reported_and_tried_again(store, tmp_path):
    image = add_images(store, tmp_path / "eyes", ["a.png"])["a.png"]
    (store.folder / "waiting").touch()  # a file where the outbox's folder would be
    with closing(Saver(store)) as saver:
        with long_write(store):
            saver.save([image.revise([], "first", Verdict.CONFIRMED, eye())])
            until(saver, Safety.FAILED)
        until(saver, Safety.SAVED)
    assert entry_of(store, image).marks == eye()


def test_a_full_disk_gets_a_message_and_keeps_what_was_there(store, tmp_path):
    image = add_images(store, tmp_path / "eyes", ["a.png"])["a.png"]
    say(store, image, eye())
    with pytest.raises(StoreError, match="is full"), store.write() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        say(store, image, verdict=Verdict.NO_EYE, note="x" * 100_000)
    assert entry_of(store, image).marks == eye()


def test_a_second_machine_is_told_why_not_and_what_to_use(store, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "second")
    with pytest.raises(OcuboxError, match=r"is open on the machine.*ocubox handout"):
        open_project(store.folder)
    store.close()
    open_project(store.folder).close()


def test_a_store_from_a_newer_version_is_refused_untouched(store):
    store.close()
    file = store.folder / STORE_FILE
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = file.read_bytes()
    with pytest.raises(OcuboxError, match="newer version"):
        open_project(store.folder)
    assert file.read_bytes() == before


def test_a_project_is_not_made_among_other_files(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(OcuboxError, match="neither new nor empty"):
        create_project(tmp_path)


def test_of_several_that_create_a_project_at_once_one_does(tmp_path):
    def create(name):
        with create_project(tmp_path / "new") as store:
            store.set_setting(name, 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, "abcd"))
    with open_project(tmp_path / "new") as store:
        assert list(map(store.setting, "abcd")) == [1] * 4
