from pathlib import Path

import click

from ocubox.terminal import database_option, progress_bar, project_argument, warn_unreadable


@click.command()
@project_argument
@click.argument("folder", type=click.Path(path_type=Path))
@database_option
def command(project: Path, folder: Path, databases: tuple[str, ...]) -> None:
    """Follow a database whose images have moved to FOLDER.

    The images' content tells which database it is.
    """
    from dataset.databases import list_databases
    from dataset.maintenance import relink
    from dataset.project import open_project

    with open_project(project) as store, progress_bar() as progress:
        report = relink(store, list_databases(store, databases), folder, progress)
    warn_unreadable(report.unreadable)
    click.echo("\n".join(report.summary()[:2]))
