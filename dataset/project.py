"""Creating and opening a project's folder."""

import os
import socket
import uuid
from pathlib import Path

from sqlalchemy import inspect

from dataset import backups, migrations, outbox
from dataset.errors import OcuboxError
from dataset.store import STORE_FILE, Store, StoreError, sqlite_engine

_MACHINE_FILE = "last-opened-on.txt"


def is_project(folder: Path) -> bool:
    return (folder / STORE_FILE).is_file()


def create_project(folder: Path) -> Store:
    """Open the project in a folder, and make it first if the folder is new or empty."""
    if not is_project(folder):
        if folder.is_file() or any(not file.name.startswith(".") for file in folder.glob("*")):
            raise OcuboxError(
                f"{folder} is not an Ocubox project and is not empty; choose a new or empty folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = folder / f".{os.getpid()}-{STORE_FILE}"
        with Store(folder, sqlite_engine(unfinished)) as store:
            _migrate(store)
            store.set_setting("project", uuid.uuid4().hex)
        unfinished.replace(folder / STORE_FILE)
    return open_project(folder)


def open_project(folder: Path) -> Store:
    """Open a project, migrate it if it is older, and store any edits that were left waiting."""
    folder = folder.resolve()
    if not is_project(folder):
        raise OcuboxError(f"{folder} is not an Ocubox project; make one with: ocubox add PROJECT FOLDER")
    refuse_second_machine(folder)
    store = Store(folder, sqlite_engine(folder / STORE_FILE))
    try:
        version = _version(store)
        _claim(folder)
        if version != migrations.versions()[-1]:
            backups.back_up(store, "before-upgrade")
            _migrate(store)
        outbox.deliver(store)
    except BaseException:
        store.close()
        raise
    return store


def _version(store: Store) -> str:
    with store.read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            raise StoreError(
                f"The store in {store.folder} is empty or is not Ocubox's; "
                f'bring back its last backup with: ocubox restore "{store.folder}"'
            )
        version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if version not in migrations.versions():
        raise OcuboxError(f"{store.folder} was made by a newer version of Ocubox; upgrade Ocubox to open it.")
    return version


def _migrate(store: Store) -> None:
    if store.on_server:
        with store.write() as connection:
            migrations.upgrade(connection)
        return
    # SQLite alters a table by rebuilding it, which would delete its children if foreign keys were on.
    # Neither pragma works inside a transaction. The pool has this one connection, so `write` gets it next.
    store.close()
    with store.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
    with store.write() as connection:
        migrations.upgrade(connection)
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StoreError(f"Upgrading {store.folder} would lose records, so it was left as it was.")
    store.close()


def refuse_second_machine(folder: Path) -> None:
    """SQLite's write-ahead log is unsafe across machines. It exists for as long as the store is open."""
    machine = _last_machine(folder)
    if machine not in ("", socket.gethostname()) and (folder / f"{STORE_FILE}-wal").exists():
        raise OcuboxError(
            f"{folder} is open on the machine '{machine}', and a second machine would damage it; close it there, "
            f"or share the work with `ocubox handout` or `ocubox move` (if Ocubox is not running there, "
            f"delete {_MACHINE_FILE} in that folder)."
        )


def _claim(folder: Path) -> None:
    if _last_machine(folder) != socket.gethostname():
        (folder / _MACHINE_FILE).write_text(socket.gethostname(), encoding="utf-8")


def _last_machine(folder: Path) -> str:
    file = folder / _MACHINE_FILE
    return file.read_text(encoding="utf-8").strip() if file.exists() else ""
