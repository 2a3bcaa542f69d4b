from pathlib import Path

import click

from ocubox.terminal import progress_bar, project_argument


@click.command()
@project_argument
@click.argument("handouts", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(project: Path, handouts: tuple[Path, ...]) -> None:
    """Bring volunteers' work back from their HANDOUTS.

    It is safe to merge twice, in any order, and while the work is half done.
    """
    from dataset.project import open_project
    from dataset.team.merging import merge

    with open_project(project) as store, progress_bar() as progress:
        report = merge(store, handouts, progress)
    click.echo("\n".join(report.summary()))
