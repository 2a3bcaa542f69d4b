"""What a person waits for takes as many of SQLite's instructions in a large project as in a small one."""

from dataclasses import replace

import pytest
from sqlalchemy import insert

from annotator.annotate.scope import FILTERS, Scope
from dataset import entries, search
from dataset.boxes import REGIONS
from dataset.databases import create_database, list_databases
from dataset.entries import Selection
from dataset.project import create_project
from dataset.recent import latest_labels
from dataset.revisions import DONE_STATES, LABEL_STATES, OPEN_STATES
from dataset.schema import images, revisions
from dataset.statistics import summarise
from dataset.store import execute_many

AUDIT = Selection(states=LABEL_STATES, drafted=False, readable=True)
SELECTIONS = {name: Scope("first", name).selection for name in FILTERS} | {
    "review": Selection(states=OPEN_STATES, to_do=True, volunteer="first", flagged=False, readable=True),
    "pre-fill": Selection(states=OPEN_STATES, readable=True, not_proposed_by="model"),
    "audit of imports": replace(AUDIT, origins=("imported",)),
    "audit of drawings": replace(AUDIT, origins=("drawn",)),
    "audit of a volunteer": replace(AUDIT, author="second"),
}
SMALL, LARGE = 1200, 12_000
LABELLED = {"state": "labelled", "author": "second", "origin": "imported", "waits": False}
OPEN = {"state": "todo", "author": None, "origin": None, "waits": True}


def project(folder, size):
    """Three databases of that size: one untouched, one done, and one whose first half is done."""
    store = create_project(folder)
    facts = {"width": 8, "height": 8, "stamp": "", "hash": "0"}
    said = {"image_hash": "0", "parents": "", "author": "second", "time": 0, "verdict": "confirmed"}
    said |= {"marks": "[]", "regions": 3, "blind": False, "note": ""}
    for number, done in enumerate((0, size, size // 2)):
        ours = facts | {"database_id": create_database(store, f"eyes{number}", folder, REGIONS).id}
        rows = [
            ours | {"id": number * size + i + 1, "path": f"eye{i:05}.jpg"} | (LABELLED if i < done else OPEN)
            for i in range(size)
        ]
        with store.write() as connection:
            execute_many(connection, insert(images), rows)
            words = [said | {"id": str(row["id"]), "image_id": row["id"]} for row in rows[:done]]
            execute_many(connection, insert(revisions), words)
    search.catch_up(store)
    return store


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with (
        project(tmp_path_factory.mktemp("a"), SMALL) as small,
        project(tmp_path_factory.mktemp("b"), LARGE) as large,
    ):
        yield small, large


def assert_level(stores, work):
    def instructions(store):
        counted = []
        with store.read() as connection:
            driver = connection.connection.driver_connection
            driver.set_progress_handler(lambda: counted.append(1), 100)
            work(store)
            driver.set_progress_handler(None, 0)
        return len(counted)

    small, large = map(instructions, stores)
    assert large <= 1.2 * small + 2


@pytest.mark.parametrize("databases", [(), (1,), (2,), (3,), (2, 3)])
@pytest.mark.parametrize("name", SELECTIONS)
def test_a_page_reads_no_further_than_its_own_images(stores, name, databases):
    selection = replace(SELECTIONS[name], databases=databases)
    assert_level(stores, lambda store: entries.page(store, selection, None, 24))
    assert_level(stores, lambda store: entries.page(store, selection, 10**6, 5, backwards=True))


@pytest.mark.parametrize("blind", [True, False, None])
@pytest.mark.parametrize("origin", ["drawn", "imported"])
def test_the_latest_labels_are_found_without_reading_the_rest(stores, origin, blind):
    selection = replace(AUDIT, databases=(3,) if origin == "drawn" else (), origins=(origin,))
    assert_level(stores, lambda store: latest_labels(store, selection, 20, blind))


@pytest.mark.parametrize("databases", [(), (3,)])
def test_the_opinions_that_wait_are_counted_without_reading_the_rest(stores, databases):
    asked = Selection(databases, DONE_STATES, True, "first", drafted=False, asking=True, readable=True)
    assert_level(stores, lambda store: entries.some_ids(store, asked))


@pytest.mark.parametrize("name", SELECTIONS)
def test_images_are_counted_without_reading_them(stores, name):
    assert_level(stores, lambda store: entries.tally(store, SELECTIONS[name], "database_id", "split"))


def test_the_databases_are_summarised_without_reading_their_images(stores):
    assert [summary.done for summary in summarise(stores[0], list_databases(stores[0]))] == [
        0,
        SMALL,
        SMALL / 2,
    ]
    assert_level(stores, lambda store: summarise(store, list_databases(store)))


def test_the_authors_are_found_without_reading_their_images(stores):
    assert entries.authors(stores[0]) == ["second"]
    assert_level(stores, entries.authors)


@pytest.mark.parametrize("name", SELECTIONS)
def test_an_index_changes_no_answer(stores, name):
    for databases in ((), (3,), (1, 2)):
        selection = replace(SELECTIONS[name], databases=databases)
        ids = [entry.image.id for entry in entries.iterate(stores[0], selection)]
        assert ids == sorted(set(ids)) and len(ids) == entries.count(stores[0], selection)
        assert [entry.image.id for entry in entries.page(stores[0], selection, None, 1500)] == ids[:1500]
