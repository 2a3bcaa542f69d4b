from pathlib import Path

import click

from dataset.errors import OcuboxError
from ocubox.terminal import project_argument


@click.command()
@project_argument
@click.option("--list", "only_list", is_flag=True, help="List the backups, newest first, and make none.")
def command(project: Path, only_list: bool) -> None:
    """Back up the store now."""
    from dataset.backups import back_up, list_backups
    from dataset.project import open_project

    if only_list:
        click.echo("\n".join(file.name for file in list_backups(project)) or "No backups yet.")
        return
    with open_project(project) as store:
        if store.on_server:
            raise OcuboxError("This project is on a PostgreSQL server; back it up there, with pg_dump.")
        click.echo(back_up(store, "asked"))
