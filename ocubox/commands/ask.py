from pathlib import Path

import click

from dataset.words import counted
from ocubox.terminal import author_option, database_option, project_argument


@click.command()
@project_argument
@click.option("--percent", default=5.0, show_default=True, help="Of each database's labels.")
@database_option
@click.option("--seed", default=0, show_default=True)
@author_option
def command(project: Path, percent: float, databases: tuple[str, ...], seed: int, author: str) -> None:
    """Ask for a blind second opinion on a random share of the labels.

    They go to any volunteer who did not make them. Run it again to top the share up as labels are added.
    """
    from dataset.databases import list_databases
    from dataset.project import open_project
    from dataset.team.opinions import ask_for_opinions

    with open_project(project) as store:
        asked = ask_for_opinions(store, list_databases(store, databases), percent, author, seed)
    click.echo(f"Asked for a second opinion on {counted(asked, 'more image')}.")
