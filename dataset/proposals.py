"""What a proposal offers to a person: the model's boxes, with the margins that its database has learnt."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dataset.boxes import Box, Mark, Region, snap_marks
from dataset.records import Database, Entry
from dataset.revisions import State


class Margin(NamedTuple):
    """How far people put each edge outside the model's, as a share of the box's width or height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 0.0
    bottom: float = 0.0
    from_tight: bool = False
    """They are measured from the visible iris or the eye opening, not from the box in the model's style."""

    def around(self, mark: Mark) -> Box:
        box = mark.tight if self.from_tight else mark.box
        if box is None:
            return mark.box
        x1, y1, x2, y2 = box
        width, height = x2 - x1, y2 - y1
        return Box(
            x1 - self.left * width, y1 - self.top * height, x2 + self.right * width, y2 + self.bottom * height
        )


Margins = Mapping[Region, Margin]


def margins_of(database: Database, model: str) -> Margins:
    """Those that were fitted to this model's proposals. Another model's would be wrong for them."""
    stored = database.learning.get("margins", {}).get(model, {})
    return {Region(region): Margin(*margin) for region, margin in stored.items()}


def with_margins(marks: Iterable[Mark], margins: Margins) -> list[Mark]:
    return [
        mark._replace(
            box=margins[mark.region].around(mark) if mark.region in margins else mark.box, tight=None
        )
        for mark in marks
    ]


def offered(entry: Entry, database: Database) -> tuple[Mark, ...]:
    """The proposed boxes in whole pixels, for the database's regions that nobody has done."""
    if entry.proposal is None or entry.state == State.UNUSABLE:
        return ()
    done = () if entry.state == State.CHANGED else entry.regions
    marks = [
        mark for mark in entry.proposal.marks if mark.region in database.regions and mark.region not in done
    ]
    return snap_marks(with_margins(marks, margins_of(database, entry.proposal.model)), entry.image.size)
