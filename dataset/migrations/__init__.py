"""Alembic migrations. Each file in `versions` is named after its revision number."""

from pathlib import Path

from sqlalchemy import Connection

_FOLDER = Path(__file__).parent


def versions() -> list[str]:
    """Oldest first. Read from the file names, since importing Alembic would slow every start."""
    return sorted(file.name.partition("_")[0] for file in (_FOLDER / "versions").glob("[0-9]*.py"))


def upgrade(connection: Connection) -> None:
    """Bring the store to the newest version, inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
