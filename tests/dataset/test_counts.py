"""SQLite's running counts agree with the images, whatever has been done to them."""

import random
from collections import Counter

import pytest
from sqlalchemy import delete, func, insert, select, update

from dataset import entries, schema
from dataset.boxes import REGIONS
from dataset.databases import create_database
from dataset.entries import Selection
from dataset.maintenance import remove_database
from dataset.schema import holds, images

VALUES = {
    "state": ("todo", "labelled", "partial"),
    "regions": (0, 1, 3),
    "author": (None, "first", "second"),
    "origin": (None, "drawn", "page"),
    "split": (None, "train", "test"),
    "sensor": (None, "", "7"),
    "problem": (None, None, "missing"),
    "model": (None, "bundled"),
    "hash": ("", "a", "b"),
    "subject": (None, "", "007", "7"),
    **dict.fromkeys(("drafted", "flagged", "wants_opinion", "waits"), (False, True)),
}
NARROWING = {
    "states": (("todo",), ("labelled", "partial")),
    "volunteer": ("first", "second"),
    "splits": (("train",),),
    "author": ("first",),
    "origins": (("drawn",),),
    "not_proposed_by": ("bundled",),
    **dict.fromkeys(("to_do", "drafted", "flagged", "asking", "readable", "proposed"), (False, True)),
}


def some(draw, choices, count):
    return {name: draw.choice(choices[name]) for name in draw.sample(sorted(choices), count)}


def churn(store, draw):
    databases = [create_database(store, name, store.folder / name, REGIONS) for name in "abc"]
    with store.write() as connection:
        for number in range(1, 200):
            facts = {"database_id": draw.choice(databases).id, "path": f"{number}.png", "stamp": ""}
            facts |= {"width": 8, "height": 8, "hash": "a"} | some(draw, VALUES, 3)
            connection.execute(insert(images).values(facts))
            if draw.random() < 0.3:
                connection.execute(
                    insert(holds).values(image_id=number, holder=draw.choice(("first", "third")))
                )
            chosen = images.c.id % 17 == draw.randrange(17)
            connection.execute(update(images).where(chosen).values(some(draw, VALUES, draw.randint(1, 3))))
            connection.execute(delete(images).where(images.c.id == draw.randrange(1, 5 * number)))
    remove_database(store, databases[0])
    return databases


@pytest.mark.parametrize("seed", range(3))
def test_the_kept_counts_are_those_of_the_images(store, seed):
    churn(store, random.Random(seed))
    with store.read() as connection:
        for count in (schema.kinds, schema.subjects):
            kept = connection.execute(select(count.kept)).all()
            actual = Counter(tuple(row[:-1]) for row in connection.execute(select(count.each)))
            assert {tuple(row[:-1]): row.total for row in kept} == actual
            assert len(kept) == len(actual) > 5


@pytest.mark.parametrize("seed", range(3))
def test_a_tally_agrees_with_counting_one_by_one(store, seed):
    draw = random.Random(seed)
    databases, found = churn(store, draw), 0
    for _ in range(100):
        among = tuple(database.id for database in draw.sample(databases, draw.randint(0, 2)))
        selection = Selection(among, **some(draw, NARROWING, draw.randint(0, 3)))
        query = select(images.c.split, func.count()).where(selection.condition()).group_by(images.c.split)
        with store.read() as connection:
            actual = {(side,): total for side, total in connection.execute(query)}
        assert dict(entries.tally(store, selection, "split")) == actual
        assert entries.count(store, selection) == sum(actual.values())
        found += bool(actual)
    assert found > 30
