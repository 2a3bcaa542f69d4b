from pathlib import Path

import click

from dataset.words import counted
from ocubox.terminal import progress_bar, project_argument


@click.command()
@project_argument
@click.argument("subject")
@click.option("--database", metavar="DB", help="Needed if several databases have such a subject.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(project: Path, subject: str, database: str | None, yes: bool) -> None:
    """Erase a subject from the store, its releases and its backups."""
    from dataset.forgetting import find_subject
    from dataset.project import open_project
    from training.consent import withdraw

    with open_project(project) as store, progress_bar() as progress:
        erasure = find_subject(store, subject, database)
        theirs = counted(len(erasure.image_ids), "image")
        question = f"Erase subject {subject} of {erasure.database}, with the records of {theirs},"
        if not yes:
            click.confirm(f"{question} for good? (--yes skips this)", abort=True, err=True)
        lines = withdraw(store, erasure, progress)
    click.echo("\n".join(lines))
