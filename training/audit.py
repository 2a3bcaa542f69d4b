"""Finding the labels that a model, which never trained on them, disagrees with most."""

from collections.abc import Sequence
from heapq import nsmallest

from dataset import entries
from dataset.batching import batches
from dataset.boxes import Mark, Region
from dataset.progress import Progress, quiet, tracked
from dataset.records import Database
from dataset.store import Store
from prefill.calibration import examples, labelled, reproposed
from prefill.fill import require_folder
from prefill.judging import agreements, would_offer
from prefill.margins import fit_margins
from training.aid import run_of, trained_on
from training.catalog import learnable_regions

MOST = 2400
"""A hundred pages of the worst."""


def disagreements(
    store: Store, databases: Sequence[Database], model: str | None, progress: Progress = quiet
) -> dict[int, tuple[Mark, ...]]:
    """The model's boxes by image id, the worst agreement first. `model` is as `Database.model`. It gets each
    database's margins first, so that a mere difference in style does not count."""
    worst: list[tuple[float, int, tuple[Mark, ...]]] = []
    for database in databases:
        judge, selection = database._replace(model=model, model_digest=None), labelled(database)
        if not (total := entries.count(store, selection)):
            continue
        require_folder(database)
        seen = trained_on(store, judge)
        margins = fit_margins(reproposed(store, judge, examples(store, database), None), {})
        regions = _regions(store, judge)
        labels = tracked(entries.iterate(store, selection), progress, database.name, total, 10)
        for batch in batches((entry for entry in labels if entry.image.hash not in seen), 100):
            judged = [entry for entry in reproposed(store, judge, batch, None) if entry.proposal]
            worst += [
                (
                    min(agreements(entry, margins, regions).values()),
                    entry.image.id,
                    would_offer(entry, margins),
                )
                for entry in judged
                if not regions.isdisjoint(entry.regions)
            ]
            worst = nsmallest(MOST, worst)
    return {image_id: marks for _, image_id, marks in worst}


def _regions(store: Store, judge: Database) -> set[Region]:
    """Those of the database that the model knows."""
    run = run_of(store, judge)
    return set(learnable_regions(run.settings, run.samples) if run else judge.regions) & set(judge.regions)
