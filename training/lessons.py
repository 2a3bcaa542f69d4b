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
"""Up to this many labels of people's own, a model misses those that it was not shown, and a few cannot judge it."""

_FEWEST_LESSONS = find_model(MODEL).fewest_images
_HELD_ONE_IN = 6
_MOST_OWN = 600
_FILL_TO = 40
"""Accepted labels add variety to a small set, but only teach the model what it knows."""


class Lessons(NamedTuple):
    taught: Sequence[Entry]
    rehearsals: Sequence[Sequence[Entry]] = ()
    """With few labels the run is taught them all, and is judged by two rehearsals that each lack half of them."""


def choose_lessons(store: Store, database: Database, seen: Collection[str]) -> Lessons:
    """From every split. Blind labels are always held back, and others make up the number. `seen` has the contents
    that the current model has trained on."""
    with store.read():
        blind, own = _own_work(store, database)
        accepted = latest_labels(store, labelled(database, ACCEPTED), max(len(own), _FILL_TO - len(own)))
        no_eye = entries.Selection((database.id,), (State.NO_EYE,), readable=True)
        empty = latest_labels(store, no_eye, len(own) // 4, blind=False)
    labels, new_blind, new = len(own) + len(blind), _without(blind, seen), _without(own, seen)
    taught = _completed(store, database, _without((*own, *accepted, *empty), _contents(blind)))
    if labels > PRECIOUS:
        held = _cross_section(store, database, new, labels // _HELD_ONE_IN - len(new_blind))
        lessons = Lessons(_without(taught, _contents(held)))
    else:
        held = new[: 2 * max(0, len(taught) - _FEWEST_LESSONS)]
        lessons = Lessons(
            taught, [_without(taught, _contents(half)) for half in (held[::2], held[1::2]) if half]
        )
    fewest = min(map(len, (lessons.taught, *lessons.rehearsals)))
    if len(new_blind) + len(held) < FEWEST_HELD or fewest < _FEWEST_LESSONS:
        raise OcuboxError(
            f"{database.name} has too few labels to fine-tune on: it needs {_FEWEST_LESSONS} to train on, and "
            f"{FEWEST_HELD} new ones that people drew, corrected or imported to hold back, so label more first."
        )
    return lessons


def held_back(store: Store, database: Database, seen: Collection[str]) -> list[Entry]:
    """People's own labels that can judge models which have trained on these contents."""
    blind, own = _own_work(store, database)
    return _without((*blind, *own), seen)[:MOST_HELD]


def _own_work(store: Store, database: Database) -> tuple[list[Entry], list[Entry]]:
    """The latest labels that were drawn blind, and the latest others that are no copies of those."""
    selection = labelled(database, OWN_WORK)
    blind = latest_labels(store, selection, MOST_HELD // 2, blind=True)
    others = latest_labels(store, selection, _MOST_OWN, blind=False)
    return blind, _without(others, _contents(blind))


def _contents(found: Iterable[Entry]) -> set[str]:
    return {entry.image.hash for entry in found}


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
