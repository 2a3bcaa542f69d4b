"""Importing labels into a project."""

from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from dataset import entries, labels
from dataset.backups import back_up_if_due
from dataset.boxes import REGIONS, Region, boxes_of, snap_marks
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet, tracked
from dataset.records import Entry, Proposal
from dataset.revisions import Revision, State, Verdict, resolve
from dataset.store import Store
from exports.bulk import no_collection
from exports.claims import Claim, Claims, gather
from exports.classes import HOW_TO_MAP, describe_unmapped
from exports.import_report import ImportReport
from exports.matching import match_statements
from exports.options import ImportOptions
from exports.reading import read_labels
from exports.statements import Statement, fold

_NO_REGIONS: Set[Region] = frozenset()


@no_collection()
def import_labels(
    store: Store, path: Path, options: ImportOptions, progress: Progress = quiet
) -> ImportReport:
    """All or nothing, and safe to repeat. The files are read and matched before other writers have to wait."""
    databases = list_databases(store, options.databases)
    format, (statements, notes) = read_labels(path, options, progress)
    report = ImportReport(format, options.preview, list(notes), len(statements))
    if elsewhere := {fold(db.name) for db in list_databases(store) if db not in databases}:
        statements = [one for one in statements if fold(one.database or "") not in elsewhere]
        report.listed = len(statements)

    with store.read():
        selection = entries.Selection(databases=tuple(db.id for db in databases) if options.databases else ())
        listing = tracked(entries.iterate(store, selection), progress, "Matching images", 0, 5000)
        current = {entry.image.id: entry for entry in listing}
        images = {image_id: entry.image for image_id, entry in current.items()}
        found, report.unmatched, report.ambiguous = match_statements(statements, databases, images.values())
        claims = gather(found, images, options, report)
        if not options.preview:
            _refuse_useless(path, claims, report)
        changes = {i: claim for i, claim in sorted(claims.labels.items()) if _differing(claim, current[i])}
        report.unchanged = len(claims.labels) - len(changes)

    proposals = _new_proposals(claims.proposals, current, report)
    facts = _new_facts(claims.facts, current, report)
    note = f"Imported from {path.resolve().name}".encode(errors="replace").decode()
    if options.preview:
        _merge(store, changes, current, note, options.replace, report, progress)
    elif changes or proposals or any(facts):
        back_up_if_due(store)
        with store.write():
            labels.append(
                store, _merge(store, changes, current, note, options.replace, report, progress), progress
            )
            entries.save_proposals(store, proposals)
            for column in facts:
                entries.update_images(store, column)
    return report


def _merge(
    store: Store,
    claims: Mapping[int, Claim],
    known: Mapping[int, Entry],
    note: str,
    replace: bool,
    report: ImportReport,
    progress: Progress,
) -> list[Revision]:
    """With the labels as they are now, since someone may have confirmed one while the files were matched."""
    histories = labels.histories(store, claims)
    current = {**known, **entries.fetch(store, list(histories))}
    return [
        revision
        for i, claim in tracked(claims.items(), progress, "Merging labels", len(claims), 5000)
        if (revision := _revise(current[i], histories[i], claim, note, replace, report))
    ]


def _has_boxes(claim: Claim) -> bool:
    return any(claim.values())


def _refuse_useless(path: Path, claims: Claims, report: ImportReport) -> None:
    has_boxes = any(map(_has_boxes, claims.labels.values())) or any(
        p.marks for p in claims.proposals.values()
    )
    if report.unmapped and not has_boxes:
        named = describe_unmapped(report.unmapped)
        raise OcuboxError(f"No class in {path} is iris or periocular: {named}; {HOW_TO_MAP}.")
    if claims.facts:
        return
    if report.ambiguous:
        why = f"{report.ambiguous[0]}; name the database with --database, or give fuller paths"
    elif report.misfits:
        why = f"{report.misfits[0]}; add the images that the labels were made for"
    else:
        such_as = f", such as {report.unmatched[0]}," if report.unmatched else ""
        why = f"its images{such_as} are not in the chosen databases; add their folder first, with ocubox add"
    raise OcuboxError(f"Nothing in {path} can be imported: {why}.")


def _differing(claim: Claim, entry: Entry) -> list[Region]:
    if not entry.regions:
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


def _revise(
    entry: Entry, history: Sequence[Revision], claim: Claim, note: str, replace: bool, report: ImportReport
) -> Revision | None:
    regions = _differing(claim, entry)
    theirs = _made_in_app(entry, history) if history else _NO_REGIONS
    if not theirs.isdisjoint(regions):
        if replace:
            report.replaced += 1
        else:
            report.kept += 1
            # Where a person has found an eye, nothing of a claim that there is none can be right.
            regions = [region for region in regions if region not in theirs] if _has_boxes(claim) else []
    if not regions:
        return None
    if history and entry.state == State.NO_EYE and (replace or not theirs):
        regions = list(claim)  # "no eye" ends for every region as soon as anything later is said
    marks = [mark for region in REGIONS if region in regions for mark in claim[region]]
    no_eye = not marks and len(regions) == len(REGIONS)
    report.labelled += 1
    report.boxes += len(marks)
    report.negatives += not marks and not _has_boxes(claim)
    verdict = Verdict.NO_EYE if no_eye else Verdict.CONFIRMED
    return entry.image.revise(history, labels.IMPORTER, verdict, marks, regions, note=note)


def _new_proposals(
    proposals: Mapping[int, Proposal], current: Mapping[int, Entry], report: ImportReport
) -> list[tuple[int, Proposal]]:
    """Those whose boxes are not the ones proposed already."""
    new = []
    for image_id, proposal in proposals.items():
        entry = current[image_id]
        stored = entry.proposal and {mark[:2] for mark in snap_marks(entry.proposal.marks, entry.image.size)}
        if stored != {mark[:2] for mark in proposal.marks}:
            new.append((image_id, proposal))
    report.proposals = len(new)
    report.unchanged += len(proposals) - len(new)
    return new


def _new_facts(
    said: Mapping[int, Statement], current: Mapping[int, Entry], report: ImportReport
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Changes of subject, and splits for the images that have none."""
    subjects, splits = [], []
    for image_id, statement in said.items():
        image = current[image_id].image
        # A spreadsheet turns the subject 007 into 7.
        if statement.subject and statement.subject not in (image.subject, (image.subject or "").lstrip("0")):
            subjects.append({"image_id": image_id, "subject": statement.subject})
        if statement.split and not image.split:
            splits.append({"image_id": image_id, "split": str(statement.split)})
        elif statement.split and statement.split != image.split:
            report.split_conflicts.append(
                f"{image.path} is in {image.split}, and the file says {statement.split}"
            )
    report.subjects, report.splits = len(subjects), len(splits)
    return subjects, splits
