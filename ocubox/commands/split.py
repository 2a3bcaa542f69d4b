from pathlib import Path

import click

from ocubox.terminal import database_option, project_argument, warn


@click.command()
@project_argument
@database_option
@click.option("--ratios", default="40/40/20", show_default=True, help="Train, test and validation.")
@click.option("--seed", default=0, show_default=True)
@click.option("--by", type=click.Choice(["subject", "image"]), default="subject", show_default=True)
@click.option("--reset", is_flag=True, help="Also move the images that have a side.")
def command(project: Path, databases: tuple[str, ...], ratios: str, seed: int, by: str, reset: bool) -> None:
    """Split each database into train, test and validation.

    A subject's images, and exact duplicates, stay on one side.
    """
    from dataset.databases import list_databases
    from dataset.project import open_project
    from dataset.splits import split

    with open_project(project) as store:
        report = split(store, list_databases(store, databases), ratios, seed, by == "subject", reset)
    for line in report.warnings():
        warn(line)
    click.echo("\n".join(report.summary()))
