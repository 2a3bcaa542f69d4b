import json
from collections import Counter
from pathlib import Path

import click

from ocubox.terminal import database_option, json_option, print_table, progress_bar, project_argument


@click.command()
@project_argument
@database_option
@click.option("--quick", is_flag=True, help="Read no images: finds no changed files or near duplicates.")
@json_option
def command(project: Path, databases: tuple[str, ...], quick: bool, as_json: bool) -> None:
    """List likely mistakes in labels, splits and files. It changes nothing."""
    from dataset.checks import check
    from dataset.databases import list_databases
    from dataset.project import open_project

    with open_project(project) as store, progress_bar() as progress:
        names = {database.id: database.name for database in list_databases(store)}
        findings = check(store, list_databases(store, databases), not quick, progress)
    if as_json:
        rows = [
            {
                "kind": kind,
                "detail": detail,
                "images": [{"database": names[image.database_id], "image": image.path} for image in images],
            }
            for kind, images, detail in findings
        ]
        click.echo(json.dumps(rows, indent=2, ensure_ascii=False))
    elif findings:
        table = (
            (kind, names[images[0].database_id], images[0].path, detail) for kind, images, detail in findings
        )
        print_table(["problem", "database", "image", "detail"], table)
        counts = Counter(finding.kind for finding in findings)
        click.echo(f"\nFound: {', '.join(f'{count:,} × {kind}' for kind, count in counts.items())}.")
    else:
        click.echo("No problems found.")
