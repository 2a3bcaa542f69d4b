"""How much each volunteer has done, and how fast."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import exists, select

from dataset.cancelling import heeded
from dataset.records import Database
from dataset.revisions import LABEL_VERDICTS, Verdict, in_force_backwards
from dataset.schema import images, revisions
from dataset.store import Store
from dataset.team.handouts import handed_out

_BREAK = 120.0
"""Seconds between two edits past which the volunteer was away."""
_LEAST_TIME = 10.0


class _Said(NamedTuple):
    """As much of a revision as is needed here."""

    id: str
    image_id: int
    author: str
    time: float
    verdict: str
    undoes: str | None


class Volunteer(NamedTuple):
    name: str
    labelled: int
    opinions: int
    per_hour: float | None
    """Images in an hour of work, breaks left out. None until there is enough work to tell."""
    handed_out: int


def list_volunteers(store: Store, databases: Sequence[Database]) -> list[Volunteer]:
    """The busiest first. Imports, restores and settled conflicts, which have a note, are nobody's labelling."""
    c = revisions.c
    query = select(*revisions.c[_Said._fields])
    ours = images.c.database_id.in_([database.id for database in databases])
    # Not a join, with which SQLite would read by image and then sort.
    query = query.where(c.note == "", exists().where(images.c.id == c.image_id, ours))
    labelled, opinions, times = defaultdict(set), defaultdict(set), defaultdict(list)

    def timed(rows: Iterable[Any]) -> Iterator[Any]:
        for said in map(_Said._make, rows):
            times[said.author].append(said.time)
            yield said

    with store.read() as connection:
        rows = connection.execute(query.order_by(c.position.desc()).execution_options(yield_per=5000))
        for said in in_force_backwards(timed(heeded(rows))):
            if said.verdict in LABEL_VERDICTS:
                labelled[said.author].add(said.image_id)
            elif said.verdict == Verdict.SECOND_OPINION:
                opinions[said.author].add(said.image_id)
        out = handed_out(store)
    found = []
    for name in labelled.keys() | opinions.keys() | out.keys():
        gaps = (later - earlier for earlier, later in pairwise(sorted(times[name])))
        seconds = sum(gap for gap in gaps if gap <= _BREAK)
        done = len(labelled[name]), len(opinions[name])
        found.append(
            Volunteer(name, *done, sum(done) * 3600 / seconds if seconds >= _LEAST_TIME else None, out[name])
        )
    return sorted(found, key=lambda volunteer: (-volunteer.labelled, volunteer.name))
