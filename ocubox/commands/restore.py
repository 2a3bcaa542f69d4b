from pathlib import Path

import click

from dataset.words import counted
from ocubox.terminal import project_argument


@click.command()
@project_argument
@click.argument("backup", required=False)
def command(project: Path, backup: str | None) -> None:
    """Recover a damaged store, or go back to BACKUP.

    With no BACKUP it takes the newest, and keeps what can still be read of the edits made since.
    """
    from dataset.restoring import restore

    restored = restore(project, backup)
    rescued = "" if backup else f", with {counted(restored.rescued, 'later edit')} rescued"
    click.echo(f"Restored {restored.backup.name}{rescued}.")
    if restored.left_out:
        click.echo(f"Left out {counted(restored.left_out, 'edit')} whose images' records cannot be read.")
    if restored.replaced.exists():
        click.echo(f"The store that it replaces is kept as {restored.replaced}.")
