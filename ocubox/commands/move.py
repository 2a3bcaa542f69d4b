from pathlib import Path

import click

from ocubox.terminal import progress_bar, project_argument


@click.command()
@project_argument
@click.argument("where", metavar="URL|local")
def command(project: Path, where: str) -> None:
    """Move the store to an empty PostgreSQL database, or back with 'local'.

    URL is postgresql://USER:PASSWORD@HOST:PORT/DATABASE. The password goes to your own PostgreSQL password
    file, never into the project. Leave it out if it is there already, or in PGPASSWORD.
    """
    from dataset.team.moving import move_to_local, move_to_server

    with progress_bar() as progress:
        told = (
            move_to_local(project, progress) if where == "local" else move_to_server(project, where, progress)
        )
    click.echo("\n".join(told))
