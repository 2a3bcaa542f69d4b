"""Index every filter within a database, and add the outlines that a search reads first."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    within, is_true = (["database_id", "id"], " = 1") if on_sqlite else (["id"], "")
    _index("images_by_origin", "images", ["origin", *within], "origin IS NOT NULL")
    _index("images_asking", "images", ["wants_opinion", *within], f"wants_opinion{is_true}")
    _index("revisions_blind", "revisions", ["position"], f"blind{is_true}")
    if not on_sqlite:
        return
    for name, column, only in (
        ("images_by_state", "state", None),
        ("images_waiting", "waits", None),
        ("images_drafted", "drafted", "drafted = 1"),
        ("images_flagged", "flagged", "flagged = 1"),
        ("images_by_author", "author", "author IS NOT NULL"),
    ):
        op.drop_index(name, "images")
        _index(name, "images", [column, *within], only)
    op.drop_table("block_names")  # a cache, which fills again
    op.create_table(
        "block_names",
        sa.Column("block", sa.Integer, primary_key=True),
        sa.Column("outline", sa.LargeBinary, nullable=False),
        sa.Column("names", sa.LargeBinary, nullable=False),
        sa.Index("block_outlines", "block", "outline"),
    )


def _index(name: str, table: str, columns: list[str], only: str | None) -> None:
    where = sa.text(only) if only else None
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
