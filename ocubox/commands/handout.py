from pathlib import Path

import click

from ocubox.terminal import database_option, progress_bar, project_argument


@click.command()
@project_argument
@click.argument("out", type=click.Path(path_type=Path), required=False)
@click.option("--to", "volunteer", metavar="NAME", help="The volunteer. The default is OUT's name.")
@click.option("--count", type=click.IntRange(0), help="About how many images to label. The default is all.")
@database_option
@click.option("--images", "with_images", is_flag=True, help="Put copies of the images in it.")
@click.option("--recall", metavar="NAME", help="Put this volunteer's unfinished images back in the queue.")
def command(
    project: Path,
    out: Path | None,
    volunteer: str | None,
    count: int | None,
    databases: tuple[str, ...],
    with_images: bool,
    recall: str | None,
) -> None:
    """Write one volunteer's share to OUT, as a project of its own.

    It holds whole subjects that nobody else has, and the images that wait for this volunteer's second opinion.
    """
    from dataset.databases import list_databases
    from dataset.project import open_project
    from dataset.team import handouts

    if bool(out) == bool(recall):
        raise click.UsageError("Give either OUT or --recall.")
    if recall and databases:
        raise click.UsageError("--recall takes back all of a volunteer's images: leave --database out.")
    with open_project(project) as store, progress_bar() as progress:
        if out:
            name, chosen = volunteer or out.resolve().name, list_databases(store, databases)
            share = handouts.hand_out(store, out, name, chosen, count, with_images, progress)
            click.echo(f"{out} is {name}'s: {share.summary()}.")
        elif recall:
            click.echo(f"{handouts.recall(store, recall):,} of {recall}'s images are back in the queue.")
