"""A page of images, and what accepting it says about each. No Qt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from annotator.editing.sheet import Sheet
from dataset.boxes import Mark, Origin
from dataset.revisions import OPEN_STATES, Revision, State, Verdict, in_force

if TYPE_CHECKING:
    from annotator.review.crops import Crop

PAGE_SIZE = 24
LATER = "left for later"
"""The note on the draft that sends an image from a page to the Annotate tab."""


@dataclass(eq=False)
class Tile:
    sheet: Sheet
    rival: tuple[Mark, ...] = ()
    """In an audit, a model's boxes, which are shown beside the label and never saved."""
    crop: "Crop | None" = None
    problem: str = ""
    """Why there is no crop."""
    seen: tuple[Mark, ...] | None = None
    """The boxes with which it was last painted in full view."""

    @property
    def left(self) -> bool:
        standing = self.sheet.standing
        if standing.flagged and in_force(self.sheet.history)[-1] != standing.draft:  # or it was mended since
            return True
        return bool(standing.draft and standing.draft.note == LATER)

    @property
    def incomplete(self) -> bool:
        """An eye lacks a box. Only a person may say that its region is absent, as a finished label has."""
        sheet, standing = self.sheet, self.sheet.standing
        said = standing.state not in OPEN_STATES and len(sheet.marks) == len(standing.marks)
        return bool(sheet.missing) and not (sheet.settled or said)

    @property
    def disputed(self) -> bool:
        """Since the page was made, people have come to disagree on it, or another has begun to edit it."""
        standing = self.sheet.standing
        return (
            standing.draft.author != self.sheet.author if standing.draft else standing.state == State.CONFLICT
        )

    @property
    def open(self) -> bool:
        """Accepting the page would make it a label, once it has been seen."""
        return bool(self.sheet.marks) and not (
            self.left or self.sheet.settled or self.problem or self.incomplete or self.disputed
        )

    def acceptance(self) -> Revision:
        return self._revision(Verdict.CONFIRMED, Origin.PAGE)

    def leaving(self, left: bool) -> Revision:
        return self._revision(Verdict.DRAFT, Origin.ACCEPTED, LATER if left else "")

    def _revision(self, verdict: Verdict, origin: Origin, note: str = "") -> Revision:
        sheet = self.sheet
        marks = [mark._replace(origin=mark.origin or origin, score=None) for mark in sheet.marks]
        return sheet.image.revise(
            sheet.history, sheet.author, verdict, marks, sheet.database.regions, note=note
        )


class Page:
    def __init__(self, tiles: Sequence[Tile]) -> None:
        self.touched = False
        """Something has been said about one of its images."""
        self._by_id = {tile.sheet.image.id: tile for tile in tiles}

    @property
    def tiles(self) -> list[Tile]:
        return list(self._by_id.values())

    @property
    def image_ids(self) -> list[int]:
        return list(self._by_id)

    def __contains__(self, image_id: int) -> bool:
        return image_id in self._by_id

    def drop(self, tile: Tile) -> None:
        del self._by_id[tile.sheet.image.id]

    def learn(self, revisions: Iterable[Revision]) -> None:
        for revision in revisions:
            if tile := self._by_id.get(revision.image_id):
                tile.sheet.learn([revision])
                self.touched = True

    def unheard(self, histories: Mapping[int, Sequence[Revision]]) -> list[Revision]:
        """What these have on its images that it has not learnt."""
        known = {revision.id for tile in self.tiles for revision in tile.sheet.history}
        return [revision for key in self._by_id for revision in histories[key] if revision.id not in known]

    def acceptances(self) -> list[Revision]:
        """Only for what has been on screen, with the very boxes that it has now."""
        return [tile.acceptance() for tile in self.tiles if tile.open and tile.seen == tile.sheet.marks]

    def forget_pixels(self) -> None:
        for tile in self.tiles:
            tile.crop, tile.seen = None, None
