"""The labelling aid: a quick run of ocunet on a database's labels, which takes over its pre-fill if it is better."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dataset import entries
from dataset.databases import portable_path, update_database
from dataset.errors import OcuboxError, require_extra
from dataset.proposals import margins_of, offered
from dataset.recent import latest_labels
from dataset.records import Database, Entry, Split
from dataset.revisions import State
from dataset.store import Store
from prefill.calibration import ACCEPTED, calibrate, examples, labelled, open_images, reproposed
from prefill.fill import detector_of, proposer
from prefill.judging import own_work_iou
from prefill.learnt import changing, current
from prefill.margins import OWN_WORK, fit_margins
from training.catalog import find_model
from training.manifest import create_run, new_run_folder, suggest_name, to_sample
from training.run import Run, Settings, Status
from training.runs import ACTIVE

MODEL = "ocunet"
FIRST_LABELS, FIRST_OWN = 20, 8
"""The app first learns with this many labels, of which this many are people's own work."""
FEWEST_HELD, MOST_HELD = 3, 200

_HELD_ONE_IN = 6
_STEADY_HELD = 5
"""On fewer, one odd label can decide the comparison, so a small set gives up to a quarter of itself."""
_MOST_OWN = 600
_FILL_TO = 40
"""Accepted labels add variety to a small set, but only teach the model what it knows."""
_MOST_BETWEEN = 1000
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
        len(entries.page(store, open_images(database), None, _WORTH_A_RUN)) == _WORTH_A_RUN
        and entries.count(store, labelled(database)) >= FIRST_LABELS
        and entries.count(store, labelled(database, OWN_WORK)) >= wanted
    )


def begin(store: Store, database: Database) -> Run:
    """Make the run and note it as the database's trial. It trains once it is submitted to the queue."""
    check_installed()
    with changing(store, database) as learning:  # also if it is refused, so that the app does not try at once
        learning["taught"] = entries.count(store, labelled(database, OWN_WORK))
    samples = [
        to_sample(database, entry, database.regions, Split.TRAIN)
        for entry in _completed(store, database, _lessons(store, database))
    ]
    with changing(store, database) as learning:
        folder = new_run_folder(store, suggest_name(store, f"learn-{database.name}"))
        settings = Settings(MODEL, database.regions, quick=True)
        run = create_run(folder, settings, [sample for sample in samples if sample.regions])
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
    rival = database._replace(model=portable_path(store, run.folder), model_digest=None)
    seen = trained_on(store, database) | trained_on(store, rival)
    own = [*_blind(store, database), *_own(store, database)]
    held = [entry for entry in own if entry.image.hash not in seen][:MOST_HELD]
    try:
        before, after = (_held_back_iou(store, each, held, threads) for each in (database, rival))
    except OcuboxError:
        give_up(store, database)
        raise
    outcome = Outcome(run.name, len(held), before, after)
    with changing(store, database) as learning:
        if learning.pop("trial", None) == run.name:
            learning["outcome"] = outcome
            if outcome.better:
                learning.setdefault("earlier", []).append(database.model)
                update_database(store, database, model=rival.model)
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
    return Run(folder) if (folder / "run.json").is_file() else None


def trained_on(store: Store, database: Database) -> frozenset[str]:
    """The contents of the images that the database's model is known to have seen."""
    run = run_of(store, database)
    return _hashes(run.folder, run.created) if run else frozenset()


@lru_cache(maxsize=8)
def _hashes(folder: Path, created: float) -> frozenset[str]:
    return frozenset(sample.hash for sample in Run(folder).samples)


def _own(store: Store, database: Database) -> list[Entry]:
    return latest_labels(store, labelled(database, OWN_WORK), _MOST_OWN, blind=False)


def _blind(store: Store, database: Database) -> list[Entry]:
    return latest_labels(store, labelled(database, OWN_WORK), MOST_HELD // 2, blind=True)


def _lessons(store: Store, database: Database) -> list[Entry]:
    """The labels to train on, from every split. Blind ones are always held back, and others make up the number."""
    seen = trained_on(store, database)
    with store.read():
        own, blind = _own(store, database), _blind(store, database)
        accepted = latest_labels(store, labelled(database, ACCEPTED), max(len(own), _FILL_TO - len(own)))
        no_eye = entries.Selection((database.id,), (State.NO_EYE,), readable=True)
        empty = latest_labels(store, no_eye, len(own) // 4, blind=False)
    held, unseen = ([entry for entry in each if entry.image.hash not in seen] for each in (blind, own))
    labels = len(own) + len(blind)
    wanted = max(FEWEST_HELD, min(labels // 4, _STEADY_HELD), labels // _HELD_ONE_IN)
    held += _cross_section(store, database, unseen, wanted - len(held))
    held_hashes = {entry.image.hash for entry in held}
    lessons = [entry for entry in (*own, *accepted, *empty) if entry.image.hash not in held_hashes]
    fewest = find_model(MODEL).fewest_images
    if len(held) < FEWEST_HELD or len(lessons) < fewest:
        raise OcuboxError(
            f"{database.name} has too few labels to fine-tune on: it needs {fewest} to train on, and "
            f"{FEWEST_HELD} more that people drew, corrected or imported to hold back, so label more first."
        )
    return lessons


def _cross_section(store: Store, database: Database, found: Sequence[Entry], count: int) -> list[Entry]:
    """Evenly spaced from the current model's worst label to its best. A few picked by lot are often all easy for
    it, and then no run can show a gain."""
    if count <= 0:
        return []
    margins = margins_of(database, proposer(store, database))
    ranked = sorted(
        reproposed(store, database, found),
        key=lambda entry: own_work_iou([entry], margins, database.regions) or 0,
    )
    count = min(count, len(ranked))
    return [ranked[(2 * index + 1) * len(ranked) // (2 * count)] for index in range(count)]


def _completed(store: Store, database: Database, lessons: Sequence[Entry]) -> Sequence[Entry]:
    """Where hardly any label has one of the database's regions, as after an import of iris masks, today's proposals
    stand in for it. The new model would otherwise stop proposing that region."""
    lacking = [
        region
        for region in database.regions
        if sum(region in entry.regions for entry in lessons) < find_model(MODEL).fewest_images
    ]
    if not lacking:
        return lessons
    completed = []
    for entry in reproposed(store, database, lessons):
        marks = [mark for mark in offered(entry, database) if mark.region in lacking]
        regions = tuple(sorted({*entry.regions, *(mark.region for mark in marks)}))
        completed.append(entry._replace(marks=(*entry.marks, *marks), regions=regions))
    return completed


def _held_back_iou(store: Store, database: Database, held: Sequence[Entry], threads: int | None) -> float:
    """With the margins that the model gets from the other labels."""
    hashes = {entry.image.hash for entry in held}
    others = [entry for entry in examples(store, database) if entry.image.hash not in hashes]
    margins = fit_margins(reproposed(store, database, others, threads), {})
    readable = [entry for entry in reproposed(store, database, held, threads) if entry.proposal]
    score = own_work_iou(readable, margins, database.regions)
    if score is None:
        raise OcuboxError(
            f"No held-back image of {database.name} can be read, so the models cannot be compared: "
            "plug in its drive or label more, and learn again."
        )
    return score
