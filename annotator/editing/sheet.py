"""One image as a person sees and edits it. Every edit is a revision."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from annotator.editing.hits import Point, shifted
from annotator.editing.placing import other_region, place
from dataset.boxes import Box, Mark, Origin, Region, Size, group_eyes, snap, snap_marks
from dataset.proposals import offered
from dataset.records import Database, Entry, Image, Proposal
from dataset.revisions import OPEN_STATES, Revision, State, Verdict, joined, resolve
from prefill.triage import is_blind

Recorder = Callable[[str, Sequence[Revision], bool], None]
"""Takes a step's title, its revisions, and whether it may merge with the step before."""


class Sheet:
    """`marks` is what is on screen: the draft if there is one, or else the label and what is proposed beside it.
    A mark with no origin is still the model's."""

    blind = False
    """No proposal is shown. It stays so once it is, and an undo can make it so."""

    def __init__(
        self,
        entry: Entry,
        database: Database,
        history: Sequence[Revision],
        author: str,
        record: Recorder,
    ) -> None:
        self.entry, self.image, self.database = entry, entry.image, database
        self.history = list(history)
        self.author = author
        self._record = record
        self.selected: int | None = None
        """The box that keys act on."""
        self.begun = False
        """The person has put the pointer to it, so no proposal may appear under their hand."""
        self.marks: tuple[Mark, ...] = ()
        self._guessed: set[Mark] = set()
        self._read()

    @property
    def path(self) -> Path:
        return self.database.root / self.image.path

    @property
    def boxes(self) -> list[Box]:
        return [mark.box for mark in self.marks]

    @property
    def settled(self) -> bool:
        """What is on screen is the stored word on this image, so there is nothing to confirm."""
        return self.standing.state not in (*OPEN_STATES, State.CONFLICT) and not self.standing.draft

    @property
    def wants_proposal(self) -> bool:
        untouched = self.standing.state in OPEN_STATES and not self.standing.draft
        return untouched and not (self.entry.proposal or self.blind or self.begun)

    @property
    def missing(self) -> Region | None:
        """A region that some eye has no box for."""
        for eye in group_eyes(self.marks):
            for region, mark in zip(Region, eye, strict=True):
                if mark is None and region in self.database.regions:
                    return region
        return None

    def is_of(self, image: Image, database: Database) -> bool:
        """Whether the image still has the file that this shows."""
        return (database.root / image.path, image.hash) == (self.path, self.image.hash)

    def offer(self, proposal: Proposal, database: Database) -> None:
        """Show a proposal that came late, unless the person has begun or has been shown another."""
        if self.wants_proposal:
            self.entry, self.database = self.entry._replace(proposal=proposal), database
            self._read()

    def learn(self, revisions: Iterable[Revision]) -> None:
        """Take in revisions that were made elsewhere in the app, such as an undo."""
        known = {revision.id for revision in self.history}
        if new := [each for each in revisions if each.image_id == self.image.id and each.id not in known]:
            self.history = joined(self.history, new)
            self._read()

    def with_drawn(self, box: Box, add: bool = False) -> tuple[Mark, ...]:
        """The marks as they would be after drawing this box, which comes last."""
        region, replaces, partner = place(box, self.marks, self.database.regions, self._guessed, add)
        kept = [
            mark._replace(region=other_region(region)) if mark == partner else mark
            for mark in self.marks
            if mark != replaces
        ]
        return *kept, self._made(region, box, replaces, add)

    def with_changed(self, index: int, box: Box) -> tuple[Mark, ...]:
        old = self.marks[index]
        new = old if box == old.box else self._made(old.region, box, old)
        return *self.marks[:index], new, *self.marks[index + 1 :]

    def draw(self, box: Box, add: bool = False) -> None:
        marks = self.with_drawn(box, add)
        self._guessed = {marks[-1]} if marks[-1].model is None else set()
        self._draft("Draw a box", marks, len(marks) - 1)

    def change(self, index: int, box: Box, title: str = "Adjust a box", merge: bool = False) -> None:
        guessed = self.marks[index] in self._guessed
        self._draft(title, self.with_changed(index, box), index, merge)
        if guessed:
            self._guessed.add(self.marks[index])

    def nudge(self, by: Point) -> None:
        index = self._target()
        self.change(index, shifted(self.marks[index].box, by, self.image.size), "Nudge a box", merge=True)

    def grow(self, by: Point) -> None:
        """On both sides, so that the centre stays."""
        index, (dx, dy) = self._target(), by
        x1, y1, x2, y2 = self.marks[index].box
        grown = Box(x1 - dx, y1 - dy, x2 + dx, y2 + dy)
        if grown.width > 0 and grown.height > 0 and (box := snap(grown, self.image.size)):
            self.change(index, box, "Resize a box", merge=True)

    def select_next(self) -> None:
        self.selected = 0 if self.selected is None else (self.selected + 1) % len(self.marks)

    def delete(self) -> None:
        index = self._target()
        self._draft("Delete a box", self.marks[:index] + self.marks[index + 1 :])

    def swap(self) -> None:
        """Exchange iris and periocular within the selected box's eye."""
        chosen = self.marks[self._target()]
        eye = next(eye for eye in group_eyes(self.marks) if chosen in eye)
        marks = [self._made(other_region(m.region), m.box, m) if m in eye else m for m in self.marks]
        self._guessed.clear()
        self._draft("Swap the regions", marks, self.selected)

    def copy(self, marks: Sequence[Mark], size: Size) -> None:
        """Take the boxes of another image, scaled to this one."""
        across, down = self.image.width / size[0], self.image.height / size[1]
        scaled = (
            Mark(region, Box(box.x1 * across, box.y1 * down, box.x2 * across, box.y2 * down))
            for region, box, *_ in marks
            if region in self.database.regions
        )
        copies = [self._made(mark.region, mark.box) for mark in snap_marks(scaled, self.image.size)]
        self._draft("Copy the previous boxes", copies)

    def confirm(self) -> None:
        """What is on screen becomes the label, and a region with no box is absent."""
        if not self.marks:
            raise ValueError("An image with no boxes is never confirmed: it is marked as having no eye.")
        self._say("Confirm", Verdict.CONFIRMED, self.marks, self._spoken())

    def mark_no_eye(self) -> None:
        self._say("No eye", Verdict.NO_EYE, (), self.database.regions)

    def mark_unusable(self) -> None:
        self._say("Unusable", Verdict.UNUSABLE)

    def toggle_flag(self) -> None:
        title, verdict = ("Unflag", Verdict.UNFLAG) if self.standing.flagged else ("Flag", Verdict.FLAG)
        self._say(title, verdict)

    def _read(self) -> None:
        """Work out what to show from the history."""
        standing = self.standing = resolve(self.history, self.database.regions, self.image.hash)
        self.entry = self.entry._replace(state=standing.state, marks=standing.marks, regions=standing.regions)
        self.blind = self.blind or is_blind(self.entry, self.database)
        self._offered = () if self.blind else offered(self.entry, self.database)
        shown = snap_marks(self._visible(), self.image.size)
        if shown != self.marks:
            self.selected = None
        self.marks = shown

    def _visible(self) -> list[Mark]:
        if self.standing.draft:
            return [self._unconfirmed(mark) for mark in self.standing.draft.marks]
        if self.standing.state == State.CHANGED:
            return list(self.standing.marks or self._offered)
        return [*self.standing.marks, *self._offered]

    def _unconfirmed(self, mark: Mark) -> Mark:
        """A draft keeps the model's untouched boxes as accepted, but nobody has accepted them yet."""
        proposed = mark.origin == Origin.ACCEPTED and mark not in self.standing.marks
        return mark._replace(origin=None) if proposed else mark

    def _made(self, region: Region, box: Box, old: Mark | None = None, add: bool = False) -> Mark:
        """A box from the person's hand. It corrects a model if it stands in for that model's box."""
        for mark in (*self.standing.marks, *self._offered):
            if (mark.region, mark.box) == (region, box):
                return mark
        on_screen = sum(mark.region == region and mark.model is not None for mark in self.marks)
        proposed = [mark.model for mark in self._offered if mark.region == region]
        deleted = proposed[0] if len(proposed) > on_screen and not add else None
        model = old.model if old else deleted
        return Mark(region, box, Origin.CORRECTED if model else Origin.DRAWN, model)

    def _target(self) -> int:
        return self.selected or 0

    def _spoken(self) -> set[Region]:
        return {*self.database.regions, *(mark.region for mark in self.standing.marks)}

    def _draft(
        self, title: str, marks: Sequence[Mark], select: int | None = None, merge: bool = False
    ) -> None:
        if tuple(marks) != self.marks:
            self._say(title, Verdict.DRAFT, marks, self._spoken(), merge)
        self.selected = select

    def _say(
        self,
        title: str,
        verdict: Verdict,
        marks: Iterable[Mark] = (),
        regions: Iterable[Region] = (),
        merge: bool = False,
        note: str = "",
    ) -> None:
        owned = [mark._replace(origin=mark.origin or Origin.ACCEPTED, score=None) for mark in marks]
        revision = self.image.revise(
            self.history, self.author, verdict, owned, regions, blind=self.blind, note=note
        )
        self.history.append(revision)
        self._read()
        self._record(title, [revision], merge)
