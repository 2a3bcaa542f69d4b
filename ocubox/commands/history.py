from datetime import datetime
from pathlib import Path

import click

from ocubox.terminal import author_option, print_table, project_argument


@click.command()
@project_argument
@click.argument("image")
@click.option("--database", metavar="DB", help="Needed if several databases have such an image.")
@click.option("--restore", "number", type=int, metavar="N", help="Make revision N the label again.")
@author_option
def command(project: Path, image: str, database: str | None, number: int | None, author: str) -> None:
    """List the revisions of IMAGE, a path within its database."""
    from dataset import history, labels
    from dataset.project import open_project

    with open_project(project) as store:
        found = history.find_image(store, image, database)
        if number is not None:
            labels.append(store, [history.restoring(found, labels.history(store, found.id), number, author)])
        steps = history.describe(labels.history(store, found.id))
    rows = (
        (number, f"{datetime.fromtimestamp(revision.time):%Y-%m-%d %H:%M:%S}", revision.author, what, boxes)
        for number, revision, what, boxes in steps
    )
    print_table(["n", "time", "author", "what", "boxes"], rows)
