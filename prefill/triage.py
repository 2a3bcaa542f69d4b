"""Which open images need a person's whole attention, and which can be judged a page at a time."""

import zlib
from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from dataset import entries
from dataset.boxes import REGIONS
from dataset.databases import list_databases
from dataset.entries import Selection
from dataset.records import Database, Entry, Proposal
from dataset.revisions import LABEL_STATES, State
from dataset.store import Store
from prefill.learnt import blind_share

AHEAD = 1000
"""Open images that are proposed and sorted at a time. It keeps blind and doubtful work in step with the pages."""
STARTERS = 8
"""A database's first labels are made one by one, so that its first page has the team's margins."""
FIRST_DOUBT = 0.7
"""The confidence under which a proposal is doubtful, until labels have come."""


class Need(IntEnum):
    """Why an image belongs in the Annotate tab, in the order in which they are shown."""

    UNFINISHED = auto()
    STARTER = auto()
    DOUBTFUL = auto()
    BLIND = auto()
    OPINION = auto()
    FLAGGED = auto()


class Ahead(NamedTuple):
    annotate: list[Entry]
    review: list[Entry]
    """The confident ones, and those with no proposal yet."""


def is_blind(entry: Entry, database: Database) -> bool:
    """The content's hash is the seed, so every machine picks the same images, and a copy goes with its original."""
    return entry.state == State.TODO and _lot(entry) < blind_share(database)


def _lot(entry: Entry) -> float:
    """A fixed random number from 0 to 1 for an image's content."""
    return zlib.crc32(entry.image.hash.encode()) / 2**32


def need_of(entry: Entry, database: Database) -> Need | None:
    """None for an open image that may go on a page."""
    if entry.flagged:
        return Need.FLAGGED
    if entry.wants_opinion and not entry.drafted:
        return Need.OPINION
    if entry.drafted or entry.state not in (State.TODO, State.PARTIAL):
        return Need.UNFINISHED
    if is_blind(entry, database):
        return Need.BLIND
    return Need.DOUBTFUL if entry.proposal and _is_doubtful(entry.proposal, entry, database) else None


def sort_ahead(store: Store, selection: Selection) -> Ahead:
    """The next open images of a selection, by the tab in which they take the least effort."""
    with store.read():
        databases = {database.id: database for database in list_databases(store)}
        found = entries.page(store, selection, None, AHEAD)
        needs = {entry.image.id: need_of(entry, databases[entry.image.database_id]) for entry in found}
        for database_id in {entry.image.database_id for entry in found}:
            plain = [e for e in found if e.image.database_id == database_id and not needs[e.image.id]]
            needs |= {entry.image.id: Need.STARTER for entry in _starters(store, database_id, plain)}

    def urgency(entry: Entry) -> tuple[int, float]:
        need = needs[entry.image.id] or 0
        return need, entry.proposal.confidence if need == Need.DOUBTFUL and entry.proposal else 0

    return Ahead(
        sorted((entry for entry in found if needs[entry.image.id]), key=urgency),
        [entry for entry in found if not needs[entry.image.id]],
    )


def _starters(store: Store, database_id: int, plain: Sequence[Entry]) -> list[Entry]:
    """Picked by lot, since the first files of a folder are often all of one eye."""
    lacking = STARTERS - len(entries.some_ids(store, Selection((database_id,), LABEL_STATES), STARTERS))
    return sorted(plain, key=_lot)[-lacking:] if lacking > 0 else []


def _is_doubtful(proposal: Proposal, entry: Entry, database: Database) -> bool:
    """Also where a box is missing, which is easy to overlook on a page."""
    wanted = [region for region in REGIONS if region in database.regions and region not in entry.regions]
    counts = {sum(mark.region == region for mark in proposal.marks) for region in wanted}
    if 0 in counts or len(counts) > 1:
        return True
    return proposal.confidence < database.learning.get("doubt", {}).get(proposal.model, FIRST_DOUBT)
