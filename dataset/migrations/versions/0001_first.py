"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "settings", sa.Column("key", sa.Text, primary_key=True), sa.Column("value", sa.JSON, nullable=False)
    )
    op.create_table(
        "databases",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("root", sa.Text, nullable=False),
        sa.Column("regions", sa.Integer, nullable=False),
        sa.Column("layout", sa.Text),
        sa.Column("spectrum", sa.Text),
        sa.Column("style", sa.Text, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("learning", sa.JSON, nullable=False),
        sa.Column("model_digest", sa.Text),
        sa.Column("model_file", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "images",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("database_id", sa.Integer, _owner("databases.id"), nullable=False),
        *_image_facts(),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False, server_default="todo"),
        sa.Column("marks", sa.Text, nullable=False, server_default="[]"),
        sa.Column("regions", sa.Integer, nullable=False, server_default="0"),
        sa.Column("author", sa.Text),
        sa.Column("origin", sa.Text),
        sa.Column("drafted", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("flagged", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("wants_opinion", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("waits", sa.Boolean, nullable=False, server_default=sa.true()),
        sa.Column("proposal", sa.Text),
        sa.Column("confidence", sa.Double),
        sa.Column("model", sa.Text),
        sa.UniqueConstraint("database_id", "path"),
        sa.Index("images_by_state", "state", "id"),
        sa.Index("images_waiting", "waits", "id"),
        sa.Index("images_by_confidence", "state", "confidence"),
        sa.Index("images_by_database", "database_id", "id"),
        sa.Index("images_drafted", "id", **_where("drafted = 1", "drafted")),
        sa.Index("images_flagged", "id", **_where("flagged = 1", "flagged")),
        sa.Index("images_unreadable", "id", **_where("problem IS NOT NULL")),
        sa.Index("images_by_author", "author", "id", **_where("author IS NOT NULL")),
        sa.Index("images_to_count", "database_id", "state", "drafted", "flagged", "problem"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "revisions",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("image_id", sa.Integer, _owner("images.id"), nullable=False, index=True),
        sa.Column("image_hash", sa.Text, nullable=False),
        sa.Column("parents", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("marks", sa.Text, nullable=False),
        sa.Column("regions", sa.Integer, nullable=False),
        sa.Column("blind", sa.Boolean, nullable=False),
        sa.Column("undoes", sa.Text),
        sa.Column("note", sa.Text, nullable=False),
    )
    op.create_table(
        "holds",
        sa.Column("image_id", sa.Integer, _owner("images.id"), primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("until", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "releases",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("databases", sa.JSON, nullable=False),
    )
    op.create_table(
        "released",
        sa.Column("release_id", sa.Integer, _owner("releases.id"), primary_key=True),
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("database_id", sa.Integer, nullable=False),
        *_image_facts(),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("marks", sa.Text, nullable=False),
        sa.Column("regions", sa.Integer, nullable=False),
    )
    op.create_table("forgotten", sa.Column("digest", sa.Text, primary_key=True))


def _owner(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


def _where(sqlite: str, postgresql: str | None = None) -> dict[str, Any]:
    return {"sqlite_where": sa.text(sqlite), "postgresql_where": sa.text(postgresql or sqlite)}


def _image_facts() -> list[sa.Column]:
    return [
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("width", sa.Integer, nullable=False),
        sa.Column("height", sa.Integer, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("subject", "side", "sensor", "spectrum", "split", "problem")),
    ]
