import sys
from pathlib import Path

import click


@click.command()
@click.argument("project", required=False, type=click.Path(path_type=Path))
def command(project: Path | None) -> None:
    """Open the app, on PROJECT or where you left off."""
    from annotator.launch import run

    sys.exit(run(project))
