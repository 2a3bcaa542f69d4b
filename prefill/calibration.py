"""Keeping a database's margins, and its idea of a doubtful proposal, in step with its labels and its model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from dataset import entries
from dataset.boxes import Origin, Region
from dataset.entries import Selection
from dataset.progress import Progress, quiet, tracked
from dataset.proposals import margins_of
from dataset.recent import latest_labels
from dataset.records import Database, Entry, Proposal
from dataset.revisions import LABEL_STATES, OPEN_STATES
from dataset.store import Store, StoreBusy
from prefill.fill import FillReport, predict, propose, proposer, unproposed
from prefill.learnt import changing, current
from prefill.margins import OWN_WORK, fit_margins

ACCEPTED = (Origin.ACCEPTED, Origin.PAGE)
DOUBT, MOST_DOUBTFUL = 0.85, 0.08
"""A proposal is doubtful under this share of its model's median confidence in the database, and no more than about
this share of them are. Models differ too much for one fixed limit."""

_OWN_EXAMPLES, _ACCEPTED_EXAMPLES = 100, 200
_SAMPLE = 48
_TIGHT = {Region.IRIS: "visible iris", Region.PERIOCULAR: "eye opening"}
_MODELS_KEPT = 4
"""Proposals from the models before the current one are still about for a while."""


def labelled(database: Database, origins: Sequence[str] = ()) -> Selection:
    return Selection((database.id,), LABEL_STATES, readable=True, origins=tuple(origins))


def open_images(database: Database) -> Selection:
    return Selection((database.id,), OPEN_STATES, to_do=True, readable=True)


def reproposed(
    store: Store, database: Database, found: Sequence[Entry], threads: int | None = 1
) -> list[Entry]:
    """The entries with proposals from the database's model, or with none if their files cannot be read."""
    name = proposer(store, database)
    stale = [entry.image for entry in found if not entry.proposal or entry.proposal.model != name]
    made = {
        image.id: result if isinstance(result, Proposal) else None
        for image, result in predict(store, database, stale, threads)
    }
    return [entry._replace(proposal=made.get(entry.image.id, entry.proposal)) for entry in found]


def freshen(store: Store, database: Database, found: Sequence[Entry], threads: int | None = 1) -> list[Entry]:
    """As `reproposed`, and the new proposals are stored, unless that means waiting for a long import."""
    fresh = reproposed(store, database, found, threads)
    pairs = zip(found, fresh, strict=True)
    if made := [(new.image.id, new.proposal) for old, new in pairs if new.proposal and new != old]:
        with suppress(StoreBusy), store.write(patience=0):
            entries.save_proposals(store, made)
    return fresh


def examples(store: Store, database: Database) -> list[Entry]:
    """The labels to fit margins to. Blind ones are left out, so that they can judge the result."""
    with store.read():
        own = latest_labels(store, labelled(database, OWN_WORK), _OWN_EXAMPLES, blind=False)
        return own and own + latest_labels(store, labelled(database, ACCEPTED), _ACCEPTED_EXAMPLES)


def calibrate(store: Store, database: Database, threads: int | None = 1) -> Database:
    """Fit to the labels so far, for the current model. Returns the database as it is then."""
    name = proposer(store, database)
    taught = freshen(store, database, examples(store, database), threads)
    margins = fit_margins(taught, margins_of(database, name))
    changes: dict[str, Any] = {}
    if margins != margins_of(database, name):
        changes["margins"] = margins
    if name not in database.learning.get("doubt", {}) and (doubt := _doubt(store, database, threads)):
        changes["doubt"] = doubt
    if not changes:
        return database
    with changing(store, database) as learning:
        for key, value in changes.items():
            others = [pair for pair in learning.get(key, {}).items() if pair[0] != name]
            learning[key] = dict([*others, (name, value)][-_MODELS_KEPT:])
    return current(store, database)


def follow_model(store: Store, database: Database) -> Database:
    """After a change of model or style: refit the margins, if the database has had any."""
    database = current(store, database)
    return calibrate(store, database, None) if database.learning.get("margins") else database


def refresh_open(store: Store, database: Database, progress: Progress = quiet) -> FillReport:
    """Make again the proposals that open images have from an earlier model."""
    stale = replace(unproposed(store, database), proposed=True)
    images = (entry.image for entry in entries.iterate(store, stale))
    step = f"Proposing: {database.name}"
    return propose(store, database, tracked(images, progress, step, entries.count(store, stale), 10))


def describe_margins(store: Store, database: Database) -> str:
    parts = [
        f"{region} {' '.join(f'{edge:+z.0%}' for edge in margin[:4])}"
        + (f" around the {_TIGHT[region]}" if margin.from_tight else "")
        for region, margin in margins_of(database, proposer(store, database)).items()
    ]
    return f"{', '.join(parts)} (left, top, right, bottom)" if parts else "none"


def _doubt(store: Store, database: Database, threads: int | None) -> float | None:
    """The limit, from an even sample of the open images ahead, if there are enough."""
    ahead = entries.page(store, open_images(database), None, 20 * _SAMPLE)
    if len(ahead) < _SAMPLE:
        return None
    sample = freshen(store, database, ahead[:: len(ahead) // _SAMPLE], threads)
    sure = [entry.proposal.confidence for entry in sample if entry.proposal and entry.proposal.marks]
    return round(min(DOUBT * np.median(sure), np.quantile(sure, MOST_DOUBTFUL)).item(), 4) if sure else None
