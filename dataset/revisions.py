"""Revisions, and what an image's revisions say together. Parents decide what is later; clocks never do."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from graphlib import TopologicalSorter
from operator import attrgetter
from typing import NamedTuple

from dataset.boxes import REGIONS, Mark, Origin, Region, boxes_of, match

AGREEMENT_IOU = 0.85
"""Two boxes that overlap this well say the same thing."""
OPINION_NOTE = "second opinion"
"""Marks the draft of a second opinion, which nobody else is shown."""


class Verdict(StrEnum):
    CONFIRMED = "confirmed"
    NO_EYE = "no_eye"
    UNUSABLE = "unusable"
    DRAFT = "draft"
    FLAG = "flag"
    UNFLAG = "unflag"
    OPINION_WANTED = "opinion_wanted"
    SECOND_OPINION = "second_opinion"
    UNDO = "undo"


class State(StrEnum):
    TODO = "todo"
    PARTIAL = "partial"
    """Some of the database's regions are labelled, and others are not done yet."""
    LABELLED = "labelled"
    NO_EYE = "no_eye"
    UNUSABLE = "unusable"
    CONFLICT = "conflict"
    """People who had not seen each other's work disagree."""
    CHANGED = "changed"
    """The file's content was replaced after it was labelled."""


OPEN_STATES = (State.TODO, State.PARTIAL, State.CHANGED)
DONE_STATES = (State.LABELLED, State.NO_EYE)
LABEL_STATES = (State.LABELLED, State.PARTIAL, State.NO_EYE)
"""The states whose boxes may be exported and trained on."""

_WHOLE_IMAGE = (Verdict.NO_EYE, Verdict.UNUSABLE)
LABEL_VERDICTS = (Verdict.CONFIRMED, *_WHOLE_IMAGE)
_MOST_WORK_FIRST = (Origin.DRAWN, Origin.CORRECTED, Origin.IMPORTED, Origin.ACCEPTED, Origin.PAGE)
_REGION = attrgetter("region")
_CARE = {Origin.DRAWN: 3, Origin.CORRECTED: 3, Origin.IMPORTED: 2, Origin.ACCEPTED: 1}


class Revision(NamedTuple):
    """One person's word on one image. Never changed once it is stored."""

    id: str
    image_id: int
    image_hash: str
    parents: tuple[str, ...]
    """The latest revisions that its author had seen."""
    author: str
    time: float
    verdict: Verdict
    marks: tuple[Mark, ...] = ()
    regions: tuple[Region, ...] = ()
    """The regions that it speaks for. One of these with no box is absent from the image."""
    blind: bool = False
    """Drawn with no proposal shown."""
    undoes: str | None = None
    """The revision that an undo cancels. Undoing an undo is a redo."""
    note: str = ""


class Standing(NamedTuple):
    """What an image's revisions say now."""

    state: State
    marks: tuple[Mark, ...]
    regions: tuple[Region, ...]
    """The regions that are done. The others are not background: nobody has said."""
    sources: tuple[Revision, ...]
    """The revisions that the label comes from. In a conflict, every side of it."""
    draft: Revision | None
    flagged: bool
    wants_opinion: bool

    @property
    def author(self) -> str | None:
        return self.sources[-1].author if self.sources else None

    @property
    def origin(self) -> Origin | None:
        """Of the box that took the most work."""
        origins = {mark.origin for mark in self.marks}
        return next(filter(origins.__contains__, _MOST_WORK_FIRST), None)


def new_id() -> str:
    """Unique across machines. It starts with the time only so that the store's index grows at one end."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(9).hex()}"


def heads(history: Sequence[Revision]) -> tuple[str, ...]:
    """The parents for whatever is said next by someone who has seen this history."""
    seen = {parent for revision in history for parent in revision.parents}
    return tuple(sorted(revision.id for revision in history if revision.id not in seen))


def joined(history: Sequence[Revision], new: Sequence[Revision]) -> list[Revision]:
    """Both together, parents first, also where a revision was heard of before its parents were."""
    both = {revision.id: revision for revision in (*history, *new)}
    if {parent for revision in history for parent in revision.parents}.isdisjoint(each.id for each in new):
        return list(both.values())
    order = TopologicalSorter({revision.id: revision.parents for revision in both.values()}).static_order()
    return [both[key] for key in order if key in both]


def in_force(history: Sequence[Revision]) -> list[Revision]:
    """The history without its undos and what they cancel."""
    return list(in_force_backwards(reversed(history)))[::-1]


def in_force_backwards(newest_first: Iterable[Revision]) -> Iterator[Revision]:
    undone: set[str | None] = set()
    for revision in newest_first:
        if revision.id in undone:
            continue
        if revision.verdict == Verdict.UNDO:
            undone.add(revision.undoes)
        else:
            yield revision


def resolve(history: Sequence[Revision], wanted: Sequence[Region], image_hash: str) -> Standing:
    """Read a history, given in any order that has parents before their children, for a database that labels
    the `wanted` regions."""
    if len(history) == 1 and _settles(only := history[0], image_hash):  # as after most imports
        return Standing(
            State.LABELLED, tuple(sorted(only.marks, key=_REGION)), REGIONS, (only,), None, False, False
        )
    revisions = in_force(history)
    latest = _Ancestry(history).latest
    words = [revision for revision in revisions if revision.verdict in LABEL_VERDICTS]
    last_words = latest(words, words)

    marks: list[Mark] = []
    done, chosen, rivals = [], [], []
    for region in REGIONS:
        # "No eye" and "unusable" speak for every region, until anything later is said about any of them.
        speakers = [word for word in words if word.verdict in _WHOLE_IMAGE or region in word.regions]
        claims = [
            word
            for word in latest(speakers, speakers)
            if word.verdict not in _WHOLE_IMAGE or word in last_words
        ]
        if not claims:
            continue
        best = claims[0] if len(claims) == 1 else max(claims, key=lambda word: (_care(word, region), word.id))
        if any(word is not best and not agree(word, best, region) for word in claims):
            rivals += claims
        chosen.append(best)
        if best.verdict != Verdict.UNUSABLE:
            done.append(region)
            marks += [mark for mark in best.marks if mark.region == region]

    if rivals:
        state = State.CONFLICT
    elif not done:
        state = State.UNUSABLE if chosen else State.TODO
    elif any(word.image_hash != image_hash for word in chosen):
        state = State.CHANGED
    elif any(region not in done for region in wanted):
        state = State.PARTIAL
    else:
        state = State.LABELLED if marks else State.NO_EYE

    said = defaultdict(list)
    for revision in revisions:
        said[revision.verdict].append(revision)
    drafts = [draft for draft in said[Verdict.DRAFT] if draft.note != OPINION_NOTE]
    return Standing(
        state,
        tuple(marks),
        tuple(done),
        tuple(sorted({word.id: word for word in rivals or chosen}.values())),
        max(latest(drafts, drafts + words), default=None),
        bool(latest(said[Verdict.FLAG], said[Verdict.UNFLAG])),
        state in DONE_STATES and bool(latest(said[Verdict.OPINION_WANTED], said[Verdict.SECOND_OPINION])),
    )


def has_labelled(author: str, history: Sequence[Revision]) -> bool:
    """Even if another has had the last word, this person's opinion would be no second one."""
    return any(word.author == author and word.verdict in LABEL_VERDICTS for word in in_force(history))


def seen_by(history: Sequence[Revision], revision: Revision) -> list[Revision]:
    """The history as it was when this revision was made, on the machine where it was made."""
    unseen = _Ancestry(history).latest(history, [revision])
    return [earlier for earlier in history if earlier not in unseen]


def _settles(word: Revision, image_hash: str) -> bool:
    whole = word.regions == REGIONS and word.image_hash == image_hash
    return whole and word.verdict == Verdict.CONFIRMED and bool(word.marks)


def agree(first: Revision, second: Revision, region: Region) -> bool:
    if (first.verdict == Verdict.UNUSABLE) != (second.verdict == Verdict.UNUSABLE):
        return False
    ours, theirs = boxes_of(first.marks, region), boxes_of(second.marks, region)
    return len(ours) == len(theirs) == sum(score >= AGREEMENT_IOU for _, _, score in match(ours, theirs))


def _care(word: Revision, region: Region) -> int:
    """Of two revisions that agree, the one whose boxes had more of a person's attention gives the label."""
    return sum(_CARE.get(mark.origin, 0) for mark in word.marks if mark.region == region and mark.origin)


class _Ancestry:
    """Which revisions each revision had seen, as one bit for each."""

    def __init__(self, history: Sequence[Revision]) -> None:
        self._bit: dict[str, int] = {}
        self._seen: dict[str, int] = {}
        for index, revision in enumerate(history):
            seen = 0
            for parent in revision.parents:
                seen |= self._seen.get(parent, 0) | self._bit.get(parent, 0)
            self._bit[revision.id], self._seen[revision.id] = 1 << index, seen

    def latest(self, candidates: Iterable[Revision], others: Iterable[Revision]) -> list[Revision]:
        """The candidates that none of the others came after."""
        seen = 0
        for other in others:
            seen |= self._seen[other.id]
        return [candidate for candidate in candidates if not seen & self._bit[candidate.id]]
