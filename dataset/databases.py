"""The databases of a project."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import insert, select, update

from dataset import codec, labels
from dataset.boxes import Region
from dataset.errors import OcuboxError
from dataset.models import carried
from dataset.records import Database
from dataset.schema import databases
from dataset.store import Store
from dataset.team.link import read_link, write_link
from dataset.words import NOT_IN_NAMES

_DATABASES = select(*(databases.c[name] for name in Database._fields)).order_by(databases.c.id)


def list_databases(store: Store, names: Iterable[str] = ()) -> list[Database]:
    """Those named, or all, in the order in which they were added."""
    with store.read() as connection:
        rows = connection.execute(_DATABASES).all()
    own_roots = read_link(store.folder).roots if store.on_server else {}
    found = [
        Database(**row._asdict())._replace(
            root=store.folder / own_roots.get(str(row.id), row.root),
            regions=codec.unpack_regions(row.regions),
        )
        for row in rows
    ]
    return choose_databases(found, names)


def choose_databases(found: Sequence[Database], names: Iterable[str]) -> list[Database]:
    wanted = set(names)
    if unknown := wanted - {database.name for database in found}:
        known = ", ".join(database.name for database in found) or "none yet"
        raise OcuboxError(f"There is no database called '{min(unknown)}'; the project has: {known}.")
    return [database for database in found if not wanted or database.name in wanted]


def get_database(store: Store, name: str) -> Database:
    return list_databases(store, [name])[0]


def create_database(store: Store, name: str, root: Path, regions: Sequence[Region]) -> Database:
    with store.write() as connection:
        values = _columns(store, None, {"name": name, "root": root, "regions": regions})
        connection.execute(insert(databases).values(style="coarse", learning={}, **values))
        return get_database(store, name)


def update_database(store: Store, database: Database, **changes: Any) -> Database:
    """Change some of a database's fields, and return it as it is then."""
    with store.write() as connection:
        values = _columns(store, database.id, changes)
        if store.on_server and "root" in values:
            link = read_link(store.folder)
            write_link(store.folder, link._replace(roots=link.roots | {str(database.id): values.pop("root")}))
        if values:
            connection.execute(update(databases).where(databases.c.id == database.id).values(values))
        updated = next(found for found in list_databases(store) if found.id == database.id)
        if "regions" in changes and updated.regions != database.regions:
            labels.refresh_database(store, database.id)
        return updated


def usable_name(text: str) -> str:
    """A database's name becomes a folder in exports."""
    return NOT_IN_NAMES.sub("-", text)[:80].strip(" .")


def portable_path(store: Store, path: Path) -> str:
    """Relative if it is inside the project, so that the two can move together."""
    path = path.resolve()
    return (path.relative_to(store.folder) if path.is_relative_to(store.folder) else path).as_posix()


def _columns(store: Store, database_id: int | None, fields: dict[str, Any]) -> dict[str, Any]:
    values = dict(fields)
    if "name" in fields:
        name = fields["name"]
        if not name or name != usable_name(name):
            raise OcuboxError(
                f"'{name}' cannot name a database; use up to 80 characters that can name a folder, "
                'without < > : " / \\ | ? or *.'
            )
        if any(
            db.name.casefold() == name.casefold() and db.id != database_id for db in list_databases(store)
        ):
            raise OcuboxError(f"There is a database called '{name}' already; choose another name.")
    if "root" in fields:
        values["root"] = portable_path(store, fields["root"])
    if "model" in fields:
        values |= carried(store.folder / fields["model"] if fields["model"] and store.on_server else None)
    if "regions" in fields:
        values["regions"] = codec.pack_regions(tuple(fields["regions"]))
    return values
