"""Carrying out a plan: making its runs, training those that are not finished, and scoring them all."""

from collections.abc import Callable
from contextlib import closing
from itertools import chain

from dataset.errors import OcuboxError, require_extra
from dataset.progress import Progress, quiet, tracked
from dataset.records import Split
from dataset.store import Store
from training import jobs
from training.experiments.design import begin
from training.experiments.measuring import Outcome, files_to_test, measure
from training.experiments.plan import Cell, Plan, existing_run, make_plan
from training.manifest import build_samples, create_run, moved_to, with_todays_paths
from training.masks import with_masks
from training.run import Run, Status
from training.runs import ACTIVE, format_seconds, require_finished

Tell = Callable[[str], object]


def conduct(
    store: Store, plan: Plan, scheduler: str | None = None, progress: Progress = quiet, tell: Tell = print
) -> tuple[Plan, list[Outcome]]:
    """The plan as it was frozen, and an outcome for each of its cells. A run that fails stops no other, and gets
    another try the next time. An interruption leaves the runs training: see `stop`."""
    require_extra("train", "scipy")
    if scheduler:
        from training.experiments.cluster import check_cluster

        check_cluster(scheduler, plan.design.device)
    for cell in plan.cells:
        existing_run(store, plan.design, cell)  # refuses another's run before anything changes
    design, news = begin(store, plan.design)
    plan = plan._replace(design=design) if plan.design.release else make_plan(store, design)
    for line in [*news, *plan.notes]:
        tell(line)

    outcomes: dict[str, Outcome] = {}
    cells, runs = {cell.name: cell for cell in plan.cells}, []

    def settle(outcome: Outcome) -> None:
        outcomes[outcome.cell.name] = outcome
        how = outcome.problem or f"trained in {format_seconds(outcome.seconds or 0)}, and scored."
        tell(f"[{len(outcomes)}/{len(cells)}] {outcome.cell.name}: {how}")

    def scoring(step: str, done: int, total: int) -> None:
        progress("Runs", len(outcomes), len(cells))

    for cell in tracked(plan.cells, progress, "Preparing", len(cells)):
        try:
            run = existing_run(store, design, cell)
            run = with_todays_paths(store, run) if run else _create(store, plan, cell, progress)
            runs.append(moved_to(run, cell.settings.device))
        except OcuboxError as error:
            settle(Outcome(cell, str(error)))
    finished = [run for run in runs if run.state().status == Status.FINISHED]
    rest = [run for run in runs if run not in finished]
    if scheduler and rest:
        from training.experiments.cluster import train_on_cluster

        ending = train_on_cluster(
            scheduler, rest, lambda run: files_to_test(plan, cells[run.name]), scoring, tell
        )
    else:
        ending = jobs.train_all(rest, scoring)
    with closing(ending):
        for run, state in chain(ending, ((run, run.state()) for run in finished)):
            try:
                if state.status != Status.FINISHED:
                    raise OcuboxError(jobs.why_stopped(run, state))
                require_finished(run)
                settle(measure(plan, cells[run.name], run.folder, scoring))
            except OcuboxError as error:
                settle(Outcome(cells[run.name], str(error)))
    return plan, [outcomes[name] for name in cells]


def stop(store: Store, plan: Plan) -> None:
    """Cancel the plan's runs, each at a checkpoint."""
    for cell in reversed(plan.cells):  # so that none starts in the place of one that is cancelled
        folder = store.runs / cell.name
        if folder.is_dir() and (run := Run(folder)).state().status in ACTIVE:
            run.cancel()


def _create(store: Store, plan: Plan, cell: Cell, progress: Progress) -> Run:
    everything = (entry for entries in plan.labels.values() for entry in entries)
    held_out = {entry.image.hash for entry in everything if entry.image.split == Split.TEST}
    labelled = (entry for part in cell.parts for entry in plan.labels[part])
    samples = build_samples(plan.databases.values(), labelled, cell.settings.regions, held_out)
    run = create_run(
        store.runs / cell.name, cell.settings, with_masks(store, cell.settings, samples, progress)
    )
    run.note_environment(experiment=plan.design.name, release=plan.design.release)
    return run
