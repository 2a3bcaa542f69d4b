"""Which of a database's labels the labelling aid trains on, and which are held back to judge it."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from dataset import entries
from dataset.errors import OcuboxError
from dataset.proposals import margins_of, offered
from dataset.recent import latest_labels
from dataset.records import Database, Entry
from dataset.revisions import State
from dataset.store import Store
from prefill.calibration import ACCEPTED, labelled, reproposed
from prefill.fill import proposer
from prefill.judging import own_work_iou
from prefill.margins import OWN_WORK
from training.catalog import find_model

MODEL = "ocunet"
FEWEST_HELD, MOST_HELD = 3, 200
PRECIOUS = 40
"""Up to this many labels of people's own, a model is clearly worse for those that it was not shown."""

_FEWEST_LESSONS = find_model(MODEL).fewest_images
_HELD_ONE_IN = 6
_STEADY_HELD = 5
"""On fewer, one odd label can decide the comparison, so a small set gives up to a quarter of itself."""
_MOST_OWN = 600
_FILL_TO = 40
"""Accepted labels add variety to a small set, but only teach the model what it knows."""


class Lessons(NamedTuple):
    first: Sequence[Entry]
    """For the model that is compared with the current one."""
    later: Sequence[Entry]
    """Held back from that model, but too precious to waste. Blind labels are never among them."""


def choose_lessons(store: Store, database: Database, seen: Collection[str]) -> Lessons:
    """From every split. Blind labels are always held back, and others make up the number. `seen` has the contents
    that the current model has trained on."""
    with store.read():
        blind, own = _own_work(store, database)
        accepted = latest_labels(store, labelled(database, ACCEPTED), max(len(own), _FILL_TO - len(own)))
        no_eye = entries.Selection((database.id,), (State.NO_EYE,), readable=True)
        empty = latest_labels(store, no_eye, len(own) // 4, blind=False)
    labels, held = len(own) + len(blind), _without(blind, seen)
    wanted = max(FEWEST_HELD, min(labels // 4, _STEADY_HELD), labels // _HELD_ONE_IN)
    picked = _cross_section(store, database, _without(own, seen), wanted - len(held))
    first = _without((*own, *accepted, *empty), {entry.image.hash for entry in (*blind, *picked)})
    if len(held) + len(picked) < FEWEST_HELD or len(first) < _FEWEST_LESSONS:
        raise OcuboxError(
            f"{database.name} has too few labels to fine-tune on: it needs {_FEWEST_LESSONS} to train on, and "
            f"{FEWEST_HELD} new ones that people drew, corrected or imported to hold back, so label more first."
        )
    every = _completed(store, database, [*first, *picked] if labels <= PRECIOUS else first)
    return Lessons(every[: len(first)], every[len(first) :])


def held_back(store: Store, database: Database, seen: Collection[str]) -> list[Entry]:
    """People's own labels that can judge models which have trained on these contents."""
    blind, own = _own_work(store, database)
    return _without((*blind, *own), seen)[:MOST_HELD]


def _own_work(store: Store, database: Database) -> tuple[list[Entry], list[Entry]]:
    """The latest labels that were drawn blind, even if corrected since, and the latest others."""
    selection = labelled(database, OWN_WORK)
    blind = latest_labels(store, selection, MOST_HELD // 2, blind=True)
    others = latest_labels(store, selection, _MOST_OWN, blind=False)
    return blind, _without(others, {entry.image.hash for entry in blind})


def _without(found: Iterable[Entry], contents: Collection[str]) -> list[Entry]:
    return [entry for entry in found if entry.image.hash not in contents]


def _cross_section(store: Store, database: Database, found: Sequence[Entry], count: int) -> list[Entry]:
    """Evenly spaced from the current model's worst label to its best. A few picked by lot are often all easy for
    it, and then no run can show a gain."""
    if count <= 0:
        return []
    margins = margins_of(database, proposer(store, database))
    ranked = sorted(
        reproposed(store, database, found),
        key=lambda entry: own_work_iou([entry], margins, database.regions) or 0,
    )
    count = min(count, len(ranked))
    return [ranked[(2 * index + 1) * len(ranked) // (2 * count)] for index in range(count)]


def _completed(store: Store, database: Database, lessons: Sequence[Entry]) -> Sequence[Entry]:
    """Where hardly any label has one of the database's regions, as after an import of iris masks, today's proposals
    stand in for it. The new model would otherwise stop proposing that region."""
    lacking = [
        region
        for region in database.regions
        if sum(region in entry.regions for entry in lessons) < _FEWEST_LESSONS
    ]
    if not lacking:
        return lessons
    completed = []
    for entry in reproposed(store, database, lessons):
        marks = [mark for mark in offered(entry, database) if mark.region in lacking]
        regions = tuple(sorted({*entry.regions, *(mark.region for mark in marks)}))
        completed.append(entry._replace(marks=(*entry.marks, *marks), regions=regions))
    return completed
