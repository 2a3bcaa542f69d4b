"""How much each volunteer has done, and how fast."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import select

from dataset.records import Database
from dataset.revisions import LABEL_VERDICTS, Verdict, in_force
from dataset.schema import images, revisions
from dataset.store import Store
from dataset.team.handouts import handed_out

_BREAK = 120.0
"""Seconds between two edits past which the volunteer was away."""
_LEAST_TIME = 10.0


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
    query = select(c.id, c.image_id, c.author, c.time, c.verdict, c.undoes).join(images)
    ours = images.c.database_id.in_([database.id for database in databases])
    with store.read() as connection:
        rows: Sequence[Any] = connection.execute(query.where(ours, c.note == "").order_by(c.position)).all()
        out = handed_out(store)
    labelled, opinions, times = defaultdict(set), defaultdict(set), defaultdict(list)
    for said in in_force(rows):
        if said.verdict in LABEL_VERDICTS:
            labelled[said.author].add(said.image_id)
        elif said.verdict == Verdict.SECOND_OPINION:
            opinions[said.author].add(said.image_id)
    for row in rows:
        times[row.author].append(row.time)
    found = []
    for name in labelled.keys() | opinions.keys() | out.keys():
        gaps = (later - earlier for earlier, later in pairwise(sorted(times[name])))
        seconds = sum(gap for gap in gaps if gap <= _BREAK)
        done = len(labelled[name]), len(opinions[name])
        found.append(
            Volunteer(name, *done, sum(done) * 3600 / seconds if seconds >= _LEAST_TIME else None, out[name])
        )
    return sorted(found, key=lambda volunteer: (-volunteer.labelled, volunteer.name))
