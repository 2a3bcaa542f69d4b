"""What commands share: common arguments, progress bars, warnings and tables."""

import getpass
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from dataset.cancelling import watched_by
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

_TIME_ALONE, _COUNT = "{desc} [{elapsed}]", "{desc}: {n:,} [{elapsed}]"
_SHARE = "{l_bar}{bar}| {n:,}/{total:,} [{elapsed}<{remaining}]"


class _Bar:
    """Shows a step once it has lasted a second. Until then not even tqdm is loaded."""

    def __init__(self) -> None:
        self._step, self._due = "", 0.0
        self._shown: Any = None

    def __call__(self, step: str, done: int, total: int) -> None:
        if not step:
            return
        if total and done == total:
            self.close()
            return
        if step != self._step:
            self.close()
            self._step, self._due = step, time.monotonic() + 1
        layout = _SHARE if total else _COUNT if done else _TIME_ALONE
        if self._shown is None:
            if time.monotonic() < self._due:
                return
            from tqdm import tqdm

            pause = 0.5 if sys.stderr.isatty() else 30  # a log keeps every update
            self._shown = tqdm(
                desc=step,
                initial=done,
                total=total or None,
                mininterval=pause,
                maxinterval=2 * pause,
                bar_format=layout,
                leave=False,
            )
        self._shown.total = total or None
        self._shown.bar_format = layout
        self._shown.update(done - self._shown.n)

    def close(self) -> None:
        self._step = ""
        if self._shown is not None:
            self._shown.close()
            self._shown = None


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Progress on standard error, for steps that last longer than a second."""
    with closing(_Bar()) as bar, watched_by(bar):
        yield bar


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
