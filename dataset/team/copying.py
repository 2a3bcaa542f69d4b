"""Copying rows between stores, with their ids."""

from sqlalchemy import ColumnElement, Table, delete, func, insert, select, text, true, update

from dataset import schema
from dataset.databases import list_databases
from dataset.models import carried, model_path
from dataset.progress import Progress
from dataset.records import Database
from dataset.store import Store, execute_many

_LONG_AND_PLAIN = (schema.images, schema.revisions, schema.released)
"""None of their values needs converting on its way into a store."""


def copy_rows(source: Store, target: Store, table: Table, where: ColumnElement[bool] = true()) -> None:  # noqa: B008
    columns = table.c.keys()
    query = select(table).where(where).order_by(*table.primary_key).execution_options(yield_per=5000)
    with source.read() as reading, target.write() as writing:
        for part in reading.execute(query).partitions():
            rows = [dict(zip(columns, row, strict=True)) for row in part]
            if table in _LONG_AND_PLAIN:
                execute_many(writing, insert(table), rows)
            else:
                writing.execute(insert(table), rows)


def copy_store(source: Store, target: Store, progress: Progress) -> None:
    """Make the target hold what the source does and nothing else, but for leases."""
    tables = schema.metadata.sorted_tables
    with source.read(), target.write() as connection:
        for table in reversed(tables):
            connection.execute(delete(table))
        for done, table in enumerate(tables):
            progress("Copying the store", done, len(tables))
            copy_rows(source, target, table, table.c.until.is_(None) if table is schema.holds else true())
            if table.autoincrement_column is not None:
                _set_last_id(target, table, _last_id(source, table))
        for database in list_databases(source):
            settle_database(source, target, database)


def settle_database(source: Store, target: Store, database: Database, root: str | None = None) -> None:
    """Give a copied database its model's file, and its root as the source's machine has it."""
    inside = source.folder == target.folder and database.root.is_relative_to(source.folder)
    root = root or (database.root.relative_to(source.folder) if inside else database.root).as_posix()
    values = {"root": root, **carried(model_path(source, database))}
    with target.write() as connection:
        connection.execute(
            update(schema.databases).where(schema.databases.c.id == database.id).values(values)
        )


def _last_id(store: Store, table: Table) -> int:
    """The highest that was ever given, which may have been deleted since."""
    with store.read() as connection:
        if store.on_server:
            given = connection.scalar(select(func.pg_sequence_last_value(_sequence(table))))
        else:
            given = connection.scalar(
                text("SELECT seq FROM sqlite_sequence WHERE name = :t"), {"t": table.name}
            )
        return given or connection.scalar(select(func.max(table.autoincrement_column))) or 0


def _set_last_id(store: Store, table: Table, last: int) -> None:
    with store.write() as connection:
        if store.on_server:
            connection.execute(select(func.setval(_sequence(table), max(last, 1), last > 0)))
        elif table.kwargs.get("sqlite_autoincrement"):
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :t"), {"t": table.name})
            connection.execute(
                text("INSERT INTO sqlite_sequence VALUES (:t, :n)"), {"t": table.name, "n": last}
            )


def _sequence(table: Table) -> ColumnElement[str]:
    assert table.autoincrement_column is not None
    return func.pg_get_serial_sequence(table.name, table.autoincrement_column.name)
