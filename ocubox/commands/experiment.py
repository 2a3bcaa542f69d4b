import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from dataset.errors import OcuboxError
from ocubox.following import interruptible
from ocubox.terminal import database_option, print_table, progress_bar, project_argument
from ocubox.training_options import tuning_options
from training.experiments import PROTOCOLS, REPORT

_DEFAULT_MODELS = "; ".join(f"{', '.join(models)} for {name}" for name, models in PROTOCOLS.items())


@click.command()
@project_argument
@click.argument("protocol", type=click.Choice(list(PROTOCOLS)))
@click.option("--name", metavar="NAME", help="The default is the protocol's. The same name goes on with it.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help=f"Can be repeated. The default is {_DEFAULT_MODELS}.",
)
@database_option
@click.option(
    "--release", metavar="NAME", help="The labels to use. The default freezes today's as a release."
)
@click.option(
    "--regions", type=click.Choice(["both", "iris", "periocular"]), help="For sensors. The default is iris."
)
@click.option(
    "--seed",
    "seeds",
    multiple=True,
    type=click.IntRange(0, 2**31 - 1),
    metavar="N",
    help="Can be repeated, to train each run several times. The default is 0.",
)
@tuning_options
@click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster, not on this machine.")
@click.option("--show-eyes", is_flag=True, help="Put the worst images themselves in the report.")
@click.option("--list", "only_list", is_flag=True, help="List the runs, and change nothing.")
def command(
    project: Path,
    protocol: str,
    name: str | None,
    scheduler: str | None,
    show_eyes: bool,
    only_list: bool,
    **options: Any,
) -> None:
    """Train a paper's grid of runs, and write its tables.

    "regions" compares one model for both regions with one for each, on every database. "sensors" trains and
    tests within and across sensors. Run it again to go on: finished runs are skipped.
    """
    from tqdm import tqdm

    from dataset.project import open_project
    from training.experiments.conducting import conduct, stop
    from training.experiments.design import draft_design
    from training.experiments.plan import LISTING, listing, make_plan
    from training.experiments.reporting import write_report

    tell = partial(tqdm.write, file=sys.stderr)  # above the progress bar
    given = {key: value for key, value in options.items() if value not in (None, ())}
    with open_project(project) as store:
        plan = make_plan(store, draft_design(store, protocol, protocol if name is None else name, given))
        print_table(LISTING, listing(store, plan))
        if only_list:
            return
        try:
            with interruptible(), progress_bar() as progress:
                plan, outcomes = conduct(store, plan, scheduler, progress, tell)
        except KeyboardInterrupt:
            stop(store, plan)
            raise OcuboxError("The experiment was stopped: repeat the command to go on with it.") from None
        folder = plan.design.folder(store)
    for table in write_report(folder, plan, outcomes, show_eyes):
        if not table.in_full:
            click.echo(f"\n{table.title}")
            print_table(table.header, table.rows)
    click.echo(f"\nThe report is {folder / REPORT}")
    if failed := [outcome.cell.name for outcome in outcomes if outcome.problem]:
        raise OcuboxError(
            f"{len(failed)} of {len(outcomes)} runs failed, such as {failed[0]}: "
            "the report gives the causes, and repeating the command tries them again."
        )
