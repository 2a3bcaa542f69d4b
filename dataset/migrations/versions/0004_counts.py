"""Keep running counts of the images in SQLite, in place of the index that was read to count them."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_KIND = {
    "database_id": sa.Integer,
    "state": sa.Text,
    "regions": sa.Integer,
    "author": sa.Text,
    "origin": sa.Text,
    "drafted": sa.Boolean,
    "flagged": sa.Boolean,
    "wants_opinion": sa.Boolean,
    "waits": sa.Boolean,
    "split": sa.Text,
    "sensor": sa.Text,
    "problem": sa.Text,
    "model": sa.Text,
    "was_read": sa.Boolean,
    "has_subject": sa.Boolean,
}
_SUBJECT = {"database_id": sa.Integer, "was_read": sa.Boolean, "subject": sa.Text}
_DERIVED = {"was_read": ("hash", " != ''"), "has_subject": ("subject", " IS NOT NULL")}
"""The column of `images` that each comes from, and its test."""


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.drop_index("images_to_count", "images")
        _keep_count("kinds", _KIND)
        _keep_count("subjects", _SUBJECT)


def _keep_count(table: str, keys: dict[str, type]) -> None:
    """A table of how many images have each combination of keys, with no row for one that none has."""
    op.create_table(
        table,
        *(sa.Column(name, kind) for name, kind in keys.items()),
        sa.Column("total", sa.Integer, nullable=False),
        sa.Index(f"{table}_by_key", *keys),
    )
    sources = [_DERIVED.get(name, (name, "")) for name in keys]

    def values(row: str) -> list[str]:
        return [f"({row}.{column}{test})" for column, test in sources]

    def same(row: str) -> str:
        return " AND ".join(f"{name} IS {value}" for name, value in zip(keys, values(row), strict=True))

    stored = ", ".join(values("images"))
    op.execute(f"INSERT INTO {table} SELECT {stored}, count(*) FROM images GROUP BY {stored}")
    # They call no function, not even changes(): one could fail, and SQLite would write a journal for every row.
    add = (
        f"UPDATE {table} SET total = total + 1 WHERE {same('new')}; "
        f"INSERT INTO {table} SELECT {', '.join(values('new'))}, 1 "
        f"WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE {same('new')});"
    )
    take = f"UPDATE {table} SET total = total - 1 WHERE {same('old')};"
    op.execute(
        f"CREATE TRIGGER {table}_emptied AFTER UPDATE ON {table} WHEN new.total = 0 "
        f"BEGIN DELETE FROM {table} WHERE rowid = new.rowid; END"
    )
    changed = f"UPDATE OF {', '.join(column for column, _ in sources)}"
    for name, event, body in (
        ("added", "INSERT", add),
        ("changed", changed, take + add),
        ("deleted", "DELETE", take),
    ):
        op.execute(f"CREATE TRIGGER {table}_{name} AFTER {event} ON images BEGIN {body} END")
