"""The labels that reached the store last."""

from sqlalchemy import ColumnElement, exists, func, select

from dataset.entries import Selection, fetch, some_ids
from dataset.records import Entry
from dataset.revisions import Verdict
from dataset.schema import images, revisions
from dataset.store import Store

_FEW = 1000
_LABELS = (Verdict.CONFIRMED, Verdict.NO_EYE)


def latest_labels(store: Store, selection: Selection, most: int, blind: bool | None = None) -> list[Entry]:
    """Selected images by their last label, newest first: only those that were drawn blind, even if corrected since,
    or only the others, or all."""
    tests: list[ColumnElement[bool]] = [revisions.c.verdict.in_(_LABELS)]
    if blind:
        tests.append(revisions.c.blind == blind)
    elif blind is not None:
        c = revisions.alias().c
        tests.append(~exists().where(c.image_id == revisions.c.image_id, c.blind, c.verdict.in_(_LABELS)))
    with store.read() as connection:
        if len(few := some_ids(store, selection, _FEW)) < _FEW:
            tests.append(revisions.c.image_id.in_(few))
        else:  # not a join, so that the store walks back from its newest revision and stops when it has enough
            tests.append(exists().where(images.c.id == revisions.c.image_id, selection.condition()))
        query = select(revisions.c.image_id).where(*tests).order_by(revisions.c.position.desc()).limit(most)
        ids = dict.fromkeys(connection.scalars(query))
        found = fetch(store, ids)
    return [found[image_id] for image_id in ids]


def revised_since(store: Store, position: int | None) -> tuple[set[int], int]:
    """The ids of the databases with revisions after a position, and the position to ask with next time."""
    with store.read() as connection:
        newest = connection.scalar(select(func.max(revisions.c.position))) or 0
        later = revisions.c.position > (newest if position is None else position)
        homes = select(images.c.database_id).where(images.c.id.in_(select(revisions.c.image_id).where(later)))
        return set(connection.scalars(homes)), newest
