from pathlib import Path

import click

from ocubox.terminal import database_option, progress_bar, project_argument, warn_unreadable
from prefill.styles import Style


@click.command()
@project_argument
@database_option
@click.option(
    "--model", type=click.Path(path_type=Path), help="A run's folder, an ONNX file, 'daugman' or 'bundled'."
)
@click.option("--style", type=click.Choice([style.value for style in Style]), help="Of the iris box.")
def command(project: Path, databases: tuple[str, ...], model: Path | None, style: str | None) -> None:
    """Propose boxes on every image that waits for a label.

    It goes on from where it was stopped, and never touches a person's work. A model or style that you give
    stays the database's own.
    """
    from dataset.databases import list_databases
    from dataset.project import open_project
    from prefill.calibration import follow_model
    from prefill.fill import prefill

    with open_project(project) as store, progress_bar() as progress:
        reports = prefill(store, list_databases(store, databases), model, style, progress)
        for report in reports:
            follow_model(store, report.database)
    for report in reports:
        warn_unreadable(report.unreadable)
        click.echo("\n".join(report.summary()))
