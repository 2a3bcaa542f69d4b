"""Making a run from a project's labels and split."""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from dataset import entries, splits
from dataset.boxes import Mark, Region
from dataset.bulk import no_collection
from dataset.databases import list_databases, usable_name
from dataset.errors import OcuboxError
from dataset.listing import iterate_images
from dataset.progress import Progress, quiet, tracked
from dataset.records import Database, Entry, Split
from dataset.revisions import LABEL_STATES
from dataset.store import Store
from training.catalog import check_run
from training.masks import with_masks
from training.run import Run, Sample, Settings, Status
from training.runs import ACTIVE, find_run

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\.|$)", re.IGNORECASE)


@no_collection()
def prepare_run(
    store: Store,
    name: str,
    settings: Settings,
    databases: Iterable[str] = (),
    tell: Callable[[str], object] = lambda line: None,
    progress: Progress = quiet,
) -> Run:
    """A new run on the labels of these databases, or of all. If some have no split yet, the default split is
    made or extended first, and the run's log and `tell` hear of it. A refusal changes nothing."""
    folder = new_run_folder(store, name)
    chosen = list_databases(store, databases)
    labelled = entries.Selection(tuple(database.id for database in chosen), LABEL_STATES, readable=True)
    transaction = store.write if _unsplit(store, chosen) else store.read
    with transaction():
        news = split_the_rest(store, chosen)
        total = entries.count(store, labelled)
        found = tracked(entries.iterate(store, labelled), progress, "Reading labels", total, 5000)
        samples = build_samples(chosen, found, settings.regions, hashes_in_test(store))
        samples = with_masks(store, settings, samples, progress)
        run = create_run(folder, settings, samples)
    for line in news:
        run.log(line)
        tell(line)
    return run


def split_the_rest(store: Store, databases: Sequence[Database]) -> list[str]:
    """Make or extend the default split of each database that has labels with no side, and say what came of it."""
    if not (unsplit := _unsplit(store, databases)):
        return []
    report = splits.split(store, unsplit)
    return [f"Split: {line}" for line in [*report.summary(), *report.warnings()]]


def _unsplit(store: Store, databases: Sequence[Database]) -> list[Database]:
    sides = entries.tally(
        store, entries.Selection(states=LABEL_STATES, readable=True), "database_id", "split"
    )
    return [database for database in databases if sides[database.id, None]]


def run_to_resume(
    store: Store, name: str, given: Mapping[str, Any], databases: Collection[str]
) -> Run | None:
    """The run of this name, if the settings that are given again are its own. None if it was never made
    and a model is given, so that a script can repeat one command until it succeeds."""
    if "model" in given and not (store.runs / name).exists():
        return None
    run = find_run(store, name)
    asked = anchored(dataclasses.replace(run.settings, **given))
    changed = [key for key in given if key != "device" and getattr(asked, key) != getattr(run.settings, key)]
    if databases and not {sample.database for sample in run.samples} <= set(databases):
        changed.append("database")
    if changed:
        raise OcuboxError(
            f"{run.name} began with another --{changed[0]}: leave that out to resume it, or start a new run."
        )
    return moved_to(with_todays_paths(store, run), asked.device)


def with_todays_paths(store: Store, run: Run) -> Run:
    """A run that is to go on finds the images that have moved since it began, by their content."""
    if run.state().status in (Status.RUNNING, Status.FINISHED):
        return run
    for rehearsal in run.rehearsals:
        with_todays_paths(store, rehearsal)
    roots = {database.id: database.root for database in list_databases(store)}
    copies: dict[str, list[Path]] = {sample.hash: [] for sample in run.samples}
    for image in (image for image in iterate_images(store) if image.hash in copies):
        copies[image.hash].append(roots[image.database_id] / image.path)

    def found(sample: Sample) -> Sample:
        there = [str(path) for path in copies[sample.hash] if path.is_file()]
        return sample._replace(path=there[0]) if there and sample.path not in there else sample

    samples = list(map(found, run.samples))
    return run if samples == run.samples else run.with_samples(samples)


def moved_to(run: Run, device: str) -> Run:
    """A stopped run may go on with another device. One that is in the queue, or finished, stays as it is."""
    if device == run.settings.device or run.state().status in (*ACTIVE, Status.FINISHED):
        return run
    settings = dataclasses.replace(run.settings, device=device)
    check_run(settings, run.samples)
    return run.with_settings(settings)


def create_run(folder: Path, settings: Settings, samples: Sequence[Sample]) -> Run:
    """Refuse what cannot work, and otherwise make the run. It trains once it is submitted to the queue."""
    check_run(settings, samples)
    return Run.create(folder, anchored(settings), samples)


def hashes_in_test(store: Store) -> set[str]:
    """The contents of the test images of every database, labelled or not."""
    return {content for (content,) in entries.tally(store, entries.Selection(splits=(Split.TEST,)), "hash")}


def build_samples(
    databases: Iterable[Database],
    labelled: Iterable[Entry],
    regions: Sequence[Region],
    held_out: Collection[str],
) -> list[Sample]:
    """The train and val images that speak for one of the regions. An image whose hash is held out is in
    neither, and a copy of a train image is not in val."""
    by_id = {database.id: database for database in databases}
    samples = [
        sample
        for entry in labelled
        if entry.image.split in (Split.TRAIN, Split.VAL) and entry.image.hash not in held_out
        if (sample := to_sample(by_id[entry.image.database_id], entry, regions, entry.image.split)).regions
    ]
    trained = {sample.hash for sample in samples if sample.split == Split.TRAIN}
    return [sample for sample in samples if sample.split == Split.TRAIN or sample.hash not in trained]


def to_sample(database: Database, entry: Entry, regions: Sequence[Region], split: str) -> Sample:
    image, done = entry.image, tuple(region for region in entry.regions if region in regions)
    marks = tuple(Mark(mark.region, mark.box) for mark in entry.marks if mark.region in done)
    path = str(database.root / image.path)
    return Sample(path, database.name, image.hash, image.subject, image.size, split, done, marks)


def check_name(name: str, what: str) -> None:
    """It must be able to name a folder on any system."""
    if not name or name != usable_name(name) or _WINDOWS_DEVICE.match(name):
        raise OcuboxError(
            f"'{name}' cannot name {what}: use up to 80 characters that can name a folder, "
            'without < > : " / \\ | ? or *.'
        )


def new_run_folder(store: Store, name: str) -> Path:
    check_name(name, "a run")
    if name.casefold() in _taken_names(store):
        raise OcuboxError(f"There is a run called {name} already: resume it or pick another name.")
    return store.runs / name


def suggest_name(store: Store, model: str) -> str:
    """The first free name of the form `ocunet-1`."""
    stem, taken = model_stem(model), _taken_names(store)
    return next(name for number in count(1) if (name := f"{stem}-{number}").casefold() not in taken)


def model_stem(model: str) -> str:
    """What stands for a model in a run's name."""
    return usable_name(re.split(r"[:/\\]", model)[-1].removesuffix(".pt"))[:70] or "run"


def anchored(settings: Settings) -> Settings:
    """With the full path of the user's own weights, since a job has another working folder."""
    kind, _, weights = settings.model.partition(":")
    if weights and Path(weights).is_file():
        return dataclasses.replace(settings, model=f"{kind}:{Path(weights).resolve()}")
    return settings


def _taken_names(store: Store) -> set[str]:
    return {folder.name.casefold() for folder in store.runs.glob("*")}
