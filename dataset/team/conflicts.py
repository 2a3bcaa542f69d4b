"""Images on which people who had not seen each other's work disagree, and settling them."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from dataset import entries, labels
from dataset.boxes import REGIONS, Box, Mark, Origin, boxes_of, match
from dataset.entries import Selection
from dataset.errors import OcuboxError
from dataset.records import Image
from dataset.revisions import Revision, State, Verdict, in_force, resolve, seen_by
from dataset.store import Store

IN_CONFLICT = Selection(states=(State.CONFLICT,))


class Conflict(NamedTuple):
    image: Image
    history: list[Revision]
    versions: tuple[Revision, ...]

    def pick(self, number: int, author: str) -> Revision:
        """The revision that makes this version, counted from 1, the label."""
        if not 1 <= number <= len(self.versions):
            raise OcuboxError(f"{self.image.path} has {len(self.versions)} versions; pick one by its number.")
        chosen = self.versions[number - 1]
        note = f"picked {chosen.author}'s version"
        picked = self.image.revise(
            self.history, author, chosen.verdict, chosen.marks, chosen.regions, note=note
        )
        return self._made_from([chosen], picked)

    def average(self, author: str) -> Revision:
        if (marks := self.mean_marks()) is None:
            raise OcuboxError(
                f"The versions of {self.image.path} do not show the same eyes; pick one instead."
            )
        regions = {region for version in self.versions for region in version.regions}
        mean = self.image.revise(self.history, author, Verdict.CONFIRMED, marks, regions, note="averaged")
        return self._made_from(self.versions, mean)

    def _made_from(self, versions: Sequence[Revision], new: Revision) -> Revision:
        """Boxes that were drawn on a file which has changed since still wait to be confirmed."""
        stale = (version.image_hash for version in versions if version.image_hash != self.image.hash)
        return new._replace(image_hash=next(stale, self.image.hash))

    def mean_marks(self) -> list[Mark] | None:
        """None unless each box overlaps one of its own in every other version."""
        if any(version.verdict != Verdict.CONFIRMED for version in self.versions):
            return None
        marks = []
        for region in REGIONS:
            drawn = [
                boxes_of(version.marks, region) for version in self.versions if region in version.regions
            ]
            if not drawn:
                continue
            eyes: list[list[Box]] = [[] for _ in drawn[0]]
            for boxes in drawn:
                pairs = match(drawn[0], boxes)
                if not len(pairs) == len(boxes) == len(eyes):
                    return None
                for eye, index, _ in pairs:
                    eyes[eye].append(boxes[index])
            marks += [
                Mark(region, Box(*map(fmean, zip(*eye, strict=True))), Origin.CORRECTED) for eye in eyes
            ]
        return marks


def conflict_of(image: Image, history: Sequence[Revision]) -> Conflict | None:
    standing = resolve(history, REGIONS, image.hash)
    if standing.state != State.CONFLICT:
        return None
    versions = sorted(standing.sources, key=lambda word: (word.author, word.id))
    return Conflict(image, list(history), tuple(_still_said(word, history) for word in versions))


def _still_said(word: Revision, history: Sequence[Revision]) -> Revision:
    """Without the regions on which someone has had a later word."""
    words = (other for other in in_force(history) if other.verdict == Verdict.CONFIRMED and other != word)
    later = {region for other in words if word in seen_by(history, other) for region in other.regions}
    return word._replace(
        marks=tuple(mark for mark in word.marks if mark.region not in later),
        regions=tuple(region for region in word.regions if region not in later),
    )


def list_conflicts(store: Store) -> list[Conflict]:
    with store.read():
        found = [entry.image for entry in entries.iterate(store, IN_CONFLICT)]
        histories = labels.histories(store, [image.id for image in found])
    return [conflict for image in found if (conflict := conflict_of(image, histories[image.id]))]
