import json
from pathlib import Path

import click

from ocubox.terminal import json_option, print_table, project_argument, warn


@click.command()
@project_argument
@click.option("--cancel", multiple=True, metavar="RUN", help="Stop a run. `train --resume` goes on with it.")
@click.option("--delete", multiple=True, metavar="RUN", help="Remove a stopped run and its model for good.")
@json_option
def command(project: Path, cancel: tuple[str, ...], delete: tuple[str, ...], as_json: bool) -> None:
    """List the project's training runs, or cancel or delete some."""
    from dataset.project import open_project
    from training import jobs
    from training.report import fraction
    from training.runs import best_iou, delete_runs, describe_state, find_run, list_runs, run_to_json

    with open_project(project) as store:
        stopping, going = ([find_run(store, name) for name in names] for names in (cancel, delete))
        for run in stopping:
            run.cancel()
        for run in stopping:
            jobs.follow(run)
        delete_runs(store, going)
        jobs.wake(store.runs)
        states = {run: run.state() for run in list_runs(store)}
    if as_json:
        click.echo(json.dumps([run_to_json(run) for run in states], indent=2, ensure_ascii=False))
    elif not states:
        warn("The project has no runs: start one with `ocubox train`.")
    else:
        rows = [
            (
                run.name,
                run.settings.model,
                fraction(best_iou(run.history())),
                describe_state(state),
                state.message,
            )
            for run, state in states.items()
        ]
        print_table(["Run", "Model", "Validation IoU", "State", ""], rows)
