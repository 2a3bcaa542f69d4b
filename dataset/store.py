"""Transactions on a project's store, in SQLite or PostgreSQL. One writer at a time; readers never wait."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Insert,
    Row,
    Update,
    create_engine,
    delete,
    event,
    insert,
    select,
)
from sqlalchemy.exc import DBAPIError, OperationalError

from dataset.batching import batches
from dataset.cancelling import heed, interruptible, unwatched
from dataset.errors import OcuboxError
from dataset.progress import Cancelled
from dataset.schema import settings

HANDOUT = "handout"
"""The setting that only a hand-out has: the name of its volunteer."""
PATIENCE = 3600.0
"""Seconds that a write waits for another, such as a long import."""

_ROWS_AN_INSERT = 200
"""SQLite writes a journal for each statement that fires a trigger, which for single rows triples the time."""
_PROJECT = select(settings.c.value).where(settings.c.key == "project")
_WRITER_LOCK = 0x0C0B0C  # the key of the PostgreSQL advisory lock that writers take in turn


class StoreError(OcuboxError):
    """The store could not be read or written. Nothing of the failed transaction is kept."""


class StoreBusy(StoreError):
    """Another writer has the store, or its server is out of reach. Trying later may work."""


def sqlite_engine(file: Path) -> Engine:
    # With isolation_level None the driver begins no transactions of its own: `Store` does.
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        connect_args={"isolation_level": None, "timeout": 10},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;")

    return engine


def server_engine(url: URL) -> Engine:
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={
            "connect_timeout": 5,
            "keepalives_idle": 10,
            "tcp_user_timeout": 15_000,
            # So that the server soon drops a laptop that was closed while it was the writer.
            "options": "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3",
        },
        max_overflow=-1,
        pool_pre_ping=True,
    )


def execute_many(connection: Connection, statement: Insert | Update, rows: Sequence[dict[str, Any]]) -> None:
    """For rows of plain values with the same two or more keys. SQLAlchemy takes longer than the store does."""
    if len(rows) == 1:  # one edit in the app: SQLAlchemy has this statement compiled already
        connection.execute(statement, rows[0])
    elif rows:
        compiled = statement.compile(connection, column_keys=list(rows[0]))
        values = map(itemgetter(*compiled.positiontup), rows) if compiled.positiontup else rows
        if statement.is_insert and connection.dialect.name == "sqlite":
            start, _, places = compiled.string.rpartition(" VALUES ")
            for some in batches(values, _ROWS_AN_INSERT):
                sql = f"{start} VALUES {', '.join([places] * len(some))}"
                connection.exec_driver_sql(sql, tuple(chain.from_iterable(some)))
        else:
            connection.exec_driver_sql(compiled.string, list(values))


class Store:
    """Safe to share between threads. The modules of `dataset` are its API: each takes it first."""

    def __init__(self, folder: Path, engine: Engine) -> None:
        self.folder = folder
        self.engine = engine
        self.on_server = engine.dialect.name != "sqlite"
        self.expected: str | None = None
        """The project that a server must hold. Another may be put in its place while this one is open."""
        self._current = threading.local()

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot for everything that this thread reads inside."""
        if current := getattr(self._current, "write", None) or getattr(self._current, "read", None):
            yield current
            return
        with self._connect("read") as connection:
            if self.on_server:
                connection.execution_options(isolation_level="REPEATABLE READ")
            else:
                connection.exec_driver_sql("BEGIN")
            self._refuse_another(connection)
            yield connection

    @contextmanager
    def write(self, patience: float = PATIENCE) -> Iterator[Connection]:
        """All or nothing, for everything that this thread writes inside."""
        if current := getattr(self._current, "write", None):
            yield current
            return
        with self._connect("write") as connection:
            deadline, waited = time.monotonic() + patience, False
            while not self._take_turn(connection):
                if time.monotonic() > deadline:
                    raise StoreBusy(
                        "Other work, such as an import, is writing to the project; let it finish."
                    )
                heed("Waiting for other work on the project")
                waited = True
            if waited:
                heed("Writing")
            self._refuse_another(connection)
            yield connection
            connection.commit()

    @contextmanager
    def write_at_once(self) -> Iterator[Connection]:
        """Each statement is a transaction of its own, and on a server none waits for the writer's turn."""
        with self._connect("at once") as connection:
            if self.on_server:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            self._refuse_another(connection)
            yield connection

    def setting(self, key: str, default: Any = None) -> Any:
        """A value that everyone on the project shares."""
        with self.read() as connection:
            value = connection.scalar(select(settings.c.value).where(settings.c.key == key))
        return default if value is None else value

    def set_setting(self, key: str, value: Any) -> None:
        with self.write() as connection:
            connection.execute(delete(settings).where(settings.c.key == key))
            connection.execute(insert(settings).values(key=key, value=value))

    def compact(self) -> bool:
        """Rewrite the store, so that nothing of deleted rows is left in its files. The old pages stay while a
        reader, such as a long export, has a snapshot of them. Only that wait can be given up, and then it is False."""
        with unwatched(), self.write_at_once() as connection:
            if self.on_server:
                connection.exec_driver_sql("ANALYZE")  # its statistics hold samples of rows until then
                connection.exec_driver_sql("VACUUM FULL")
                return True
            connection.exec_driver_sql("VACUUM")
        deadline = time.monotonic() + PATIENCE
        with suppress(Cancelled), self.write_at_once() as connection:
            while time.monotonic() < deadline:
                if not _briefly(connection, "PRAGMA wal_checkpoint(TRUNCATE)")[0].busy:
                    return True
                heed("Waiting for another program to stop reading the project")
        return False

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _connect(self, kind: str) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection, interruptible(connection.connection.driver_connection):
                setattr(self._current, kind, connection)
                yield connection
        except DBAPIError as error:
            raise self._explain(error) from error
        finally:
            setattr(self._current, kind, None)

    def _refuse_another(self, connection: Connection) -> None:
        if self.expected and connection.scalar(_PROJECT) != self.expected:
            raise StoreError(
                f"The server that {self.folder} names holds another project now; have your lead merge any edits "
                "that wait in this folder, and join the server in a new one."
            )

    def _take_turn(self, connection: Connection) -> bool:
        """Wait a moment to become the writer. Short waits keep Ctrl+C working."""
        try:
            if self.on_server:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 200")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")
            else:
                _briefly(connection, "BEGIN IMMEDIATE")
        except OperationalError as error:
            if not _code(error).startswith(("SQLITE_BUSY", "55P03")):
                raise
            connection.rollback()
            return False
        return True

    def _explain(self, error: DBAPIError) -> StoreError:
        cause = str(error.orig).strip().partition("\n")[0]
        code = _code(error)
        if self.on_server and isinstance(error, OperationalError):
            return StoreBusy(
                f"The server at {self.engine.url.host} cannot be used ({cause}); "
                "check that it runs, its address, and the password in PGPASSWORD or your .pgpass file."
            )
        if code == "42P01":
            return StoreError(
                f"The project is no longer on the server at {self.engine.url.host}; send the folder "
                f"{self.folder} to your lead, who can merge any edits that wait in it."
            )
        return sqlite_failure(self.folder, code, cause)


def _briefly(connection: Connection, statement: str) -> Sequence[Row]:
    """Run a statement in SQLite that waits only a moment for others."""
    connection.exec_driver_sql("PRAGMA busy_timeout = 200")
    try:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else ()
    finally:
        connection.exec_driver_sql("PRAGMA busy_timeout = 10000")


def sqlite_failure(folder: Path, code: str, cause: str) -> StoreError:
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return StoreError(
            f"The store in {folder} is damaged ({cause}); "
            f'bring back its last backup with: ocubox restore "{folder}"'
        )
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return StoreError(f"The disk that holds {folder} is full or failing; free some space on it.")
    if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
        return StoreError(f"{folder} is read-only or gone; make it writable, or copy it elsewhere.")
    return StoreError(f"The store in {folder} failed: {cause}.")


def _code(error: DBAPIError) -> str:
    return getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None) or ""
