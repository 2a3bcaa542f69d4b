"""How long the Review tab takes to show a page, in a large project that is half labelled.

    python -m benchmarks.review_pages CACHE [--images 161590]

Each time runs from the input until the page is painted. The pre-fill and its learning run behind, as they would.
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import click
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from annotator import launch
from annotator.review.chooser import ORIGIN, VOLUNTEER
from benchmarks.data import make_images
from benchmarks.interaction_app import choose, idle, wait
from benchmarks.learning import ocubox
from benchmarks.team_work import label_half
from benchmarks.volunteer import SCREEN
from dataset.bulk import collect_seldom

PAGES = 20
LOOK = 1500
"""Milliseconds spent on each page, which is far less than a person needs."""


def measure(project: Path) -> dict[str, list[float]]:
    collect_seldom()  # as the `ocubox` command does
    window = launch.start(project)
    window.resize(*SCREEN)
    wait(lambda: window.view)
    idle(3000)

    def until_page(action: Callable[[], object]) -> float:
        idle(LOOK)
        began = time.monotonic()
        action()
        grid = window.view.show_tab("Review").grid
        wait(lambda: grid.page and grid.page.tiles and (grid.shown_at or 0) > began)
        return time.monotonic() - began

    times = {"First page, on opening the tab": [until_page(partial(window.view.show_tab, "Review"))]}
    tab = window.view.show_tab("Review")
    enter = partial(QTest.keyClick, tab.grid, Qt.Key.Key_Return)
    times["Accept a page, and show the next"] = [until_page(enter) for _ in range(PAGES)]
    times["First page of an audit"] = [
        until_page(partial(choose, tab.chooser.kind, kind)) for kind in (ORIGIN, VOLUNTEER)
    ]
    times["Next page of an audit"] = [until_page(enter) for _ in range(PAGES // 4)]
    window.close()
    return times


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.option("--images", default=161_590, show_default=True)
def main(cache: Path, images: int) -> None:
    folder = make_images(cache, images)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OCUBOX_HOME"] = scratch
        project = Path(scratch, "project")
        ocubox("add", project, folder)
        label_half(project)
        times = measure(project)
    click.echo(f"| At {images:,} images | Median ms | Slowest ms |\n|---|---|---|")
    for step, seconds in times.items():
        click.echo(f"| {step} | {1000 * median(seconds):.0f} | {1000 * max(seconds):.0f} |")


if __name__ == "__main__":
    main()
