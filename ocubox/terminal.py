"""What commands share: common arguments, progress bars, warnings and tables."""

import getpass
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from dataset.progress import Progress

project_argument = click.argument("project", type=click.Path(path_type=Path))
database_option = click.option(
    "--database", "databases", multiple=True, metavar="DB", help="Can be repeated. The default is all."
)
author_option = click.option(
    "--author",
    default=getpass.getuser,
    metavar="NAME",
    help="Who is doing this. The default is your login name.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Progress on standard error, for steps that last longer than a second."""
    from tqdm import tqdm

    bars: dict[str, Any] = {}

    def report(step: str, done: int, total: int) -> None:
        if step not in bars:
            close()
            bars[step] = tqdm(desc=step, delay=1, mininterval=0.5, unit="")
        bars[step].total = total or None
        bars[step].update(done - bars[step].n)

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    try:
        yield report
    finally:
        close()


def warn(message: str) -> None:
    click.echo(message, err=True)


def warn_unreadable(problems: Iterable[tuple[str, str]]) -> None:
    for path, reason in problems:
        warn(f"Cannot read {path}: {reason}.")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
