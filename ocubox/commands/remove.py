from pathlib import Path

import click

from ocubox.terminal import project_argument


@click.command()
@project_argument
@click.argument("database")
@click.option("--with-labels", is_flag=True, help="Remove it even though it has labels or drafts.")
def command(project: Path, database: str, with_labels: bool) -> None:
    """Take a database out of the project. Its image files stay."""
    from dataset.databases import get_database
    from dataset.maintenance import remove_database
    from dataset.project import open_project

    with open_project(project) as store:
        remove_database(store, get_database(store, database), with_labels)
    click.echo(f"Removed {database}.")
