"""The figures that the tab keeps of a run's evaluation. No Qt."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from dataset import entries
from dataset.apart import apart
from dataset.boxes import Region
from dataset.bulk import no_collection
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.parallel import usable_cores
from dataset.progress import Progress
from dataset.project import open_project
from dataset.records import Database
from dataset.revisions import LABEL_STATES
from dataset.store import Store
from training.catalog import learnable_regions
from training.evaluation import evaluate_run
from training.published import Figure, nearest_figure
from training.report import COLUMNS, NOTHING, ORIGIN_COLUMNS, origins_table
from training.run import Run
from training.runs import databases_of
from training.scoring import Case

WORST = 24
MANY_LABELS = 20_000
"""From here on, the evaluator's long calls would halt the window for longer than a process takes to start."""
_FIRST = ("Run", "Database", "Region", "Images", "IoU", "95% interval", "Published", *ORIGIN_COLUMNS)
HEADER = (*_FIRST, *(title for title in COLUMNS if title not in _FIRST))


class Line(NamedTuple):
    """One run on one database and region, without the bulk of its images."""

    run: str
    database: Database
    region: Region
    iou: float
    interval: tuple[float, float] | None
    published: Figure | None
    cells: dict[str, str]
    """By the titles in `HEADER`."""
    worst: list[tuple[Case, float]]


class Scores(NamedTuple):
    lines: list[Line]
    notes: list[str]


def score(store: Store, run: Run, split: str, everywhere: bool, progress: Progress) -> Scores:
    """On the run's own databases, or on all. It leaves a core to the window."""
    asked = run.folder, split, everywhere
    if entries.count(store, entries.Selection(states=LABEL_STATES)) < MANY_LABELS:
        return _score(store, *asked, progress)
    return apart(partial(_open_and_score, store.folder, *asked), progress)


@no_collection()
def _open_and_score(project: Path, folder: Path, split: str, everywhere: bool, progress: Progress) -> Scores:
    with open_project(project, deliver=False) as store:
        return _score(store, folder, split, everywhere, progress)


def _score(store: Store, folder: Path, split: str, everywhere: bool, progress: Progress) -> Scores:
    run = Run(folder)  # its samples are let go afterwards
    try:
        names = [] if everywhere else databases_of(store, run)
        results, notes = evaluate_run(store, run, split, names, progress, threads=max(1, usable_cores() - 1))
    except OcuboxError as error:
        return Scores([], [str(error)])
    databases = {database.name: database for database in list_databases(store)}
    multi = len(learnable_regions(run.settings, run.samples)) > 1
    lines, (origins, shares) = [], origins_table(results)
    for result, share in zip(results, shares, strict=True):
        database = databases[result.database]
        figure = nearest_figure(database, result.region, run.settings.model, multi)
        cells = dict.fromkeys(HEADER, NOTHING) | dict(zip(origins, share, strict=True))
        cells |= {title: cell(result) for title, cell in COLUMNS.items()}
        published = f"{figure.iou:.4f} ({figure.model})" if figure else NOTHING
        cells |= {"Run": run.name, "Published": published}
        iou, worst = result.pixels.iou, result.worst(WORST)
        lines.append(Line(run.name, database, result.region, iou, result.interval, figure, cells, worst))
    return Scores(lines, notes)
