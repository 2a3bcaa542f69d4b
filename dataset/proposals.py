"""What a proposal offers to a person."""

from dataset.boxes import Mark, snap_marks
from dataset.records import Database, Entry
from dataset.revisions import State


def offered(entry: Entry, database: Database) -> tuple[Mark, ...]:
    """The proposed boxes in whole pixels, for the database's regions that nobody has done."""
    if entry.proposal is None or entry.state == State.UNUSABLE:
        return ()
    done = () if entry.state == State.CHANGED else entry.regions
    marks = [
        mark for mark in entry.proposal.marks if mark.region in database.regions and mark.region not in done
    ]
    return snap_marks(marks, entry.image.size)
