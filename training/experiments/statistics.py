"""Paired tests, corrected for their number."""

from collections.abc import Sequence

import numpy as np

LEVEL = 0.05


def signed_rank(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p of Wilcoxon's signed-rank test. Equal pairs are dropped, as Wilcoxon did."""
    from scipy.stats import wilcoxon

    differences = _differences(first, second)
    return float(wilcoxon(differences).pvalue) if len(differences) else 1.0


def leans_to_first(first: Sequence[float], second: Sequence[float]) -> bool:
    """Which way that test points. A few large differences can make the means point the other way."""
    from scipy.stats import rankdata

    differences = _differences(first, second)
    return bool(np.sign(differences) @ rankdata(np.abs(differences)) > 0)


def _differences(first: Sequence[float], second: Sequence[float]) -> np.ndarray:
    differences = np.subtract(first, second).round(12)  # so that rounding errors do not break ties
    return differences[differences != 0]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, which bounds the chance of any false finding among all the tests."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        corrected[index] = highest
    return corrected
