"""Joining items that share a key into groups."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")


def group_by(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def connect(count: int, links: Iterable[tuple[int, Hashable]]) -> list[list[int]]:
    """Group the items 0 to `count` - 1. Each link gives an item a key, and items that share any key, directly or
    through others, end up together."""
    leader = list(range(count))

    def find(item: int) -> int:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    first_with: dict[Hashable, int] = {}
    for item, key in links:
        if (other := first_with.setdefault(key, item)) != item:
            leader[find(item)] = find(other)
    return group_by(range(count), find)
