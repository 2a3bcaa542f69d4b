"""Grouping items that are linked, directly or through others."""

from collections.abc import Hashable, Iterable

import numpy as np

from dataset.groups import group_by

Links = tuple[np.ndarray, np.ndarray]
"""The indexes at the two ends of each link."""


def connect(count: int, links: Iterable[Links]) -> list[list[int]]:
    """The items 0 to `count` - 1, in groups that are in the order of their first items."""
    leaders = np.arange(count)
    for first, second in links:
        while (apart := leaders[first] != leaders[second]).any():
            ends = leaders[first[apart]], leaders[second[apart]]
            np.minimum.at(leaders, np.maximum(*ends), np.minimum(*ends))
            while not np.array_equal(further := leaders[leaders], leaders):
                leaders = further
    return group_by(range(count), leaders.tolist().__getitem__)


def sharing(keys: Iterable[Hashable]) -> Links:
    """Links between the items that have the same key, unless it is None."""
    firsts: dict[Hashable, int] = {}
    ends = [index if key is None else firsts.setdefault(key, index) for index, key in enumerate(keys)]
    return np.arange(len(ends)), np.array(ends, int)
