"""Erasing a subject who has withdrawn consent."""

import hashlib

from sqlalchemy import select

from dataset.records import Database
from dataset.schema import forgotten
from dataset.store import Store


class Forgotten:
    """Knows a forgotten subject or image when it sees one, without holding either."""

    def __init__(self, store: Store) -> None:
        with store.read() as connection:
            self._digests = set(connection.scalars(select(forgotten.c.digest)))

    def covers(self, database: Database, subject: str | None, image_hash: str) -> bool:
        return bool(self._digests) and not self._digests.isdisjoint(
            _digests(database.id, subject, image_hash)
        )


def _digests(database_id: int, subject: str | None, image_hash: str) -> list[str]:
    facts = [subject and f"subject {database_id} {subject}", image_hash and f"image {image_hash}"]
    return [hashlib.sha256(fact.encode()).hexdigest() for fact in facts if fact]
