"""Erasing a subject who has withdrawn consent."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from dataset import outbox
from dataset.backups import backup_folder, list_backups
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.records import Database
from dataset.schema import forgotten, images, released, releases, revisions
from dataset.store import Store, batches, sqlite_engine


class Erasure(NamedTuple):
    """What forgetting a subject will erase."""

    database_id: int
    database: str
    subject: str
    image_ids: frozenset[int]
    """Theirs, and exact copies of theirs in any database."""
    hashes: frozenset[str]
    """Of every version of those images that the project has seen."""


class Forgotten:
    """Knows a forgotten subject or image when it sees one, without holding either."""

    def __init__(self, store: Store) -> None:
        with store.read() as connection:
            self._digests = set(connection.scalars(select(forgotten.c.digest)))

    def covers(self, database: Database, subject: str | None, image_hash: str) -> bool:
        return bool(self._digests) and not self._digests.isdisjoint(
            _digests(database.id, subject, [image_hash])
        )


def find_subject(store: Store, subject: str, database: str | None = None) -> Erasure:
    """Also in a database that was removed, as long as a release holds it."""
    with store.read() as connection:
        names = {
            then["id"]: then["name"]
            for all_ in connection.scalars(select(releases.c.databases))
            for then in all_
        }
        names |= {known.id: known.name for known in list_databases(store)}
        rows = [
            row
            for table in (images, released)
            for row in connection.execute(
                select(table.c.id, table.c.database_id, table.c.hash).where(table.c.subject == subject)
            )
            if database in (None, names[row.database_id])
        ]
        homes = sorted({row.database_id for row in rows})
        if not homes:
            where = f"'{database}'" if database else "the project"
            raise OcuboxError(
                f"There is no subject '{subject}' in {where}; give it as the paths have it, zeros too."
            )
        if len(homes) > 1:
            choices = ", ".join(names[home] for home in homes)
            raise OcuboxError(
                f"There is a subject '{subject}' in each of {choices}; say which database is meant."
            )
        ids, hashes = {row.id for row in rows}, {row.hash for row in rows if row.hash}
        for batch in batches(list(ids)):
            hashes.update(
                connection.scalars(select(revisions.c.image_hash).where(revisions.c.image_id.in_(batch)))
            )
        for batch in batches(hashes):
            ids.update(connection.scalars(select(images.c.id).where(images.c.hash.in_(batch))))
    return Erasure(homes[0], names[homes[0]], subject, frozenset(ids), frozenset(hashes))


def forget(store: Store, erasure: Erasure) -> None:
    """Erase them from the backups first and the store last, so that a stopped call can be made again. Image files,
    exports, hand-outs and runs are not touched."""
    outbox.deliver(store)
    for pattern in ("replaced-*", ".*.part*"):  # damaged or unfinished copies, which cannot be edited
        for file in backup_folder(store.folder).glob(pattern):
            file.unlink(missing_ok=True)
    for file in list_backups(store.folder):
        with Store(store.folder, sqlite_engine(file)) as backup:
            _erase(backup, erasure)
    _erase(store, erasure)


def _erase(store: Store, erasure: Erasure) -> None:
    with store.write() as connection:
        for table in (images, released):
            theirs = (table.c.database_id == erasure.database_id) & (table.c.subject == erasure.subject)
            connection.execute(delete(table).where(theirs))
            for batch in batches(erasure.hashes):
                connection.execute(delete(table).where(table.c.hash.in_(batch)))
        digests = set(_digests(erasure.database_id, erasure.subject, list(erasure.hashes)))
        if new := digests - set(connection.scalars(select(forgotten.c.digest))):
            connection.execute(insert(forgotten), [{"digest": digest} for digest in sorted(new)])
    store.compact()


def _digests(database_id: int, subject: str | None, hashes: Sequence[str]) -> list[str]:
    facts = [
        subject and f"subject {database_id} {subject}",
        *(f"image {digest}" for digest in hashes if digest),
    ]
    return [hashlib.sha256(fact.encode()).hexdigest() for fact in facts if fact]
