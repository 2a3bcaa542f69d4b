"""Taking what can still be read of a damaged store into the backup that replaces it."""

import sqlite3
from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select

from dataset import codec, entries, labels, schema
from dataset.batching import batches
from dataset.revisions import Revision, heads
from dataset.store import Store


def readable(damaged: sqlite3.Connection, table: str) -> list[sqlite3.Row]:
    """In order. Reads from both ends, since reading stops at the first damaged page."""
    found: dict[int, sqlite3.Row] = {}
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.Error):
            for row in damaged.execute(f"SELECT rowid AS place, * FROM {table} ORDER BY rowid {order}"):
                if row["place"] in found:
                    break
                found[row["place"]] = row
    return [found[place] for place in sorted(found)]


def readable_revisions(damaged: sqlite3.Connection) -> tuple[list[Revision], bool]:
    """And whether those are all."""
    found = []
    for row in readable(damaged, "revisions"):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            found.append(codec.unpack_revision(dict(row)))
    return found, _is_whole(damaged, "revisions", "note", len(found))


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


def rescue_records(store: Store, damaged: sqlite3.Connection) -> tuple[list[int], bool]:
    """Settings, databases, images with their subjects and splits, and releases. Returns the ids of the images whose
    labels must be worked out again, and whether all of these could be read."""
    with store.write() as connection:
        _put(connection, "REPLACE", "settings", settings := readable(damaged, "settings"))
        _bring_up_to_date(connection, "databases", databases := readable(damaged, "databases"))
        homes, images = set(connection.scalars(select(schema.databases.c.id))), readable(damaged, "images")
        _bring_up_to_date(
            connection, "images", ours := [row for row in images if row["database_id"] in homes]
        )
        releases = [row for row in readable(damaged, "releases") if _rescue_release(connection, damaged, row)]
    read = {
        ("settings", "value"): settings,
        ("databases", "root"): databases,
        ("images", "stamp"): images,
        ("releases", "databases"): releases,
    }
    return [row["id"] for row in ours], all(_is_whole(damaged, *key, len(rows)) for key, rows in read.items())


def _is_whole(damaged: sqlite3.Connection, table: str, unindexed: str, count: int) -> bool:
    try:
        return damaged.execute(f"SELECT count({unindexed}) FROM {table}").fetchone()[0] == count
    except sqlite3.Error:
        return False


def _put(connection: Connection, verb: str, table: str, rows: Sequence[sqlite3.Row]) -> None:
    if rows:
        columns = rows[0].keys()[1:]
        into = f"{table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        connection.exec_driver_sql(f"{verb} INTO {into}", [row[1:] for row in rows])


def _bring_up_to_date(connection: Connection, table: str, rows: Sequence[sqlite3.Row]) -> None:
    """A row that the backup once had and now lacks was forgotten, and stays so."""
    last = (
        connection.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).scalar() or 0
    )
    for some in batches(row for row in rows if row["id"] <= last):
        changes = ", ".join(f"{column} = ?" for column in some[0].keys()[2:])
        update = f"UPDATE OR IGNORE {table} SET {changes} WHERE id = ?"
        connection.exec_driver_sql(update, [(*row[2:], row["id"]) for row in some])
    _put(connection, "INSERT OR IGNORE", table, [row for row in rows if row["id"] > last])


def _rescue_release(connection: Connection, damaged: sqlite3.Connection, release: sqlite3.Row) -> bool:
    """Whole or not at all. It takes the place of one of its name that was deleted since the backup."""
    c = schema.releases.c
    if connection.scalar(select(c.time).where(c.name == release["name"])) == release["time"]:
        return True
    try:
        rows = damaged.execute("SELECT * FROM released WHERE release_id = ?", (release["id"],)).fetchall()
    except sqlite3.Error:
        return False
    connection.execute(delete(schema.releases).where(c.name == release["name"]))
    key = connection.exec_driver_sql(
        "INSERT INTO releases (name, time, databases) VALUES (?, ?, ?)", release[2:]
    ).lastrowid
    for some in batches(rows):
        connection.execute(insert(schema.released), [dict(row) | {"release_id": key} for row in some])
    return True
