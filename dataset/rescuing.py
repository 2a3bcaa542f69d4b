"""Taking what can still be read of a damaged store into the backup that replaces it."""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from dataset import codec, entries, labels, schema
from dataset.backups import DAMAGE
from dataset.batching import batches
from dataset.records import Image
from dataset.revisions import Revision, heads
from dataset.store import Store

_Row = dict[str, Any]
_GARBLED = (ValueError, LookupError, TypeError, AttributeError)


class Read(NamedTuple):
    rows: list[Any]
    whole: bool
    """They are all that the table had."""


def read_table(
    damaged: sqlite3.Connection, table: str, take: Callable[[_Row], Any] = dict, where: str = "true"
) -> Read:
    """What `take` makes of each row that it can make sense of, in order. Reading stops at the first damaged page,
    so then it goes on from the other end."""
    found: dict[int, sqlite3.Row] = {}
    whole = False
    for order in ("ASC", "DESC"):
        with suppress(*DAMAGE):
            for row in damaged.execute(f"SELECT rowid, * FROM {table} WHERE {where} ORDER BY 1 {order}"):
                if row[0] in found:
                    break
                found[row[0]] = row
            else:
                whole = True
                break
    rows = []
    for _, row in sorted(found.items()):
        with suppress(*_GARBLED):
            rows.append(take(dict(zip(row.keys()[1:], row[1:], strict=True))))
    return Read(rows, whole and len(rows) == len(found))


def read_revisions(damaged: sqlite3.Connection) -> Read:
    return read_table(damaged, "revisions", lambda row: codec.unpack_revision(_plain(row)))


def rescue_revisions(store: Store, found: Collection[Revision]) -> tuple[int, int]:
    """How many of them were new to the store, and how many were left out."""
    known = entries.fetch(store, {revision.image_id for revision in found})
    histories = labels.histories(store, known)
    new = []
    for revision in (revision for revision in found if revision.image_id in known):
        past = histories[revision.image_id]
        if revision.id not in (ids := {earlier.id for earlier in past}):
            if not ids.issuperset(revision.parents):  # across a gap, it would seem to rival what it replaced
                revision = revision._replace(parents=heads(past))
            past.append(revision)
            new.append(revision)
    return labels.append(store, new), sum(revision.image_id not in known for revision in found)


def rescue_records(store: Store, damaged: sqlite3.Connection) -> bool:
    """All but the revisions. False if some could not be read."""
    settings = read_table(damaged, "settings", _with_json("value"))
    databases = read_table(damaged, "databases", _with_json("learning"))
    images, holds = read_table(damaged, "images", _image), read_table(damaged, "holds", _plain)
    with store.write() as connection:
        _put(connection, "REPLACE", "settings", settings.rows)
        if databases.whole:  # the others were removed since
            kept = {row["id"] for row in databases.rows} | {row["database_id"] for row in images.rows}
            connection.execute(delete(schema.databases).where(schema.databases.c.id.not_in(kept)))
        _bring_up_to_date(connection, "databases", "name", databases.rows)
        homes = set(connection.scalars(select(schema.databases.c.id)))
        _bring_up_to_date(
            connection, "images", "path", [row for row in images.rows if row["database_id"] in homes]
        )
        ids = set(connection.scalars(select(schema.images.c.id)))
        labels.refresh(store, sorted(ids))
        if holds.whole:
            connection.execute(delete(schema.holds))
        _put(connection, "INSERT OR IGNORE", "holds", [row for row in holds.rows if row["image_id"] in ids])
        return _rescue_releases(connection, damaged) and all(
            r.whole for r in (settings, databases, images, holds)
        )


def _plain(row: _Row) -> _Row:
    """A failing disk leaves zeros."""
    if any(isinstance(value, str) and "\0" in value for value in row.values()):
        raise ValueError
    return row


def _with_json(column: str) -> Callable[[_Row], _Row]:
    def take(row: _Row) -> _Row:
        json.loads(str(row[column]))
        return _plain(row)

    return take


def _image(row: _Row) -> _Row:
    """Without its label, which is worked out again, and without a proposal that is garbled."""
    proposal = dict.fromkeys(("proposal", "confidence", "model"))
    with suppress(*_GARBLED):
        codec.unpack_marks(row["proposal"])
        proposal = _plain({key: row[key] for key in proposal})
    return _plain({key: row[key] for key in (*Image._fields, "stamp")}) | proposal


def _put(connection: Connection, verb: str, table: str, rows: Sequence[_Row]) -> None:
    for some in batches(rows):
        into = f"{table} ({', '.join(some[0])}) VALUES ({', '.join(f':{key}' for key in some[0])})"
        connection.exec_driver_sql(f"{verb} INTO {into}", some)


def _bring_up_to_date(connection: Connection, table: str, unique: str, rows: Sequence[_Row]) -> None:
    """Rows first give up a `unique` value that has changed, since another may have it now. One that the backup
    once had and now lacks was forgotten, and stays so."""
    last = (
        connection.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).scalar() or 0
    )
    if known := [row for row in rows if row["id"] <= last]:
        give_up = f"{unique} = {unique} || ' (' || id || ')' WHERE {unique} != :{unique} AND"
        for change in (give_up, ", ".join(f"{key} = :{key}" for key in known[0] if key != "id") + " WHERE"):
            connection.exec_driver_sql(f"UPDATE OR IGNORE {table} SET {change} id = :id", known)
    _put(connection, "INSERT OR IGNORE", table, [row for row in rows if row["id"] > last])


def _rescue_releases(connection: Connection, damaged: sqlite3.Connection) -> bool:
    """Each whole or not at all. False if one is lost."""
    c = schema.releases.c
    releases, whole = read_table(damaged, "releases", _with_json("databases"))
    if whole:  # the others were deleted since
        connection.execute(delete(schema.releases).where(c.time.not_in([row["time"] for row in releases])))
    known = set(connection.scalars(select(c.time)))
    for release in (row for row in releases if row["time"] not in known):
        frozen = read_table(damaged, "released", _with_json("marks"), f"release_id = {release['id']:d}")
        if frozen.whole:
            _put(connection, "REPLACE", "releases", [release])
            _put(connection, "INSERT OR IGNORE", "released", frozen.rows)
        whole &= frozen.whole
    return whole
