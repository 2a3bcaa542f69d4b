"""Letting a person stop work that is one transaction and has no progress of its own to report."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, event
from sqlalchemy.exc import OperationalError

from dataset.progress import Cancelled, Progress

_INSTRUCTIONS = 1_000_000
"""Of SQLite's, between looks: some hundredths of a second."""


@contextmanager
def cancellable(transaction: AbstractContextManager[Connection], progress: Progress) -> Iterator[None]:
    """Around `store.write()` or `store.read()`. `progress` can stop the block before any statement, in the
    middle of one in SQLite, and at its end. Nothing of it is kept then."""

    def look(*_: object) -> None:
        progress("", 0, 0)

    def interrupts() -> bool:
        try:
            look()
        except Cancelled:
            return True
        return False

    with transaction as connection:
        driver = connection.connection.driver_connection
        event.listen(connection, "before_cursor_execute", look)
        if isinstance(driver, sqlite3.Connection):
            driver.set_progress_handler(interrupts, _INSTRUCTIONS)
        try:
            yield
        except OperationalError:
            look()  # it may be the interruption
            raise
        finally:
            event.remove(connection, "before_cursor_execute", look)
            if isinstance(driver, sqlite3.Connection):
                driver.set_progress_handler(None, 0)
        look()
