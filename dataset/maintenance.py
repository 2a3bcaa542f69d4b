"""Following a database that has moved, and removing one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import delete, distinct, func, select

from dataset import backups, schema
from dataset.adding import AddReport, add_folder, sample_paths
from dataset.databases import list_databases, update_database
from dataset.entries import Selection, count
from dataset.errors import OcuboxError
from dataset.inspection import inspect_files
from dataset.progress import Progress, quiet
from dataset.records import Database
from dataset.schema import images, revisions
from dataset.store import HANDOUT, Store
from dataset.words import counted


def relink(
    store: Store, databases: Sequence[Database], folder: Path, progress: Progress = quiet
) -> AddReport:
    """Point the one of these databases whose images are in the folder at it, and pick up what changed."""
    root = folder.resolve()
    database = _owner(store, databases, root)
    for other in list_databases(store):
        if other.id != database.id and other.root.resolve() == root:
            raise OcuboxError(f"{root} is the database '{other.name}' already; remove that one first.")
    database = update_database(store, database, root=root)
    if store.on_server or store.setting(HANDOUT):  # this machine may have only a part of the images
        return AddReport(database, None, total=count(store, Selection((database.id,))))
    return add_folder(store, root, progress=progress)


def work_in(store: Store, database: Database) -> int:
    """How many of its images have a label, a draft or any other revision."""
    query = select(func.count(distinct(revisions.c.image_id))).join(images)
    with store.read() as connection:
        return connection.scalar(query.where(images.c.database_id == database.id)) or 0


def remove_database(store: Store, database: Database, with_labels: bool = False) -> None:
    """Take a database out of the project. Its image files stay, and so does what releases hold of it."""
    if with_labels:
        backups.back_up(store, "before-remove")
    with store.write() as connection:
        if not with_labels and (worked := work_in(store, database)):
            raise OcuboxError(
                f"'{database.name}' has work on {counted(worked, 'image')}, which would be lost; "
                "export it first, then remove it with --with-labels."
            )
        connection.execute(delete(schema.databases).where(schema.databases.c.id == database.id))


def _owner(store: Store, databases: Sequence[Database], root: Path) -> Database:
    """Judged by the content of the folder's first files, and of those where each database's first should be."""
    paths = set(sample_paths(root)[:50])
    with store.read() as connection:
        for database in databases:
            paths.update(
                connection.scalars(select(images.c.path).where(images.c.database_id == database.id).limit(20))
            )
        hashes = [facts.hash for facts in inspect_files(root, list(paths)) if facts.hash]
        votes = Counter(connection.scalars(select(images.c.database_id).where(images.c.hash.in_(hashes))))
    if candidates := [database for database in databases if votes[database.id]]:
        return max(candidates, key=lambda database: (votes[database.id], not database.root.is_dir()))
    names = " or ".join(f"'{database.name}'" for database in databases)
    raise OcuboxError(f"The images in {root} are not those of {names}; give the folder that they moved to.")
