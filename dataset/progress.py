"""How long work reports its progress, and how it is cancelled."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with a step's name, the count done and the total (0 if unknown). It raises `Cancelled` to stop.
With no name, it only gets the chance to, and shows nothing new."""


class Cancelled(Exception):
    """The user stopped the work."""


def quiet(step: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


def tracked(items: Iterable[T], progress: Progress, step: str, total: int, every: int = 1) -> Iterator[T]:
    """Yield the items, reporting before each `every` of them and at the end."""
    done = 0
    for item in items:
        if done % every == 0:
            progress(step, done, total)
        yield item
        done += 1
    progress(step, done, total)
