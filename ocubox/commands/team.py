import json
from pathlib import Path

import click

from ocubox.terminal import database_option, json_option, print_table, project_argument


@click.command()
@project_argument
@database_option
@json_option
def command(project: Path, databases: tuple[str, ...], as_json: bool) -> None:
    """Show each volunteer's count and pace, and how well they agree."""
    from dataset.databases import list_databases
    from dataset.project import open_project
    from dataset.team.report import AGREEMENT_HEADER, VOLUNTEER_HEADER, report_on_team

    with open_project(project) as store:
        report = report_on_team(store, list_databases(store, databases))
    if as_json:
        click.echo(json.dumps(report.facts(), indent=2, ensure_ascii=False))
        return
    for header, rows in (
        (VOLUNTEER_HEADER, report.volunteer_rows()),
        (AGREEMENT_HEADER, report.agreement_rows()),
    ):
        if rows:
            print_table(header, rows)
            click.echo()
    click.echo("\n".join(report.notes()))
