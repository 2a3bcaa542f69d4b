"""How good a database's proposals are, and what its pre-fill has learnt."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from dataset.boxes import Origin, Region
from dataset.entries import Selection
from dataset.errors import OcuboxError
from dataset.intervals import wilson
from dataset.proposals import margins_of
from dataset.recent import latest_labels
from dataset.records import Database, Entry
from dataset.revisions import AGREEMENT_IOU, State
from dataset.store import Store
from prefill.calibration import ACCEPTED, freshen, labelled, reproposed
from prefill.fill import proposer
from prefill.judging import agreements
from prefill.learnt import blind_share
from training import aid

RECENT = 100
"""Labels over which the share accepted unchanged is counted."""
MOST_BLIND = 300

_FEWEST_FOR_SHARE, _FEWEST_FOR_MEAN = 3, 5
_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    """The ends of a 95% interval."""


@dataclass(frozen=True)
class BlindEstimate:
    images: int
    right: Estimate
    """The share of images on which every proposed box agrees with the one drawn blind."""
    iou: dict[Region, Estimate]

    def __str__(self) -> str:
        right = self.right
        text = (
            f"{right.value:.0%} of proposals are right ({right.low:.0%} to {right.high:.0%}), "
            f"going by {self.images} drawn blind"
        )
        for region, iou in self.iou.items():
            text += f"; {region} IoU {iou.value:.2f} ({iou.low:.2f} to {iou.high:.2f})"
        return text


@dataclass(frozen=True)
class Acceptance:
    unchanged: int
    labels: int

    def __str__(self) -> str:
        return f"{self.unchanged / self.labels:.0%} of the last {self.labels} accepted unchanged"


def acceptance(store: Store, database: Database) -> Acceptance | None:
    """Among the latest labels that were made with a proposal shown."""
    made = Selection(
        (database.id,), (State.LABELLED,), origins=(Origin.DRAWN, Origin.CORRECTED, *ACCEPTED), proposed=True
    )
    recent = latest_labels(store, made, RECENT, blind=False)
    unchanged = sum(all(mark.origin in ACCEPTED for mark in entry.marks) for entry in recent)
    return Acceptance(unchanged, len(recent)) if len(recent) >= _FEWEST_FOR_SHARE else None


def blind_estimate(store: Store, database: Database, keep: bool = False) -> BlindEstimate | None:
    """Today's proposals against the labels that were drawn blind, which neither the margins nor the model have
    learnt from. With `keep`, the proposals that it has to make are stored for next time."""
    blind = latest_labels(store, labelled(database), MOST_BLIND, blind=True)
    if not blind:
        return None
    seen = aid.trained_on(store, database)
    unseen: Sequence[Entry] = [entry for entry in blind if entry.image.hash not in seen]
    margins = margins_of(database, proposer(store, database))
    judged = [
        agreements(entry, margins, database.regions)
        for entry in (freshen if keep else reproposed)(store, database, unseen)
        if entry.proposal
    ]
    if not (judged := [scores for scores in judged if scores]):
        return None
    right = sum(min(scores.values()) >= AGREEMENT_IOU for scores in judged)
    by_region = {region: [each[region] for each in judged if region in each] for region in database.regions}
    return BlindEstimate(
        len(judged),
        Estimate(right / len(judged), *wilson(right, len(judged))),
        {region: _mean(scores) for region, scores in by_region.items() if len(scores) >= _FEWEST_FOR_MEAN},
    )


def describe(store: Store, database: Database) -> list[str]:
    lines = [str(accepted)] if (accepted := acceptance(store, database)) else []
    try:
        lines += [str(estimate)] if (estimate := blind_estimate(store, database)) else []
    except OcuboxError as error:
        lines.append(f"no blind estimate: {error}")
    if trial := aid.trial_of(store, database):
        lines.append(f"{trial.name} is {trial.state().status}, and takes over the pre-fill if it is better")
    elif outcome := aid.last_outcome(database):
        lines.append(str(outcome).removesuffix("."))
    return lines


def facts(store: Store, database: Database) -> dict[str, Any]:
    accepted = acceptance(store, database)
    try:
        estimate = blind_estimate(store, database)
    except OcuboxError:  # its model is gone, which `describe` and the pre-fill itself explain
        estimate = None
    return {
        "accepted_unchanged": accepted and accepted.unchanged / accepted.labels,
        "blind_share": blind_share(database),
        "blind_estimate": estimate and asdict(estimate),
    }


def _mean(scores: Sequence[float]) -> Estimate:
    """With a bootstrap interval, since IoU is far from normal: it bunches under 1 and has a few zeros."""
    means = np.random.default_rng(0).choice(scores, (_RESAMPLES, len(scores))).mean(1)
    return Estimate(fmean(scores), *np.quantile(means, (0.025, 0.975)).tolist())
