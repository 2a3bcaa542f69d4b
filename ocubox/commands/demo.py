import sys
from pathlib import Path

import click


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path))
def command(folder: Path | None) -> None:
    """Open the app on a project of rendered eyes.

    It is kept in FOLDER, or in ~/Ocubox/demo.
    """
    from annotator.launch import run

    sys.exit(run(folder, demo=True))
