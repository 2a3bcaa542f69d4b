"""The one evaluator: a run's or an outside detector's boxes against a project's labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dataset import entries
from dataset.boxes import REGIONS, Region
from dataset.bulk import no_collection
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet, tracked
from dataset.records import Database, Entry, Split
from dataset.revisions import LABEL_STATES
from dataset.store import Store
from dataset.words import counted
from exports.predictions import read_predictions
from prefill.detector import MIN_SCORE
from training.catalog import learnable_regions
from training.predictions import predict, stored_predictions
from training.run import Run
from training.runs import homes_of, require_finished
from training.scoring import Case, Result, score_region

EVERY_SPLIT = "all"


class NothingToScore(OcuboxError):
    """No labelled box is left to score against."""


class Evaluation(NamedTuple):
    results: list[Result]
    """One for each database and region that has a true box."""
    notes: list[str]
    """What was left out, and why."""


def evaluate_run(
    store: Store,
    run: Run,
    split: str = Split.TEST,
    databases: Iterable[str] = (),
    progress: Progress = quiet,
    min_score: float = MIN_SCORE,
    threads: int | None = None,
) -> Evaluation:
    """Against today's labels. The model sees only the images for which the run has no predictions stored."""
    require_finished(run)
    chosen = list_databases(store, databases)
    return score_run(run, chosen, _labelled(store, chosen, split, progress), progress, min_score, threads)


def score_run(
    run: Run,
    databases: Sequence[Database],
    labelled: Sequence[Entry],
    progress: Progress = quiet,
    min_score: float = MIN_SCORE,
    threads: int | None = None,
) -> Evaluation:
    """Against any labels of these databases, such as a release's or one sensor's."""
    regions = learnable_regions(run.settings, run.samples)
    unseen, seen = _set_aside_seen(run, [e for e in labelled if any(r in regions for r in e.regions)])
    if seen and not unseen:
        raise NothingToScore(
            f"{run.name} was trained on all {len(seen):,} of these images, so they cannot judge it: "
            "score it on images that it has not seen."
        )
    notes = []
    if seen:
        notes.append(
            f"Left out {counted(len(seen), 'image')} that {run.name} was trained on, or exact copies of them."
        )
    chose = {sample.hash for sample in run.samples if sample.split == Split.VAL}
    choosers = sum(entry.image.hash in chose for entry in unseen)
    if choosers and any(entry.image.split != Split.VAL for entry in unseen):
        notes.append(
            f"The figures take in {counted(choosers, 'validation image')} that chose {run.name}'s weights."
        )
    homes = {name: database.id for name, database in homes_of(run, databases).items()}
    met = {(homes.get(each.database), each.subject) for each in run.samples if each.split == Split.TRAIN}
    images = (entry.image for entry in unseen if entry.image.subject)
    if familiar := sum((image.database_id, image.subject) in met for image in images):
        notes.append(
            f"{run.name} was trained on other images of the subjects in {counted(familiar, 'image')}, "
            "which flatters it."
        )

    known, roots = stored_predictions(run), {database.id: database.root for database in databases}
    new = (entry.image for entry in unseen if entry.image.hash not in known)
    if files := {image.hash: roots[image.database_id] / image.path for image in new}:
        found, unreadable = predict(run, files, progress, threads)
        known |= found
    cases = [Case(entry, known[entry.image.hash]) for entry in unseen if entry.image.hash in known]
    if len(cases) < len(unseen):
        if not cases:
            raise OcuboxError(
                f"{unreadable[0]} Plug the images' drive in, or find them with `ocubox relink`."
            )
        notes.append(
            f"Left out {counted(len(unseen) - len(cases), 'image')} that could not be read. {unreadable[0]}"
        )
    return Evaluation(_score(databases, regions, cases, seen, min_score, progress), notes)


@no_collection()
def evaluate_file(
    store: Store,
    file: Path,
    split: str = Split.TEST,
    databases: Iterable[str] = (),
    progress: Progress = quiet,
    min_score: float = 0.0,
    classes: Mapping[str, Region | None] | None = None,
) -> Evaluation:
    """An outside detector's CSV or COCO results. An image that the file does not name is a miss."""
    chosen = list_databases(store, databases)
    selection = entries.Selection(tuple(database.id for database in chosen))
    everything = _read(store, selection, progress)
    labelled = [e for e in everything if e.state in LABEL_STATES and split in (EVERY_SPLIT, e.image.split)]
    _require_labels(labelled, split)
    progress("Reading predictions", 0, 0)
    others = [database for database in list_databases(store) if database not in chosen]
    read = read_predictions(file, chosen, [entry.image for entry in everything], classes, others)
    cases = [Case(entry, tuple(read.marks.get(entry.image.id, ()))) for entry in labelled]
    notes = list(read.warnings)
    if silent := sum(bool(entry.marks) and entry.image.id not in read.marks for entry in labelled):
        notes.append(
            f"{file.name} says nothing of {counted(silent, 'image')} with a label: each counts as a miss."
        )
    return Evaluation(_score(chosen, REGIONS, cases, (), min_score, progress), notes)


@no_collection()
def _labelled(store: Store, databases: Sequence[Database], split: str, progress: Progress) -> list[Entry]:
    splits = () if split == EVERY_SPLIT else (split,)
    selection = entries.Selection(tuple(database.id for database in databases), LABEL_STATES, splits=splits)
    labelled = _read(store, selection, progress)
    _require_labels(labelled, split)
    return labelled


def _read(store: Store, selection: entries.Selection, progress: Progress) -> list[Entry]:
    with store.read():
        total = entries.count(store, selection)
        return list(tracked(entries.iterate(store, selection), progress, "Reading labels", total, 5000))


def _require_labels(labelled: Sequence[Entry], split: str) -> None:
    if not labelled and split == EVERY_SPLIT:
        raise NothingToScore("No image has a label to score against: label or import some first.")
    if not labelled:
        raise NothingToScore(
            f"No image in the {split} split has a label: label some, make a split with `ocubox split`, "
            "or score every label with --split all."
        )


def _set_aside_seen(run: Run, labelled: Iterable[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Those that can judge the run, and those that cannot. Its validation images chose its weights, so they
    count only for as long as they are called validation images."""
    used = {sample.hash: sample.split for sample in run.samples if sample.split != Split.TRAIN}
    used |= {sample.hash: sample.split for sample in run.samples if sample.split == Split.TRAIN}
    unseen: list[Entry] = []
    seen: list[Entry] = []
    for entry in labelled:
        use = used.get(entry.image.hash)
        (unseen if use is None or use == entry.image.split == Split.VAL else seen).append(entry)
    return unseen, seen


@no_collection()
def _score(
    databases: Sequence[Database],
    regions: Sequence[Region],
    cases: Iterable[Case],
    seen: Iterable[Entry],
    min_score: float,
    progress: Progress,
) -> list[Result]:
    by_database = defaultdict(list)
    for case in cases:
        by_database[case.entry.image.database_id].append(case)
    left_out = Counter((entry.image.database_id, region) for entry in seen for region in entry.regions)
    parts = [(database, region) for database in databases for region in regions]
    results = [
        result
        for db, region in tracked(parts, progress, "Scoring", len(parts))
        if (result := score_region(db.name, region, by_database[db.id], min_score, left_out[db.id, region]))
    ]
    if not results:
        raise NothingToScore(f"None of these images has a box for {' or '.join(regions)}: label some first.")
    return results
