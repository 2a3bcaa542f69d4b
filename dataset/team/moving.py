"""Moving a project to a PostgreSQL server and back, and joining one from another machine.

A folder that has both a SQLite store and a link is local. So a move that is stopped at any point leaves a whole
project, and can be made again.
"""

from pathlib import Path

from sqlalchemy import URL, inspect, select

from dataset import backups, schema
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.markers import LINK_FILE, STORE_FILE
from dataset.progress import Progress, quiet
from dataset.project import migrate, new_store, open_project, refuse_if_open, refuse_if_used
from dataset.store import HANDOUT, Store, server_engine
from dataset.team.copying import copy_store
from dataset.team.link import Link, write_link
from dataset.team.passwords import parse_address, remember_password, without_password

_WAIT_FOR_READERS = "30s"


def move_to_server(project: Path, address: str, progress: Progress = quiet) -> list[str]:
    """Into an empty PostgreSQL database. Returns what to tell the user."""
    url = parse_address(address)
    with open_project(project) as local, Store(local.folder, server_engine(url)) as server:
        if local.on_server:
            raise OcuboxError(f"{project} is on a server already; move it to 'local' first.")
        if local.setting(HANDOUT):
            raise OcuboxError(f"{project} is a hand-out; move the lead's project instead.")
        local.close()
        refuse_if_open(local.folder)
        with local.write(), server.write():
            _refuse_if_taken(server, local)
            migrate(server)
            copy_store(local, server, progress)
            link = Link(without_password(url), local.setting("project"), {})
        backup = backups.back_up(local, "before-move")
    refuse_if_open(local.folder)
    write_link(local.folder, link)
    told = _password_note(url)
    (local.folder / STORE_FILE).unlink()
    return [
        f"The project is now at {link.address}. Its last local state is kept as {backup}.",
        f'On each other machine, run: ocubox join FOLDER "{link.address}"',
        *told,
    ]


def move_to_local(project: Path, progress: Progress = quiet) -> list[str]:
    """The server's tables are dropped, so that nobody goes on working where the lead no longer looks."""
    with open_project(project) as server:
        if not server.on_server:
            raise OcuboxError(f"{project} is local already; to share it, give a server's address.")
        with server.write() as connection:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_WAIT_FOR_READERS}'")
            with new_store(server.folder) as local:
                copy_store(server, local, progress)
                # Before the folder turns local, or a refusal would leave a project in both places.
                schema.metadata.drop_all(connection)
                connection.exec_driver_sql("DROP TABLE alembic_version")
    (server.folder / LINK_FILE).unlink()
    with open_project(project) as local:
        backups.back_up(local, "after-move")
    return [f"The project is now in {server.folder / STORE_FILE}, and no longer on the server."]


def join(folder: Path, address: str) -> list[str]:
    """Make a folder on this machine for a project that is on a server."""
    url = parse_address(address)
    refuse_if_used(folder)
    with Store(folder, server_engine(url)) as server, server.read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            raise OcuboxError(
                f"There is no project at {without_password(url)}; ask your lead for the address."
            )
        write_link(folder, Link(without_password(url), server.setting("project"), {}))
    told = _password_note(url)
    with open_project(folder) as store:
        away = [database.name for database in list_databases(store) if not database.root.is_dir()]
    relinks = [f'For your copy of {name}, run: ocubox relink "{folder}" IMAGES' for name in away]
    return [f'Joined. Open it with: ocubox "{folder}"', *relinks, *told]


def _refuse_if_taken(server: Store, local: Store) -> None:
    """It may hold what an unfinished move of this project left, if nobody has worked there since."""
    with server.read() as there, local.read() as here:
        if not (tables := inspect(there).get_table_names()):
            return
        if "alembic_version" not in tables or "settings" not in tables:
            raise OcuboxError("That PostgreSQL database has tables in it; make an empty one for the project.")
        if server.setting("project") != local.setting("project"):
            raise OcuboxError("That PostgreSQL database holds another project; make an empty one for this.")
        facts = select(schema.revisions.c.id), select(schema.forgotten.c.digest)
        if any(set(there.scalars(query)) - set(here.scalars(query)) for query in facts):
            raise OcuboxError(
                "The server has this project already, with work that this copy lacks; "
                "join it in a new folder, and merge this copy into that."
            )


def _password_note(url: URL) -> list[str]:
    file = remember_password(url)
    return [f"The password is kept in {file}, for you alone, and not in the project."] if file else []
