"""Fitting the margins that turn a model's boxes into a team's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dataset.boxes import REGIONS, Box, Mark, Origin, Region, Size, match
from dataset.proposals import Margin, Margins
from dataset.records import Entry

OWN_WORK = (Origin.DRAWN, Origin.CORRECTED, Origin.IMPORTED)
"""The origins of boxes that are a person's, and no model's that somebody let pass."""
FEWEST = 3
"""Boxes of people's own that a region needs before it gets margins."""

_OWN_SLACK, _ACCEPTED_SLACK = 0.03, 0.1
"""The loss of IoU that says nothing: a hand wavers, and a box that was accepted is only about right."""
_WORTH_A_CHANGE = 0.003
_SHRINK_AT_MOST = -0.45
_STEPS = (0.04, 0.02, 0.01, 0.005, 0.0025)
_MOST_MOVES = 25
_MOVES = np.vstack([np.zeros(4), np.eye(4), -np.eye(4), np.ones(4), -np.ones(4)])
_OUTWARDS = np.array([-1, -1, 1, 1])


class _Pair(NamedTuple):
    proposed: Mark
    label: Mark
    size: Size


def fit_margins(examples: Sequence[Entry], before: Margins) -> dict[Region, Margin]:
    """From labelled images with one model's proposals. Corrections pull the margins and accepted boxes hold
    them, so a few odd images do not spoil what suits the rest. The old ones stay unless new ones fit better."""
    fitted = {}
    for region in REGIONS:
        pairs = list(_pairs(examples, region))
        if sum(pair.label.origin in OWN_WORK for pair in pairs) >= FEWEST:
            margin = _fit(pairs, before.get(region, Margin()))
            if margin != Margin():
                fitted[region] = margin
    return fitted


def _pairs(examples: Iterable[Entry], region: Region) -> Iterable[_Pair]:
    for entry in examples:
        proposed = [mark for mark in entry.proposal.marks if mark.region == region] if entry.proposal else []
        labels = [mark for mark in entry.marks if mark.region == region]
        for i, j, _ in match([mark.box for mark in proposed], [mark.box for mark in labels]):
            yield _Pair(proposed[i], labels[j], entry.image.size)


def _fit(pairs: Sequence[_Pair], before: Margin) -> Margin:
    starts = {False: _Misfit(pairs, from_tight=False), True: _Misfit(pairs, from_tight=True)}
    kept = float(starts[before.from_tight](np.array([before[:4]]))[0])
    misfit, margin = min(start.least() for start in starts.values())
    return margin if misfit < kept - _WORTH_A_CHANGE else before


class _Misfit:
    """How badly rows of four margins fit the pairs. It rests on IoU, so a wild proposal has little say."""

    def __init__(self, pairs: Sequence[_Pair], from_tight: bool) -> None:
        bases: list[Box | None] = [pair.proposed.tight if from_tight else pair.proposed.box for pair in pairs]
        self._from_tight = from_tight
        self._bases = np.array([base or pair.proposed.box for base, pair in zip(bases, pairs, strict=True)])
        movable = np.array([base is not None for base in bases])
        self._units = np.tile(self._bases[:, 2:] - self._bases[:, :2], 2) * _OUTWARDS * movable[:, None]
        self._labels = np.array([pair.label.box for pair in pairs], float)
        self._limits = np.array([pair.size * 2 for pair in pairs])
        own = np.array([pair.label.origin in OWN_WORK for pair in pairs])
        self._slack = np.where(own, _OWN_SLACK, _ACCEPTED_SLACK)
        self._teaching = own & self._units.all(1)

    def __call__(self, margins: np.ndarray) -> np.ndarray:
        boxes, labels = (self._bases + margins[:, None] * self._units).clip(0, self._limits), self._labels
        sides = np.minimum(boxes[..., 2:], labels[:, 2:]) - np.maximum(boxes[..., :2], labels[:, :2])
        both = sides.clip(0).prod(-1)
        either = (boxes[..., 2:] - boxes[..., :2]).prod(-1) + (labels[:, 2:] - labels[:, :2]).prod(-1) - both
        return np.hypot(1 - both / either, self._slack).mean(-1)

    def least(self) -> tuple[float, Margin]:
        """Walk downhill from the median of what people did."""
        if self._teaching.sum() < FEWEST:
            return np.inf, Margin()
        best = np.median((self._labels - self._bases)[self._teaching] / self._units[self._teaching], 0)
        for step in _STEPS:
            for _ in range(_MOST_MOVES):
                tried = (best + step * _MOVES).clip(_SHRINK_AT_MOST)
                misfits = self(tried)
                move = int(misfits.argmin())
                best = tried[move]
                if not move:
                    break
        left, top, right, bottom = best.round(4).tolist()
        return float(misfits[move]), Margin(left, top, right, bottom, self._from_tight)
