"""Erasing a subject who has withdrawn consent."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from dataset import outbox
from dataset.backups import backup_folder, is_sound, list_copies
from dataset.batching import batches
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.markers import STORE_FILE
from dataset.progress import Progress, quiet, tracked
from dataset.records import Database
from dataset.schema import forgotten, images, released, releases, revisions
from dataset.store import Store, sqlite_engine
from dataset.words import spellings


class Erasure(NamedTuple):
    """What forgetting a subject will erase."""

    database_ids: frozenset[int]
    """More than one if the database was removed and added again."""
    database: str
    subject: str
    image_ids: frozenset[int]
    """Theirs, and exact copies of theirs in any database."""
    hashes: frozenset[str]
    """Of every version of those images that the project has seen."""
    roots: frozenset[Path] = frozenset()
    """By which their database is known if it is removed and added again, with another id."""


class Forgotten:
    """Knows a forgotten subject or image when it sees one, without holding either."""

    def __init__(self, store: Store) -> None:
        with store.read() as connection:
            self.digests = set(connection.scalars(select(forgotten.c.digest)))

    def covers(self, database: Database, subject: str | None, image_hash: str) -> bool:
        if not self.digests:
            return False
        return any(_covers(self.digests, home, subject, image_hash) for home in (database.id, database.root))


def find_subject(store: Store, subject: str, database: str | None = None) -> Erasure:
    """Also in a database that was removed, as long as a release or a backup holds it."""
    if erasure := _find(store, subject, database):
        return erasure
    for file in filter(is_sound, list_copies(store.folder)):
        with Store(store.folder, sqlite_engine(file)) as copy:
            if erasure := _find(copy, subject, database):
                return erasure
    # One who is forgotten already can be again, in case that was killed before the store was rewritten.
    digests = Forgotten(store).digests
    for known in list_databases(store):
        if database in (None, known.name) and _subject_digest(known.id, subject) in digests:
            return Erasure(frozenset([known.id]), known.name, subject, frozenset(), frozenset())
    where = f"'{database}'" if database else "the project"
    raise OcuboxError(f"There is no subject '{subject}' in {where}; give it as the paths have it, zeros too.")


def forget(store: Store, erasure: Erasure, progress: Progress = quiet) -> bool:
    """Image files, exports, hand-outs and runs are not touched. False if another program keeps the old pages."""
    homes: list[int | Path] = [*erasure.database_ids, *erasure.roots]
    digests = set(map(_image_digest, erasure.hashes))
    digests |= {_subject_digest(home, subject) for home in homes for subject in spellings(erasure.subject)}
    outbox.deliver(store)
    return _erase_everywhere(store, digests, progress)


def forget_again(store: Store, digests: set[str]) -> None:
    """Erase whoever another copy of the store has forgotten, if this one has not."""
    if digests - Forgotten(store).digests:
        _erase_everywhere(store, digests, quiet)


def _find(store: Store, subject: str, database: str | None) -> Erasure | None:
    with store.read() as connection:
        frozen = (then for all_ in connection.scalars(select(releases.c.databases)) for then in all_)
        places = [(then["id"], then["name"], Path(then["root"])) for then in frozen]
        places += [(known.id, known.name, known.root) for known in list_databases(store)]
        names = {key: name for key, name, _ in places}
        rows = [
            row
            for c in (images.c, released.c)
            for row in connection.execute(
                select(c.id, c.database_id, c.hash).where(c.subject.in_(spellings(subject)))
            )
            if database in (None, names[row.database_id])
        ]
        if not rows:
            return None
        homes = frozenset(row.database_id for row in rows)
        name, *others = sorted({names[home] for home in homes})
        if others:
            choices = ", ".join([name, *others])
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
    roots = frozenset(root for key, _, root in places if key in homes)
    return Erasure(homes, name, subject, frozenset(ids), frozenset(hashes), roots)


def _erase_everywhere(store: Store, digests: set[str], progress: Progress) -> bool:
    """From the copies first and the store last, so that a stopped call can be made again. A copy that is damaged
    or unfinished cannot be edited, so it goes whole."""
    copies, clean = list_copies(store.folder), True
    for file in tracked(copies, progress, "Erasing", len(copies) + 1):
        if is_sound(file):
            with Store(store.folder, sqlite_engine(file)) as copy:
                clean &= _erase(copy, digests)
        else:
            for ending in ("-wal", "-shm", ""):
                Path(f"{file}{ending}").unlink(missing_ok=True)
    for file in (*backup_folder(store.folder).glob(".*.part*"), *store.folder.glob(f".*-{STORE_FILE}.part*")):
        if not str(file).startswith(str(store.engine.url.database)):  # a store that is being restored is one
            file.unlink(missing_ok=True)
    return _erase(store, digests) and clean


def _erase(store: Store, digests: set[str]) -> bool:
    with store.write() as connection:
        for table in (images, released):
            rows = connection.execute(select(table.c.id, table.c.database_id, table.c.subject, table.c.hash))
            theirs = [row[0] for part in batches(rows) for row in part if _covers(digests, *row[1:])]
            for batch in batches(theirs):
                connection.execute(delete(table).where(table.c.id.in_(batch)))
        if new := digests - Forgotten(store).digests:
            connection.execute(insert(forgotten), [{"digest": digest} for digest in sorted(new)])
    return store.compact()


def _covers(digests: set[str], home: int | Path, subject: str | None, image_hash: str) -> bool:
    if subject and _subject_digest(home, subject) in digests:
        return True
    return bool(image_hash) and _image_digest(image_hash) in digests


@lru_cache(maxsize=2)  # a subject's images mostly follow each other
def _subject_digest(home: int | Path, subject: str) -> str:
    """Their database goes by its id or by its folder."""
    return _digest(f"subject {home} {subject}")


def _image_digest(image_hash: str) -> str:
    return _digest(f"image {image_hash}")


def _digest(fact: str) -> str:
    return hashlib.sha256(fact.encode()).hexdigest()
