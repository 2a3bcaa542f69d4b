from pathlib import Path

import click

from ocubox.terminal import project_argument


@click.command()
@project_argument
@click.argument("database")
@click.argument("name")
def command(project: Path, database: str, name: str) -> None:
    """Give a database another name."""
    from dataset.databases import get_database, update_database
    from dataset.project import open_project

    with open_project(project) as store:
        update_database(store, get_database(store, database), name=name)
    click.echo(f"{database} is now called {name}.")
