"""Taking a long run of items a few at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from dataset.cancelling import heed

T = TypeVar("T")


def batches(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """By default, lists short enough for one SQL statement's parameters. The work can be cancelled between them."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        heed()
        yield batch
