from datetime import datetime
from pathlib import Path

import click

from ocubox.terminal import print_table, project_argument


@click.command()
@project_argument
@click.argument("name", required=False)
@click.option(
    "--diff", metavar="EARLIER", help="List what differs from this release to NAME, or to today's labels."
)
@click.option("--delete", is_flag=True, help="Delete the release NAME.")
def command(project: Path, name: str | None, diff: str | None, delete: bool) -> None:
    """Freeze labels and split under NAME, or list the releases.

    `export --release NAME` gives the same labels whatever is edited later.
    """
    from dataset import releases
    from dataset.project import open_project

    if delete and (diff or not name):
        raise click.UsageError("--delete takes a release's NAME, and no --diff.")
    with open_project(project) as store:
        if diff:
            if differences := releases.compare_releases(store, diff, name):
                print_table(["database", "image", "change"], (difference[1:] for difference in differences))
            else:
                click.echo("No differences.")
        elif name is None:
            rows = releases.list_releases(store)
            print_table(
                ["release", "made", "images"],
                (
                    (row.name, f"{datetime.fromtimestamp(row.time):%Y-%m-%d %H:%M}", row.images)
                    for row in rows
                ),
            )
        elif delete:
            releases.delete_release(store, name)
            click.echo(f"Deleted the release {name}.")
        else:
            click.echo("\n".join(releases.freeze(store, name)))
