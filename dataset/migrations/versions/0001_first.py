"""The first schema. (Written out in full before release.)"""

from alembic import op

from dataset.schema import metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    metadata.create_all(op.get_bind())
