"""Turning what files say about an image into boxes of its regions, in its pixels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dataset.boxes import REGIONS, Box, Mark, Origin, Region, snap
from dataset.records import Entry, Image, Proposal
from exports.classes import Classes
from exports.import_report import ImportReport
from exports.options import ImportOptions
from exports.statements import Statement

IMPORTED_MODEL = "imported"

Claim = dict[Region, list[Mark]]
"""The regions that the files speak for. One with no marks is absent from the image."""


class Claims(NamedTuple):
    labels: dict[int, Claim]
    proposals: dict[int, Proposal]
    facts: dict[int, Statement]
    """For the subject and split. All three are by image id."""


class Gatherer:
    """Files speak for an image's region if they give it a box. One that lists an image with no box at all says
    that it lacks the regions which the import holds for that database: iris labels say nothing of perioculars."""

    def __init__(self, options: ImportOptions, report: ImportReport) -> None:
        self._skip_empty, self._replace, self._report = options.skip_empty, options.replace, report
        self._classes = report.classes = Classes(options.classes)
        self._held: dict[int, set[Region]] = defaultdict(set)
        self.empty: list[int] = []
        """The ids of the images that are listed with no box. Their claims wait until all others are gathered."""
        self.found_images = self.found_boxes = False

    def gather(self, found: Iterable[tuple[Image, Sequence[Statement]]]) -> Claims:
        claims, classes, report = Claims({}, {}, {}), self._classes, self._report
        for image, statements in found:
            said, fitting = [], None
            for statement in statements:
                if not _fits(statement, image, report):
                    continue
                fitting = fitting or statement
                if statement.is_proposal:
                    claims.proposals[image.id] = _proposal(statement, image, classes, report)
                elif statement.speaks_of_boxes:
                    said.append((statement, _claim(statement, image, classes, report)))
            claim = said[0][1] if len(said) == 1 else _join(said, report)
            if claim is None or not fitting:
                continue
            claims.facts[image.id] = fitting
            if has_boxes(claim):
                self._held[image.database_id].update(claim)
                claims.labels[image.id] = claim
            elif said and (self._skip_empty or any(statement.shapes for statement, _ in said)):
                report.silent += 1
            elif claim:
                claims.labels[image.id] = claim
            elif any(statement.only_class is None for statement, _ in said):
                self.empty.append(image.id)
        self.found_images |= bool(claims.facts)
        self.found_boxes |= bool(self._held) or any(proposal.marks for proposal in claims.proposals.values())
        return claims

    def negatives(self, empty: Iterable[Entry]) -> dict[int, Claim]:
        """The claims of `empty` images. Tools also list those that nobody has got to, so a box stays unless labels
        are to be replaced."""
        anywhere, claims = set().union(*self._held.values()) or REGIONS, {}
        for entry in empty:
            regions = self._held.get(entry.image.database_id, anywhere)
            if self._replace or all(mark.region not in regions for mark in entry.marks):
                claims[entry.image.id] = {region: list[Mark]() for region in regions}
            else:
                self._report.not_emptied += 1
        return claims


def has_boxes(claim: Claim) -> bool:
    return any(claim.values())


def _fits(statement: Statement, image: Image, report: ImportReport) -> bool:
    unread = f"{statement.source}: its image cannot be read ({image.problem})" if not image.width else None
    if why := unread or statement.misfit(image.size):
        report.misfits.append(why)
    return not why


def _marks(statement: Statement, image: Image, classes: Classes, report: ImportReport) -> list[Mark]:
    marks: list[Mark] = []
    size = width, height = image.size
    for name, corners, score in statement.shapes:
        if (region := classes[name]) is None:
            report.unmapped[name] += 1
            continue
        if statement.fractions:
            corners = corners[0] * width, corners[1] * height, corners[2] * width, corners[3] * height
        box = snap(corners, size)
        if box is None:
            report.repaired.append(
                f"{statement.source}: its {region} box is empty or outside the image, so dropped"
            )
            continue
        if box != corners and (repair := _repair(Box(*corners), box)):
            report.repaired.append(f"{statement.source}: its {region} box was {repair}")
        marks.append(Mark(region, box, Origin.IMPORTED, None, score))
    once = list(dict.fromkeys(marks))
    if len(once) < len(marks):
        report.repaired.append(f"{statement.source}: a box was there twice")
    return once


def _repair(given: Box, snapped: Box) -> str | None:
    """Rounding is no repair."""
    if given.width < 0 or given.height < 0:
        return "ordered"
    return "clipped" if any(abs(a - b) > 0.5 for a, b in zip(given, snapped, strict=True)) else None


def _claim(statement: Statement, image: Image, classes: Classes, report: ImportReport) -> Claim:
    claim: Claim = {region: [] for region in statement.regions} if statement.regions else {}
    if statement.only_class and (region := classes[statement.only_class]):
        claim[region] = []
    for mark in _marks(statement, image, classes, report):
        claim.setdefault(mark.region, []).append(mark)
    return claim


def _proposal(statement: Statement, image: Image, classes: Classes, report: ImportReport) -> Proposal:
    model = statement.model or IMPORTED_MODEL
    scores = [shape.score for shape in statement.shapes if shape.score is not None]
    confidence = min(scores) if statement.confidence is None else statement.confidence
    marks = [
        Mark(mark.region, mark.box, None, model, confidence if mark.score is None else mark.score)
        for mark in _marks(statement, image, classes, report)
    ]
    return Proposal(tuple(marks), confidence, model)


def _join(said: Iterable[tuple[Statement, Claim]], report: ImportReport) -> Claim | None:
    """Several files may each give a region. None if two give one region different boxes."""
    joined: Claim = {}
    first: dict[Region, str] = {}
    for statement, claim in said:
        for region, marks in claim.items():
            if sorted(joined.setdefault(region, marks)) != sorted(marks):
                report.ambiguous.append(
                    f"{statement.source}: {first[region]} gives its image other {region} boxes"
                )
                return None
            first.setdefault(region, statement.source)
    return joined
