"""Add the names that a search reads, and drop an index that no query used."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.drop_index("images_by_confidence", "images")
    if op.get_bind().dialect.name != "sqlite":
        return
    op.create_table(
        "block_names",
        sa.Column("block", sa.Integer, primary_key=True),
        sa.Column("names", sa.LargeBinary, nullable=False),
    )
    for name, event in (("image_renamed", "UPDATE OF path"), ("image_deleted", "DELETE")):
        op.execute(
            f"CREATE TRIGGER {name} AFTER {event} ON images "
            "BEGIN DELETE FROM block_names WHERE block = old.id / 1024; END"
        )
