"""Storing revisions and reading them back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import BindParameter, Connection, bindparam, insert, select, update

from dataset import codec
from dataset.batching import batches
from dataset.boxes import Region
from dataset.progress import Progress, quiet
from dataset.revisions import OPEN_STATES, Revision, State, resolve
from dataset.schema import databases, images, revisions
from dataset.store import PATIENCE, Store, execute_many

IMPORTER = "import"
"""The author of imported revisions."""

_IDS: BindParameter[list[int]] = bindparam("ids", expanding=True)
_HISTORIES = select(revisions).where(revisions.c.image_id.in_(_IDS)).order_by(revisions.c.position)
_FACTS = select(images.c.id, images.c.hash, databases.c.regions).join(databases).where(images.c.id.in_(_IDS))
_INSERT = insert(revisions)
UPDATE_IMAGE = (
    update(images).where(images.c.id == bindparam("image_id")).prefix_with("OR FAIL", dialect="sqlite")
)
"""Sets the columns that its parameters name, on the image that `image_id` names. A failure ends the whole transaction,
so SQLite is spared a journal for each row, which would double the time."""


def histories(store: Store, image_ids: Iterable[int]) -> dict[int, list[Revision]]:
    """Each image's revisions, parents first. An image that has none maps to an empty list."""
    found: dict[int, list[Revision]] = defaultdict(list)
    with store.read() as connection:
        for ids in batches(image_ids):
            for row in connection.execute(_HISTORIES, {"ids": ids}).mappings():
                found[row["image_id"]].append(codec.unpack_revision(row))
    return found


def history(store: Store, image_id: int) -> list[Revision]:
    return histories(store, [image_id])[image_id]


def append(
    store: Store, new: Sequence[Revision], progress: Progress = quiet, patience: float = PATIENCE
) -> int:
    """Store revisions, given parents first, all or nothing, and return how many were new. It is safe to repeat:
    those that the store has are skipped, and so are those of images that were removed or forgotten."""
    added = done = 0
    with store.write(patience) as connection:
        for batch in batches(new):
            progress("Saving labels", done, len(new))
            facts = _facts(connection, list({revision.image_id for revision in batch}))
            known = histories(store, facts)
            seen = {revision.id for past in known.values() for revision in past}
            fresh = []
            for revision in batch:
                if revision.image_id in facts and revision.id not in seen:
                    seen.add(revision.id)
                    known[revision.image_id].append(revision)
                    fresh.append(revision)
            execute_many(connection, _INSERT, [codec.pack_revision(revision) for revision in fresh])
            touched = sorted({revision.image_id for revision in fresh})
            execute_many(connection, UPDATE_IMAGE, [_summary(i, known[i], *facts[i]) for i in touched])
            added, done = added + len(fresh), done + len(batch)
    return added


def refresh(store: Store, image_ids: Iterable[int]) -> None:
    """Work out the images' labels again, after their content or their database's regions changed."""
    with store.write() as connection:
        for ids in batches(image_ids):
            facts, known = _facts(connection, ids), histories(store, ids)
            execute_many(connection, UPDATE_IMAGE, [_summary(i, known[i], *facts[i]) for i in facts])


def refresh_database(store: Store, database_id: int) -> None:
    with store.write() as connection:
        begun = select(images.c.id).where(images.c.database_id == database_id, images.c.state != State.TODO)
        refresh(store, connection.scalars(begun).all())


def _facts(connection: Connection, ids: list[int]) -> dict[int, tuple[tuple[Region, ...], str]]:
    rows = connection.execute(_FACTS, {"ids": ids}).all()
    return {image_id: (codec.unpack_regions(regions), image_hash) for image_id, image_hash, regions in rows}


def _summary(
    image_id: int, past: list[Revision], wanted: Sequence[Region], image_hash: str
) -> dict[str, Any]:
    standing = resolve(past, wanted, image_hash)
    return {
        "image_id": image_id,
        "state": standing.state.value,
        "marks": codec.pack_marks(standing.marks),
        "regions": codec.pack_regions(standing.regions),
        "author": standing.author,
        "origin": (origin := standing.origin) and origin.value,
        "drafted": standing.draft is not None,
        "flagged": standing.flagged,
        "wants_opinion": standing.wants_opinion,
        "waits": standing.state in OPEN_STATES or standing.draft is not None or standing.wants_opinion,
    }
