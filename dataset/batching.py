"""Taking a long run of items a few at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batches(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """By default, lists short enough for one SQL statement's parameters."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
