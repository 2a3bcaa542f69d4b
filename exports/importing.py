"""Importing labels into a project."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from dataset import entries, labels
from dataset.backups import back_up_if_due
from dataset.batching import batches
from dataset.bulk import no_collection
from dataset.contents import current_contents
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet, tracked
from dataset.records import Entry
from dataset.store import Store
from exports.changes import PaddedSubjects, differing, new_facts, new_proposals, new_revision
from exports.claims import Claims, Gatherer
from exports.classes import HOW_TO_MAP, describe_unmapped
from exports.import_report import ImportReport
from exports.matching import match_statements, not_for
from exports.options import ImportOptions
from exports.reading import read_labels
from exports.statements import Statement

_BATCH = 2000


@no_collection()
def import_labels(
    store: Store, path: Path, options: ImportOptions, progress: Progress = quiet
) -> ImportReport:
    """All or nothing, and safe to repeat. The files are read and matched before other writers have to wait."""
    found, report = _match(store, path, options, progress)
    gatherer = Gatherer(options, report)
    note = f"Imported from {path.resolve().name}".encode(errors="replace").decode()
    padded = cache(partial(_padded_subjects, store))
    if found and not options.preview:
        back_up_if_due(store)
    with store.read() if options.preview else store.write():
        step = "Comparing labels" if options.preview else "Saving labels"
        for current in _in_batches(store, sorted(found), step, progress):
            claims = gatherer.gather((entry.image, found.pop(i)) for i, entry in current.items())
            _apply(store, claims, current, note, options, report, padded)
        if not options.preview:
            _refuse_useless(path, gatherer, report)
        for current in _in_batches(store, gatherer.empty, "Taking in negatives", progress):
            claims = Claims(gatherer.negatives(current.values()), {}, {})
            _apply(store, claims, current, note, options, report, padded)
    return report


def _match(
    store: Store, path: Path, options: ImportOptions, progress: Progress
) -> tuple[dict[int, list[Statement]], ImportReport]:
    """What the files say, by image id, and the report so far."""
    contents = current_contents(store, options.databases)
    format, (statements, notes) = read_labels(path, options, progress)
    statements = not_for((db for db in list_databases(store) if db not in contents.databases), statements)
    report = ImportReport(format, options.preview, list(notes), len(statements))
    places = tracked(contents.places(), progress, "Listing images", 0, 5000)
    found, report.unmatched, report.ambiguous = match_statements(
        statements, contents.databases, places, progress
    )
    return found, report


def _in_batches(
    store: Store, image_ids: list[int], step: str, progress: Progress
) -> Iterator[dict[int, Entry]]:
    """As they are now, since someone may have confirmed a label while the files were matched."""
    for ids in batches(tracked(image_ids, progress, step, len(image_ids), _BATCH), _BATCH):
        yield dict(sorted(entries.fetch(store, ids).items()))


def _apply(
    store: Store,
    claims: Claims,
    current: Mapping[int, Entry],
    note: str,
    options: ImportOptions,
    report: ImportReport,
    padded: PaddedSubjects,
) -> None:
    changes = {
        i: claim for i, claim in claims.labels.items() if differing(claim, current[i], options.replace)
    }
    report.unchanged += len(claims.labels) - len(changes)
    histories = labels.histories(store, changes)
    revisions = [
        revision
        for i, claim in changes.items()
        if (revision := new_revision(current[i], histories[i], claim, note, options.replace, report))
    ]
    proposals = new_proposals(claims.proposals, current, report)
    facts = new_facts(claims.facts, current, padded, report)
    if not options.preview:
        labels.append(store, revisions)
        entries.save_proposals(store, proposals)
        for column in facts:
            entries.update_images(store, column)


def _padded_subjects(store: Store) -> dict[tuple[int, str], str]:
    known = entries.tally(store, entries.EVERYTHING, "database_id", "subject")
    bare = ((key, subject.lstrip("0"), subject) for key, subject in known if subject)
    return {(key, short): subject for key, short, subject in bare if (key, short) not in known}


def _refuse_useless(path: Path, gatherer: Gatherer, report: ImportReport) -> None:
    if report.unmapped and not gatherer.found_boxes:
        named = describe_unmapped(report.unmapped)
        raise OcuboxError(f"No class in {path} is iris or periocular: {named}; {HOW_TO_MAP}.")
    if gatherer.found_images:
        return
    if report.ambiguous:
        why = f"{report.ambiguous[0]}; name the database with --database, or give fuller paths"
    elif report.misfits:
        why = f"{report.misfits[0]}; add the images that the labels were made for"
    else:
        such_as = f", such as {report.unmatched[0]}," if report.unmatched else ""
        why = f"its images{such_as} are not in the chosen databases; add their folder first, with ocubox add"
    raise OcuboxError(f"Nothing in {path} can be imported: {why}.")
