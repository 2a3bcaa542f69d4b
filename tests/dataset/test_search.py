from unicodedata import normalize

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import delete, insert, select

from dataset import entries, search
from dataset.boxes import REGIONS
from dataset.databases import create_database
from dataset.entries import Selection
from dataset.forgetting import find_subject, forget
from dataset.schema import BLOCK, block_names, databases, images

PATHS = {
    1: "Ana/left_1.png",
    BLOCK - 1: "Ana/100%.png",
    BLOCK: "Zebedee/left_1.png",
    BLOCK + 1: "bo/" + normalize("NFD", "눈.png"),
    2 * BLOCK: "Émile/1.png",
    3 * BLOCK: "bo/ana.png",
    4 * BLOCK - 1: "left/1.png",
    5 * BLOCK + 7: "cy/leftX1.png",
}


def fill(store):
    database = create_database(store, "eyes", store.folder, REGIONS)
    facts = {"database_id": database.id, "width": 8, "height": 8, "stamp": ""}
    with store.write() as connection:
        for key, path in PATHS.items():
            own = {"id": key, "path": path, "hash": str(key), "subject": path.partition("/")[0]}
            connection.execute(insert(images), facts | own)
    search.catch_up(store)
    return store


def found(store, text, after=None, count=10, backwards=False):
    return [e.image.id for e in entries.page(store, Selection(search=text), after, count, backwards)]


@pytest.fixture
def filled(store):
    return fill(store)


def test_a_name_is_found_as_it_is_typed(any_store):
    fill(any_store)
    assert found(any_store, "ANA") == [1, BLOCK - 1, 3 * BLOCK]
    assert found(any_store, "dee\\LEFT_") == [BLOCK]
    assert found(any_store, "눈") == [BLOCK + 1]
    assert found(any_store, "émile/") == found(any_store, "ÉMILE") == [2 * BLOCK]
    assert found(any_store, "%") == [BLOCK - 1]
    assert found(any_store, "nobody") == []


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_passing_over_blocks_loses_no_match(filled, data):
    path = data.draw(st.sampled_from(sorted(PATHS.values())))
    start = data.draw(st.integers(0, len(path) - 1))
    text = path[start : start + data.draw(st.integers(1, 12))].encode().swapcase().decode()
    after, count = data.draw(st.sampled_from(sorted(PATHS))), data.draw(st.integers(1, 4))
    matching = [key for key, path in PATHS.items() if text.lower() in path.lower()]
    assert found(filled, text) == matching
    assert found(filled, text, after, count) == [key for key in matching if key > after][:count]
    assert found(filled, text, after, count, True) == [key for key in matching[::-1] if key < after][:count]


def test_only_blocks_that_have_the_name_and_the_unfinished_last_are_searched(filled):
    with filled.read() as connection:
        spans = list(search.spans(connection, "zebedee"))
        assert spans == [(BLOCK, 2 * BLOCK - 1), (5 * BLOCK, 6 * BLOCK - 1)]
        assert list(search.spans(connection, "zebedee", backwards=True)) == spans[::-1]


@given(st.lists(st.text("ab1.]*é", min_size=1, max_size=5), min_size=1, max_size=6), st.data())
def test_an_outline_never_rules_out_a_name_that_its_block_has(names, data):
    name = f"/{data.draw(st.sampled_from(names))}/".encode()
    start = data.draw(st.integers(0, len(name) - 1))
    piece = name[start : data.draw(st.integers(start, len(name)))]
    assert not search._ruled_out([(0, search._outline(map(str.encode, names)))], [[piece]])


def test_an_outline_rules_out_the_numbers_of_other_blocks():
    outlines = [(n, search._outline(b"eye%06d.jpg" % (n * 1000 + i) for i in range(1000))) for n in range(30)]
    assert set(range(30)) - search._ruled_out(outlines, [[b"017123"]]) == {17}


def test_a_renamed_image_is_found_by_its_new_name_before_and_after_catching_up(filled):
    entries.update_images(filled, [{"image_id": BLOCK, "path": "moved.png"}])
    assert found(filled, "moved") == [BLOCK]
    search.catch_up(filled)
    assert found(filled, "moved") == [BLOCK] and not found(filled, "zebedee")


def test_a_forgotten_name_is_in_no_file(filled):
    def traces():
        return any(b"zebedee" in file.read_bytes().lower() for file in filled.folder.glob("ocubox.sqlite*"))

    filled.close()
    assert traces()
    forget(filled, find_subject(filled, "Zebedee"))
    filled.close()
    assert not traces() and found(filled, "눈") == [BLOCK + 1]


def test_the_names_of_a_removed_database_go_with_it(filled):
    with filled.write() as connection:
        connection.execute(delete(databases))
        assert set(connection.scalars(select(block_names.c.names))) == {b"//"}  # of the blocks with no image
