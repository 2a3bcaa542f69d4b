from pathlib import Path

import click

from ocubox.terminal import project_argument


@click.command()
@project_argument
@click.argument("url")
def command(project: Path, url: str) -> None:
    """Make PROJECT this machine's folder for the project on the server at URL."""
    from dataset.team.moving import join

    click.echo("\n".join(join(project, url)))
