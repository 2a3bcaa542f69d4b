from pathlib import Path
from typing import Any

import click

from dataset.errors import OcuboxError
from ocubox.following import train_in_foreground
from ocubox.scores import print_evaluation
from ocubox.terminal import database_option, json_option, progress_bar, project_argument, warn
from ocubox.training_options import tuning_options
from training.catalog import MODELS


@click.command()
@project_argument
@click.option("--model", metavar="NAME", help=f"One of {', '.join(MODELS)}. The default is ocunet.")
@click.option("--run", "name", metavar="RUN", help="The run's name. The default is like ocunet-1.")
@database_option
@click.option("--regions", type=click.Choice(["both", "iris", "periocular"]), help="The default is both.")
@tuning_options
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), metavar="N", help="The default is 0.")
@click.option("--resume", is_flag=True, help="Go on with a stopped run, or watch one that is training.")
@click.option("--background", is_flag=True, help="Only queue the run. `ocubox runs` shows how it goes.")
@json_option
def command(
    project: Path,
    name: str | None,
    databases: tuple[str, ...],
    resume: bool,
    background: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a detector on the labels, and score it on the test split.

    The databases are pooled into one model. Ctrl+C stops the run, and --resume goes on with it.
    """
    if resume and name is None:
        raise click.UsageError("--resume needs the run's name: add --run RUN.")

    from dataset.boxes import parse_regions
    from dataset.project import open_project
    from training import jobs
    from training.evaluation import NothingToScore, evaluate_run
    from training.manifest import prepare_run, run_to_resume, suggest_name
    from training.run import Settings
    from training.runs import databases_of

    given = {key: value for key, value in options.items() if value is not None}
    if "regions" in given:
        given["regions"] = parse_regions(given["regions"])
    with open_project(project) as store:
        run = run_to_resume(store, name, given, databases) if resume and name else None
        if run is None:
            settings = Settings(**given)
            name = suggest_name(store, settings.model) if name is None else name
            run = prepare_run(store, name, settings, databases, warn)
        if background:
            jobs.submit(run)
            click.echo(run.name)
            return
        train_in_foreground(run)
        try:
            with progress_bar() as progress:
                evaluation = evaluate_run(store, run, "test", databases_of(store, run), progress)
        except NothingToScore as error:
            warn(f"The model is ready, but has no test figures. {error}")
            return
        except OcuboxError as error:
            raise OcuboxError(f"The model is ready, but scoring it failed. {error}") from error
    print_evaluation(evaluation, as_json)
