"""Keeping the garbage collector out of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """For a whole process. Loading libraries makes many objects and little garbage."""
    gc.set_threshold(50_000)


@contextmanager
def no_collection() -> Iterator[None]:
    """Millions of small tuples hold no cycles, yet the collector would walk them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
