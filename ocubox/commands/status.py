import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ocubox.terminal import database_option, json_option, print_table, project_argument

if TYPE_CHECKING:
    from dataset.statistics import Summary
    from dataset.store import Store


@click.command()
@project_argument
@database_option
@json_option
def command(project: Path, databases: tuple[str, ...], as_json: bool) -> None:
    """Show how far each database is."""
    from dataset.databases import list_databases
    from dataset.project import open_project
    from dataset.statistics import summarise

    with open_project(project) as store:
        summaries = summarise(store, list_databases(store, databases))
        rows = [_row(summary) | {"prefill": _prefill(store, summary, as_json)} for summary in summaries]
    if as_json:
        click.echo(json.dumps(rows, indent=2, ensure_ascii=False))
        return
    columns = ["database", "images", "subjects", "labelled", "no_eye", "unusable", "todo", "proposed"]
    rare = ["partial", "conflict", "changed", "drafts", "flagged", "missing", "unreadable"]
    columns += [column for column in rare if any(row[column] for row in rows)]
    print_table(
        [column.replace("_", " ") for column in columns], ([row[key] for key in columns] for row in rows)
    )
    for row in rows:
        click.echo(f"\n{row['database']}: {row['root']}")
        if not Path(row["root"]).is_dir():
            click.echo("  The folder is not there: plug in its drive, or follow it with ocubox relink.")
        for key in ("origins", "authors", "splits", "sensors"):
            if row[key]:
                click.echo(f"  {key}: {', '.join(f'{count:,} {name}' for name, count in row[key].items())}")
        for line in row["prefill"] or ():
            click.echo(f"  pre-fill: {line}")


def _prefill(store: "Store", summary: "Summary", as_json: bool) -> Any:
    """How the proposals do. None until someone has labelled in the app or it has learnt, as this loads the model."""
    if not (summary.database.learning or summary.origins.keys() - {"imported"}):
        return None
    from training.aid_status import describe, facts

    return (facts if as_json else describe)(store, summary.database)


def _row(summary: "Summary") -> dict[str, Any]:
    from dataset.revisions import State

    database = summary.database
    row: dict[str, Any] = {"database": database.name, "root": str(database.root), "regions": database.regions}
    row |= {key: getattr(database, key) for key in ("layout", "style", "model")}
    row |= {state.value: summary.states[state] for state in State}
    for key, value in vars(summary).items():
        if key not in ("database", "states"):
            row[key] = dict(value.most_common()) if isinstance(value, Counter) else value
    return row
