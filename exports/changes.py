"""What an import changes, given what the files claim and what the project has. Nothing is written here."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

from dataset import labels
from dataset.boxes import REGIONS, Region, boxes_of, snap_marks
from dataset.records import Entry, Proposal
from dataset.revisions import Revision, State, Verdict, resolve
from exports.claims import Claim, has_boxes
from exports.import_report import ImportReport
from exports.statements import Statement

_NO_REGIONS: Set[Region] = frozenset()


PaddedSubjects = Callable[[], Mapping[tuple[int, str], str]]
"""Gives the subjects whose names start with zeros, by their database's id and the rest of the name."""


def differing(claim: Claim, entry: Entry, replace: bool) -> list[Region]:
    """With `replace`, the same boxes for all of its regions settle a conflict, or confirm a file that has changed."""
    settles = (
        replace and entry.state in (State.CONFLICT, State.CHANGED) and claim.keys() >= set(entry.regions)
    )
    if not entry.regions or settles:
        return list(claim)
    return [
        region
        for region, marks in claim.items()
        if region not in entry.regions
        or sorted(boxes_of(entry.marks, region)) != sorted(boxes_of(marks, region))
    ]


def _made_in_app(entry: Entry, history: Sequence[Revision]) -> set[Region]:
    """The regions on which a person has had the last word, or is at work."""
    if entry.drafted or entry.state == State.UNUSABLE:
        return set(REGIONS)
    sources = resolve(history, REGIONS, entry.image.hash).sources
    regions: set[Region] = set()
    for word in sorted(sources, key=history.index):
        spoken = word.regions if word.verdict == Verdict.CONFIRMED else REGIONS
        if word.author != labels.IMPORTER or not word.note:
            regions.update(spoken)
        elif entry.state != State.CONFLICT:
            regions.difference_update(spoken)
    return regions


def new_revision(
    entry: Entry, history: Sequence[Revision], claim: Claim, note: str, replace: bool, report: ImportReport
) -> Revision | None:
    regions = differing(claim, entry, replace)
    theirs = _made_in_app(entry, history) if history else _NO_REGIONS
    if not theirs.isdisjoint(regions):
        if replace:
            report.replaced += 1
        else:
            report.kept += 1
            # Where a person has found an eye, nothing of a claim that there is none can be right.
            regions = [region for region in regions if region not in theirs] if has_boxes(claim) else []
    if not regions:
        return None
    if history and entry.state == State.NO_EYE and (replace or not theirs):
        regions = list(claim)  # "no eye" ends for every region as soon as anything later is said
    marks = [mark for region in REGIONS if region in regions for mark in claim[region]]
    no_eye = not marks and len(regions) == len(REGIONS)
    report.labelled += 1
    report.overwritten += theirs.isdisjoint(regions) and any(region in entry.regions for region in regions)
    report.boxes += len(marks)
    report.negatives += not marks and not has_boxes(claim)
    verdict = Verdict.NO_EYE if no_eye else Verdict.CONFIRMED
    return entry.image.revise(history, labels.IMPORTER, verdict, marks, regions, note=note)


def new_proposals(
    proposals: Mapping[int, Proposal], current: Mapping[int, Entry], report: ImportReport
) -> list[tuple[int, Proposal]]:
    """Those whose boxes are not the ones proposed already."""
    new = []
    for image_id, proposal in proposals.items():
        entry = current[image_id]
        stored = entry.proposal and {mark[:2] for mark in snap_marks(entry.proposal.marks, entry.image.size)}
        if stored != {mark[:2] for mark in proposal.marks}:
            new.append((image_id, proposal))
    report.proposals += len(new)
    report.unchanged += len(proposals) - len(new)
    return new


def new_facts(
    said: Mapping[int, Statement], current: Mapping[int, Entry], padded: PaddedSubjects, report: ImportReport
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Changes of subject, and splits for the images that have none."""
    subjects, splits = [], []
    for image_id, statement in said.items():
        image = current[image_id].image
        # A spreadsheet turns the subject 007 into 7.
        if (subject := statement.subject) and subject not in (
            image.subject,
            (image.subject or "").lstrip("0"),
        ):
            subjects.append(
                {"image_id": image_id, "subject": padded().get((image.database_id, subject), subject)}
            )
        if statement.split and not image.split:
            splits.append({"image_id": image_id, "split": str(statement.split)})
        elif statement.split and statement.split != image.split:
            report.split_conflicts.append(
                f"{image.path} is in {image.split}, and the file says {statement.split}"
            )
    report.subjects += len(subjects)
    report.splits += len(splits)
    return subjects, splits
