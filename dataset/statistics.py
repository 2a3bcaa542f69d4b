"""Counts that describe each database."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import distinct, func, select

from dataset import codec
from dataset.boxes import Box, Region
from dataset.cancelling import heed
from dataset.entries import Selection
from dataset.records import MISSING, Database
from dataset.revisions import LABEL_STATES, OPEN_STATES, State
from dataset.schema import images, kinds, subjects
from dataset.store import Store


@dataclass
class Summary:
    database: Database
    images: int = 0
    """Those that have been readable. A file that is missing now still counts, as its label does."""
    subjects: int = 0
    without_subject: int = 0
    proposed: int = 0
    """Images that wait for a label and have a proposal."""
    drafts: int = 0
    flagged: int = 0
    missing: int = 0
    unreadable: int = 0
    states: Counter[str] = field(default_factory=Counter)
    origins: Counter[str] = field(default_factory=Counter)
    """Labels, by their box that took the most work."""
    authors: Counter[str] = field(default_factory=Counter)
    splits: Counter[str] = field(default_factory=Counter)
    sensors: Counter[str] = field(default_factory=Counter)

    @property
    def done(self) -> int:
        return self.states[State.LABELLED] + self.states[State.NO_EYE] + self.states[State.UNUSABLE]


def summarise(store: Store, databases: Sequence[Database]) -> list[Summary]:
    summaries = {database.id: Summary(database) for database in databases}
    c = kinds.source(store.on_server).c
    keys = [column for column in c if column is not c.total]
    counts = select(*keys, func.sum(c.total).label("total")).where(c.database_id.in_(summaries))
    with store.read() as connection:
        rows = connection.execute(counts.group_by(*keys)).all()
        for summary in summaries.values():
            heed()  # a server's statements cannot
            summary.subjects = _count_subjects(store, summary.database)
    for row in rows:
        summary, total = summaries[row.database_id], row.total
        summary.missing += total * (row.problem == MISSING)
        summary.unreadable += total * (row.problem not in (None, MISSING))
        if not row.was_read:
            continue
        summary.images += total
        summary.without_subject += total * (not row.has_subject)
        summary.proposed += total * (row.model is not None and row.state in OPEN_STATES)
        summary.drafts += total * row.drafted
        summary.flagged += total * row.flagged
        tallies = [(summary.states, row.state), (summary.splits, row.split), (summary.sensors, row.sensor)]
        if row.state in LABEL_STATES:
            tallies += [(summary.origins, row.origin), (summary.authors, row.author)]
        for counter, key in tallies:
            if key:
                counter[key] += total
    return list(summaries.values())


def _count_subjects(store: Store, database: Database) -> int:
    c = subjects.source(store.on_server).c
    query = select(func.count(distinct(c.subject))).where(c.database_id == database.id, c.was_read)
    with store.read() as connection:
        return connection.scalar(query) or 0


def sample_boxes(store: Store, summary: Summary, most: int = 2000) -> dict[Region, list[tuple[int, Box]]]:
    """For plots: an even sample of a database's labelled boxes, as fractions of their image, with its id."""
    stride = sum(summary.states[state] for state in LABEL_STATES) // most + 1
    query = select(images.c.id, images.c.width, images.c.height, images.c.marks).where(
        Selection((summary.database.id,), LABEL_STATES).condition(), images.c.id % stride == 0
    )
    boxes: dict[Region, list[tuple[int, Box]]] = {region: [] for region in Region}
    with store.read() as connection:
        for image_id, width, height, marks in connection.execute(query):
            for region, (x1, y1, x2, y2), *_ in codec.unpack_marks(marks):
                boxes[region].append((image_id, Box(x1 / width, y1 / height, x2 / width, y2 / height)))
    return boxes
