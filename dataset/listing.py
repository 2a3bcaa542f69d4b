"""Reading many images without their labels, which is several times as quick as reading entries."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, Table, bindparam, select

from dataset.batching import batches
from dataset.cancelling import heed
from dataset.records import Image
from dataset.schema import images
from dataset.store import Store

IMAGES = select(*(images.c[name] for name in Image._fields))
AMONG_IDS = images.c.id.in_(bindparam("ids", expanding=True))
_BY_ID = IMAGES.where(AMONG_IDS)
_PAGE = 5000


class Place(NamedTuple):
    """As little as tells where an image is. It takes a third of an `Image`'s memory."""

    id: int
    database_id: int
    path: str


def pages(store: Store, query: Select, key: ColumnElement[Any]) -> Iterator[list[Row]]:
    """A query's rows in the order of a unique `key`, which is its first column. Inside `store.read()` all pages
    are of one snapshot, and outside it none keeps one open."""
    following = query = query.order_by(key).limit(_PAGE)
    while True:
        heed()
        with store.read() as connection:
            rows = list(connection.execute(following).all())
        if not rows:
            return
        yield rows
        following = query.where(key > rows[-1][0])


def iterate_images(store: Store) -> Iterator[Image]:
    for rows in pages(store, IMAGES, images.c.id):
        yield from map(Image._make, rows)


def places_in(store: Store, table: Table, condition: ColumnElement[bool]) -> Iterator[Place]:
    for rows in pages(store, select(*(table.c[name] for name in Place._fields)).where(condition), table.c.id):
        yield from map(Place._make, rows)


def fetch_images(store: Store, image_ids: Iterable[int]) -> dict[int, Image]:
    """Those that the store has, by id."""
    return {row[0]: Image._make(row) for row in rows_by_id(store, _BY_ID, image_ids)}


def rows_by_id(store: Store, query: Select, image_ids: Iterable[int]) -> list[Row]:
    """Of a query that has the condition `AMONG_IDS`, from one snapshot."""
    with store.read() as connection:
        return [row for ids in batches(image_ids) for row in connection.execute(query, {"ids": ids}).all()]
