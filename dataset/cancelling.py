"""Letting a person stop work at the places that have no progress of their own to report."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from dataset.progress import Cancelled, Progress, quiet, tracked

T = TypeVar("T")

_INSTRUCTIONS = 1_000_000
"""Of SQLite's, between looks: some hundredths of a second."""
_watcher: ContextVar[Progress] = ContextVar("watcher", default=quiet)


@contextmanager
def watched_by(progress: Progress) -> Iterator[Progress]:
    """Inside, `progress` can also stop this thread in a statement, in a wait for the store, and between batches."""
    token = _watcher.set(progress)
    try:
        yield progress
    finally:
        _watcher.reset(token)


def unwatched() -> AbstractContextManager[Progress]:
    """For steps that must not be parted."""
    return watched_by(quiet)


def heed(step: str = "", done: int = 0, total: int = 0) -> None:
    """Stop here if this thread's work has been cancelled."""
    _watcher.get()(step, done, total)


@contextmanager
def doing(step: str) -> Iterator[None]:
    """Name a stretch of work that has nothing to count, so that whoever watches sees it go on."""
    outer = _watcher.get()

    def named(name: str, done: int, total: int) -> None:
        outer(*((name, done, total) if name else (step, 0, 0)))

    with watched_by(quiet if outer is quiet else named):
        yield
    with suppress(Cancelled):  # too late for that
        outer(step, 1, 1)


def heeded(items: Iterable[T]) -> Iterator[T]:
    """The same items, heeding now and then."""
    return tracked(items, _watcher.get(), "", 0, 5000)


@contextmanager
def interruptible(driver: object) -> Iterator[None]:
    """While the thread is watched, this connection's statements heed. A server's cannot."""
    if _watcher.get() is quiet or not isinstance(driver, sqlite3.Connection):
        yield
        return
    driver.set_progress_handler(heed, _INSTRUCTIONS)
    try:
        yield
    except Exception as error:
        if getattr(getattr(error, "orig", error), "sqlite_errorname", None) != "SQLITE_INTERRUPT":
            raise
        heed()  # sqlite3 drops what its handler raised
        raise KeyboardInterrupt from None
    finally:
        with suppress(sqlite3.ProgrammingError):  # SQLAlchemy closes a connection in which Ctrl+C has landed
            driver.set_progress_handler(None, 0)
