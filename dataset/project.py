"""Creating and opening a project's folder."""

import socket
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import inspect

from dataset import backups, migrations, outbox
from dataset.cancelling import doing
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.markers import LINK_FILE, STORE_FILE
from dataset.store import Store, StoreBusy, StoreError, server_engine, sqlite_engine, sqlite_failure
from dataset.team.link import read_link

_MACHINE_FILE = "last-opened-on.txt"


class Outdated(Exception):
    """The project needs an upgrade, and the caller would rather not wait for one."""


def is_project(folder: Path) -> bool:
    return (folder / STORE_FILE).is_file() or (folder / LINK_FILE).is_file()


def create_project(folder: Path) -> Store:
    """Open the project in a folder, and make it first if the folder is new or empty. Of several programs that
    do so at once, one makes it."""
    try:
        refuse_if_used(folder)
    except OcuboxError:
        if not is_project(folder):
            raise
    else:
        from filelock import FileLock  # slow to import

        with FileLock(lock := folder / ".new-project.lock"):
            if not is_project(folder):
                with new_store(folder) as store:
                    store.set_setting("project", uuid.uuid4().hex)
        with suppress(OSError):  # whoever still waits for it will find the project
            lock.unlink()
    return open_project(folder)


def refuse_if_used(folder: Path) -> None:
    _refuse_address(folder)
    if folder.is_file() or any(not file.name.startswith(".") for file in folder.glob("*")):
        raise OcuboxError(f"{folder} is neither new nor empty; choose a folder that is, for the new project.")


def _refuse_address(folder: Path) -> None:
    """It may hold a password, which must reach no message and no folder's name."""
    if any(part.startswith("postgres") and part.endswith(":") for part in folder.parts):
        raise OcuboxError(
            "A project is a folder; make one for a server's address with: ocubox join FOLDER URL"
        )


@contextmanager
def new_store(folder: Path) -> Iterator[Store]:
    """An empty SQLite store to fill. The folder has it only once the block has ended well."""
    with replacing(folder / STORE_FILE) as unfinished, Store(folder, sqlite_engine(unfinished)) as store:
        migrate(store)
        yield store


def open_project(folder: Path, deliver: bool = True, upgrade: bool = True) -> Store:
    """Open a project, `upgrade` it if it is older, and `deliver` any edits that were left waiting."""
    _refuse_address(folder)
    folder = folder.resolve()
    if not is_project(folder):
        if backups.list_backups(folder):
            raise OcuboxError(
                f'The store in {folder} is gone; bring back its last backup with: ocubox restore "{folder}"'
            )
        raise OcuboxError(f"{folder} is not an Ocubox project; make one with: ocubox add PROJECT FOLDER")
    if (folder / STORE_FILE).is_file():
        refuse_second_machine(folder)
        store = Store(folder, sqlite_engine(folder / STORE_FILE))
    else:
        store = Store(folder, server_engine((link := read_link(folder)).url))
        store.expected = link.project
    try:
        version = _version(store)
        if not store.on_server:
            _claim(folder)
        if version != migrations.versions()[-1]:
            if not upgrade:
                raise Outdated
            backups.back_up(store, backups.BEFORE_UPGRADE)
            with doing("Upgrading the project"):
                migrate(store)
        if deliver:
            outbox.deliver(store)
    except BaseException:
        store.close()
        raise
    return store


def open_at_once(folder: Path, upgrade: bool = True) -> Store:
    """For the app. If another writer has the store, waiting edits are left to the `Saver`."""
    with ExitStack() as opened:
        store = opened.enter_context(open_project(folder, deliver=False, upgrade=upgrade))
        with suppress(StoreBusy):
            outbox.deliver(store, patience=0)
        opened.pop_all()
    return store


def bring_up_to_date(store: Store) -> None:
    """A copy that needs no backup first."""
    if _version(store) != migrations.versions()[-1]:
        migrate(store)


def _version(store: Store) -> str:
    with _garbled_schema(store.folder), store.read() as connection:
        if not store.on_server and not inspect(connection).has_table("alembic_version"):
            raise StoreError(
                f"The store in {store.folder} is empty or is not Ocubox's; "
                f'bring back its last backup with: ocubox restore "{store.folder}"'
            )
        version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if version not in migrations.versions():
        raise OcuboxError("The project was made by a newer version of Ocubox; upgrade Ocubox to open it.")
    return version


@contextmanager
def _garbled_schema(folder: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise sqlite_failure(folder, "SQLITE_CORRUPT", "its schema is garbled") from None


def migrate(store: Store) -> None:
    if store.on_server:
        with store.write() as connection:
            migrations.upgrade(connection)
        return
    # SQLite alters a table by rebuilding it, which would delete its children if foreign keys were on.
    # Neither pragma works inside a transaction. The pool has this one connection, so `write` gets it next.
    store.close()
    with store.write_at_once() as connection:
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


def refuse_if_open(folder: Path) -> None:
    """For work that puts another store in this one's place."""
    refuse_second_machine(folder)
    with closing(sqlite3.connect(folder / STORE_FILE, timeout=0.5)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK;")
        except backups.DAMAGE as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise OcuboxError(f"{folder} is open; close Ocubox everywhere, then try again.") from None


def _claim(folder: Path) -> None:
    if _last_machine(folder) != socket.gethostname():
        (folder / _MACHINE_FILE).write_text(socket.gethostname(), encoding="utf-8")


def _last_machine(folder: Path) -> str:
    file = folder / _MACHINE_FILE
    return file.read_text(encoding="utf-8").strip() if file.exists() else ""
