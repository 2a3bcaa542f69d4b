from pathlib import Path

import click

from ocubox.terminal import project_argument


@click.command()
@project_argument
@click.argument("backup", required=False)
def command(project: Path, backup: str | None) -> None:
    """Recover a damaged store, or go back to BACKUP.

    With no BACKUP it takes the newest, and keeps what can still be read of the work done since.
    """
    from dataset.restoring import restore

    if restored := restore(project, backup):
        click.echo("\n".join(restored.summary()))
    else:
        click.echo("The store is sound, so nothing was changed. To go back to a backup, give its name.")
