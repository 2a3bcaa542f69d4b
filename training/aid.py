"""The labelling aid: a quick run of ocunet on a database's labels, which takes over its pre-fill if it is better."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from dataset import entries
from dataset.cancelling import unwatched
from dataset.databases import portable_path, update_database
from dataset.errors import OcuboxError, require_extra
from dataset.records import Database, Entry, Split
from dataset.store import Store
from prefill.calibration import calibrate, examples, labelled, open_images, reproposed
from prefill.fill import detector_of
from prefill.judging import own_work_iou
from prefill.learnt import changing, current
from prefill.margins import OWN_WORK, fit_margins
from training.catalog import find_model
from training.lessons import FEWEST_HELD, MODEL, choose_lessons, held_back
from training.manifest import create_run, new_run_folder, suggest_name, to_sample
from training.run import REHEARSAL, RUN_FILE, Run, Sample, Settings, Status
from training.runs import ACTIVE

FIRST_LABELS, FIRST_OWN = 20, 8
"""The app first learns with this many labels, of which this many are people's own work."""

_MOST_BETWEEN = 1000
_TRIMMED_FROM = 10
"""From this many held-back labels on, the best and the worst for a run do not count. One missed eye would otherwise
outweigh a gain on all the rest."""
_WORTH_A_RUN = 48
"""Open images. Fewer are labelled before a run would end."""


class Outcome(NamedTuple):
    """Of the comparison on held-back labels."""

    run: str
    images: int
    before: float
    after: float

    @property
    def better(self) -> bool:
        return self.after > self.before

    @property
    def headline(self) -> str:
        return "the proposals have improved" if self.better else "fine-tuning brought no gain this time"

    def __str__(self) -> str:
        scores = f"IoU {self.after:.3f} against {self.before:.3f} on {self.images} held-back labels"
        if self.better:
            return f"{self.run} took over the pre-fill: {scores}."
        return f"{self.run} was no better, so the pre-fill stays as it was: {scores}."


def check_installed() -> None:
    model = find_model(MODEL)
    require_extra(model.extra, *model.modules)


def is_due(store: Store, database: Database) -> bool:
    """Each time that people's own labels have doubled. Good proposals get few corrections, and so few runs."""
    taught = database.learning.get("taught", 0)
    wanted = max(FIRST_OWN, taught + min(taught, _MOST_BETWEEN))
    return (
        len(entries.some_ids(store, open_images(database), _WORTH_A_RUN)) == _WORTH_A_RUN
        and len(entries.some_ids(store, labelled(database), FIRST_LABELS)) == FIRST_LABELS
        and entries.count(store, labelled(database, OWN_WORK)) >= wanted
    )


def begin(store: Store, database: Database) -> Run:
    """Make the run and note it as the database's trial. It trains once it is submitted to the queue."""
    check_installed()
    with changing(store, database) as learning:  # also if it is refused, so that the app does not try at once
        learning["taught"] = entries.count(store, labelled(database, OWN_WORK))
    taught, rehearsals = choose_lessons(store, database, trained_on(store, database))
    with unwatched(), changing(store, database) as learning:
        folder = new_run_folder(store, suggest_name(store, f"learn-{database.name}"))
        settings = Settings(MODEL, database.regions, quick=True)
        run = create_run(folder, settings, _samples(database, taught))
        for number, lessons in enumerate(rehearsals, 1):
            create_run(run.folder / f"{REHEARSAL}{number}", settings, _samples(database, lessons))
        learning["trial"] = run.name
    return run


def resume_or_begin(store: Store, database: Database) -> Run:
    """The trial that is under way or waits to be judged, or else a new one."""
    run = trial_of(store, database)
    return run if run and run.state().status in (*ACTIVE, Status.FINISHED) else begin(store, database)


def trial_of(store: Store, database: Database) -> Run | None:
    """The run that is to be compared with the current model once it has finished."""
    with suppress(KeyError, OcuboxError):  # its folder may be deleted, or on another machine
        return Run(store.runs / database.learning["trial"])
    return None


def give_up(store: Store, database: Database) -> None:
    with changing(store, database) as learning:
        learning.pop("trial", None)


def conclude(store: Store, database: Database, run: Run, threads: int | None = 1) -> Outcome:
    """Let a finished run take over if it beats the current model on labels that neither has trained on."""
    database = current(store, database)
    if database.learning.get("trial") != run.name and (known := last_outcome(database)):
        return known  # the app and the command line were both waiting for it
    try:
        outcome = _compare(store, database, run, threads)
    except OcuboxError:
        give_up(store, database)
        raise
    with changing(store, database) as learning:
        if learning.pop("trial", None) == run.name:
            learning["outcome"] = outcome
            if outcome.better:
                learning.setdefault("earlier", []).append(database.model)
                update_database(store, database, model=portable_path(store, run.folder))
    with unwatched():  # a model that has taken over must have its margins
        calibrate(store, current(store, database), threads)
    return outcome


def last_outcome(database: Database) -> Outcome | None:
    return Outcome(*database.learning["outcome"]) if "outcome" in database.learning else None


def can_go_back(database: Database) -> bool:
    return bool(database.learning.get("earlier"))


def go_back(store: Store, database: Database, threads: int | None = 1) -> Database:
    """Return to the model that the last run took over from, or to the last one before it that is still there."""
    with changing(store, database) as learning:
        earlier = [m for m in learning.get("earlier", []) if m is None or (store.folder / m).exists()]
        if not earlier:
            raise OcuboxError(
                f"{database.name} has no earlier model to go back to: choose one with `ocubox prefill --model`."
            )
        detector_of(store, update_database(store, database, model=earlier.pop()))
        learning["earlier"] = earlier
        learning.pop("outcome", None)
    return calibrate(store, current(store, database), threads)


def model_name(database: Database) -> str:
    return Path(database.model).name if database.model else "the bundled model"


def run_of(store: Store, database: Database) -> Run | None:
    """The run that made the database's model. The bundled model and a lone file have none."""
    if database.model is None:
        return None
    path = store.folder / database.model
    folder = path if path.is_dir() else path.parent
    return Run(folder) if (folder / RUN_FILE).is_file() else None


def trained_on(store: Store, database: Database) -> frozenset[str]:
    """The contents of the images that the database's model is known to have seen."""
    run = run_of(store, database)
    return _hashes(run.folder, run.created) if run else frozenset()


@lru_cache(maxsize=8)
def _hashes(folder: Path, created: float) -> frozenset[str]:
    return frozenset(sample.hash for sample in Run(folder).read_samples())


def _samples(database: Database, lessons: Iterable[Entry]) -> list[Sample]:
    samples = (to_sample(database, entry, database.regions, Split.TRAIN) for entry in lessons)
    return [sample for sample in samples if sample.regions]


def _using(store: Store, database: Database, run: Run) -> Database:
    return database._replace(model=portable_path(store, run.folder), model_digest=None)


def _compare(store: Store, database: Database, run: Run, threads: int | None) -> Outcome:
    """Each rehearsal, or else the run itself, meets the current model on the labels that neither has trained on."""
    before: dict[int, float] = {}
    after: dict[int, float] = {}
    judges: list[Entry] = []
    for each in run.rehearsals or [run]:
        rival = _using(store, database, each)
        held = held_back(store, database, trained_on(store, database) | trained_on(store, rival))
        before |= _held_back_ious(store, database, held, threads)
        after |= _held_back_ious(store, rival, held, threads)
        judges += held
    counted = sorted(before.keys() & after.keys(), key=lambda key: after[key] - before[key])
    if len(counted) < FEWEST_HELD:
        raise OcuboxError(
            f"Too few held-back labels of {database.name} are left with a readable image to compare the models: "
            "plug in its drive or label more, and learn again."
        )
    if len(counted) >= _TRIMMED_FROM:
        counted = counted[1:-1]

    def mean(ious: dict[int, float]) -> float:
        return fmean(ious.get(key, 0) for key in counted)

    score = mean(after)
    if run.rehearsals:
        # The run has seen most of these labels, so it fails here only if its training went wrong.
        score = min(score, mean(_held_back_ious(store, _using(store, database, run), judges, threads)))
    return Outcome(run.name, len(counted), mean(before), score)


def _held_back_ious(
    store: Store, database: Database, held: Sequence[Entry], threads: int | None
) -> dict[int, float]:
    """By the id of each image that can be read, with the margins that the model gets from the other labels."""
    hashes = {entry.image.hash for entry in held}
    others = [entry for entry in examples(store, database) if entry.image.hash not in hashes]
    margins = fit_margins(reproposed(store, database, others, threads), {})
    return {
        entry.image.id: score
        for entry in reproposed(store, database, held, threads)
        if entry.proposal and (score := own_work_iou([entry], margins, database.regions)) is not None
    }
