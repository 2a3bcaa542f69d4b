from pathlib import Path

import click

from dataset.errors import OcuboxError
from ocubox.terminal import author_option, print_table, project_argument


@click.command()
@project_argument
@click.argument("image", required=False)
@click.option("--database", metavar="DB", help="Needed if several databases have such an image.")
@click.option("--pick", type=int, metavar="N", help="Make version N the label of IMAGE.")
@click.option("--average", is_flag=True, help="Make the mean of the versions the label of IMAGE.")
@author_option
def command(
    project: Path, image: str | None, database: str | None, pick: int | None, average: bool, author: str
) -> None:
    """List the images on which people disagree, or settle IMAGE."""
    from dataset import labels
    from dataset.databases import list_databases
    from dataset.history import describe_marks, find_image
    from dataset.project import open_project
    from dataset.team.conflicts import conflict_of, list_conflicts

    if (pick is not None) + average != bool(image):
        raise click.UsageError("Give IMAGE with one of --pick and --average, or none of them.")
    with open_project(project) as store:
        if image:
            found = find_image(store, image, database)
            if not (conflict := conflict_of(found, labels.history(store, found.id))):
                raise OcuboxError(f"Nobody disagrees on {image}; leave IMAGE out to list the conflicts.")
            settled = conflict.average(author) if pick is None else conflict.pick(pick, author)
            labels.append(store, [settled])
            click.echo(f"{image}: {settled.note}.")
            return
        names = {known.id: known.name for known in list_databases(store, [database] if database else [])}
        rows = [
            (
                names[one.database_id],
                one.path,
                number,
                word.author,
                describe_marks(word.marks) or word.verdict,
            )
            for one, _, versions in list_conflicts(store)
            for number, word in enumerate(versions, 1)
            if one.database_id in names
        ]
    if rows:
        print_table(["database", "image", "version", "author", "label"], rows)
    else:
        click.echo("No conflicts.")
