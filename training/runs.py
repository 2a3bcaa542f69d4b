"""Finding a project's runs, and what can be done with a finished one."""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dataset.boxes import REGIONS
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.records import Database
from dataset.store import Store
from training.catalog import find_model
from training.run import RUN_FILE, Point, Run, Settings, State, Status

ACTIVE = (Status.QUEUED, Status.RUNNING)


def is_neural(model: str) -> bool:
    """It trains with PyTorch, in epochs, and can use a GPU."""
    return find_model(model).batch is not None


def regions_word(settings: Settings, among: Collection[str] = REGIONS) -> str:
    """What it asks for of those that its model can learn, as `--regions` has it."""
    regions = [
        region
        for region in find_model(settings.model).regions
        if region in settings.regions and region in among
    ]
    return "both" if regions[1:] else regions[0].value


def list_runs(store: Store) -> list[Run]:
    """Oldest first. Folders that are not runs, or are from a newer release, are passed over."""
    runs = []
    for file in store.runs.glob(f"*/{RUN_FILE}"):
        with suppress(OcuboxError):
            runs.append(Run(file.parent))
    return sorted(runs, key=lambda run: run.created)


def runs_with_models(store: Store) -> list[Run]:
    """Newest first."""
    return [run for run in reversed(list_runs(store)) if run.model_path.is_file()]


def find_run(store: Store, name: str) -> Run:
    """By its name, or by the path of its folder, which may be in another project."""
    for folder in (store.runs / name, Path(name)):
        if (folder / RUN_FILE).is_file():
            return Run(folder)
    known = ", ".join(run.name for run in list_runs(store)) or "none yet"
    raise OcuboxError(f"There is no run called '{name}'; the project has: {known}.")


def databases_of(store: Store, run: Run) -> list[str]:
    """The names of those that it was trained on. None of them, which means all, if the project has none of them."""
    return sorted({database.name for database in homes_of(run, list_databases(store)).values()})


def homes_of(run: Run, databases: Collection[Database]) -> dict[str, Database]:
    """By the names that its samples have for them. One that was renamed is known by its folder, and one that was
    relinked by its name."""
    homes = {}
    for name, path in {sample.database: sample.path for sample in run.samples}.items():
        claims = [(Path(path).is_relative_to(each.root), each.name == name, each) for each in databases]
        if claims := [claim for claim in claims if any(claim[:2])]:
            homes[name] = max(claims, key=lambda claim: claim[:2])[2]
    return homes


def require_finished(run: Run) -> None:
    status = run.state().status
    if status != Status.FINISHED:
        remedy = "wait for it to finish" if status in ACTIVE else "resume it first"
        raise OcuboxError(f"The run {run.name} has no model yet ({status}): {remedy}.")
    if not run.model_path.is_file():
        raise OcuboxError(f"{run.model_path} is missing: put it back, or train a new run.")


def save_model(run: Run, file: Path) -> None:
    require_finished(run)
    with replacing(file) as aside:
        shutil.copyfile(run.model_path, aside)


def delete_runs(store: Store, runs: Collection[Run]) -> None:
    """None of them, if one must stay."""
    for run in runs:
        if why := _why_it_stays(store, run):
            raise OcuboxError(f"{why} Nothing was deleted.")
    for folder in {run.folder for run in runs}:
        (folder / RUN_FILE).unlink()  # first, so that what an interruption leaves is no run
        shutil.rmtree(folder)


def _why_it_stays(store: Store, run: Run) -> str | None:
    if run.folder.resolve().parent != store.runs.resolve():
        return f"{run.folder} is not a run of this project: delete it from its own."
    if run.state().status in ACTIVE:
        return f"The run {run.name} is still in the queue: cancel it first."
    for database in list_databases(store):
        if database.model and (store.folder / database.model).is_relative_to(run.folder.resolve()):
            return f"{database.name} pre-fills with {run.name}: give it another model first, in Dataset > Pre-fill."
    return None


def best_iou(history: Iterable[Point]) -> float | None:
    """On validation, which is where the run's model was taken."""
    return max((point.mean_iou for point in history if point.mean_iou is not None), default=None)


def run_to_json(run: Run) -> dict[str, Any]:
    about = {"run": run.name, "created": run.created, "validation_iou": best_iou(run.history())}
    return about | asdict(run.settings) | run.state()._asdict()


def describe_state(state: State) -> str:
    """Such as "Training, 40%, 3 min left"."""
    share = f"{100 * state.done // state.total}%" if state.total else None
    if state.status == Status.RUNNING:
        left = None if state.seconds_left is None else f"{format_seconds(state.seconds_left)} left"
        return ", ".join(filter(None, (state.step, share, left)))
    if state.status == Status.FINISHED:
        return f"Finished in {format_seconds(state.seconds)}"
    return state.status.capitalize() + (f" at {share}" if share else "")


def format_seconds(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
