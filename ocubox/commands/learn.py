from pathlib import Path
from typing import TYPE_CHECKING

import click

from dataset.errors import OcuboxError
from ocubox.following import train_in_foreground
from ocubox.terminal import database_option, progress_bar, project_argument, warn, warn_unreadable

if TYPE_CHECKING:
    from dataset.records import Database
    from dataset.store import Store


@click.command()
@project_argument
@database_option
@click.option("--margins-only", is_flag=True, help="Fit the margins, and train nothing.")
@click.option("--back", is_flag=True, help="Return to the model from before the last one that took over.")
@click.option(
    "--blind",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Only set the share of images that are drawn with no proposal shown. It starts at 2.",
)
@click.option(
    "--automatic/--no-automatic", default=None, help="Only set whether the app fine-tunes by itself."
)
def command(
    project: Path,
    databases: tuple[str, ...],
    margins_only: bool,
    back: bool,
    blind: float | None,
    automatic: bool | None,
) -> None:
    """Fit the pre-fill to the labels so far, and use it from now on.

    Proposals take on each database's margins. With the 'train' extra, ocunet is also fine-tuned, and takes over
    if it does better on held-back labels. Open proposals are then made again.
    """
    setting = blind is not None or automatic is not None
    if margins_only + back + setting > 1:
        raise click.UsageError(
            "--margins-only, --back and the settings are separate jobs: give one at a time."
        )

    from dataset.databases import list_databases
    from dataset.project import open_project
    from training.aid import can_go_back

    with open_project(project) as store:
        chosen = list_databases(store, databases)
        if back:
            chosen = [database for database in chosen if can_go_back(database)] or chosen
        refusals = []
        for database in chosen:
            try:
                if setting:
                    _set(store, database, blind, automatic)
                elif back:
                    _go_back(store, database)
                else:
                    _learn(store, database, margins_only)
            except OcuboxError as error:
                refusals.append(str(error))
    if refusals:
        raise OcuboxError("\n".join(refusals))


def _set(store: "Store", database: "Database", blind: float | None, automatic: bool | None) -> None:
    from prefill import learnt

    if blind is not None:
        learnt.set_blind_share(store, database, blind / 100)
        click.echo(f"{database.name}: {blind:g}% of images are drawn blind.")
    if automatic is not None:
        learnt.set_automatic(store, database, automatic)
        click.echo(f"{database.name}: the app fine-tunes {'by itself' if automatic else 'only when asked'}.")


def _go_back(store: "Store", database: "Database") -> None:
    from training import aid

    database = aid.go_back(store, database, None)
    click.echo(f"{database.name}: back to {aid.model_name(database)}.")
    _refresh(store, database)


def _learn(store: "Store", database: "Database", margins_only: bool) -> None:
    from dataset import entries
    from prefill.calibration import calibrate, describe_margins, labelled
    from prefill.fill import require_folder
    from prefill.learnt import current
    from training import aid

    require_folder(database)
    if not entries.count(store, labelled(database)):
        warn(f"{database.name} has no labels to learn from yet.")
        return
    database = calibrate(store, database, None)
    if not margins_only:
        try:
            run = aid.resume_or_begin(store, database)
        except OcuboxError as error:
            warn(f"Only the margins were fitted. {error}")
        else:
            train_in_foreground(run)
            click.echo(f"{database.name}: {aid.conclude(store, database, run, None)}")
            database = current(store, database)
    click.echo(f"{database.name}: margins: {describe_margins(store, database)}.")
    _refresh(store, database)


def _refresh(store: "Store", database: "Database") -> None:
    from prefill.calibration import refresh_open

    with progress_bar() as progress:
        report = refresh_open(store, database, progress)
    warn_unreadable(report.unreadable)
    if report.proposed or report.empty:
        click.echo("\n".join(report.summary()))
