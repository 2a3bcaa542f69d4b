"""Following a database that has moved, and removing one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import delete, distinct, func, select

from dataset import backups, schema
from dataset.add_report import AddReport
from dataset.adding import add_folder, sample_paths
from dataset.cancelling import doing
from dataset.databases import list_databases, update_database
from dataset.entries import Selection, count, page
from dataset.errors import OcuboxError
from dataset.inspection import inspect_files
from dataset.progress import Progress, quiet
from dataset.records import Database
from dataset.schema import images, revisions
from dataset.store import HANDOUT, Store
from dataset.words import counted

_PROBES = 40


def relink(
    store: Store, databases: Sequence[Database], folder: Path, progress: Progress = quiet
) -> AddReport:
    """Point the one of these databases whose images are in the folder at it, and pick up what changed."""
    root = folder.resolve()
    database = _owner(store, databases, root)
    for other in list_databases(store):
        if other.id != database.id and other.lies_at(root):
            raise OcuboxError(f"{root} is the database '{other.name}' already; remove that one first.")
    fixed = store.on_server or store.setting(HANDOUT)  # this machine may have only a part of the images
    if fixed and not (_in_place(store, database, root) or _has_paths(store, database, sample_paths(root))):
        example = page(store, Selection((database.id,)), None, 1)[0].image.path
        raise OcuboxError(
            f"The images of '{database.name}' have other paths within {root}; give the folder that holds {example}."
        )
    database = update_database(store, database, root=root)
    if fixed:
        return AddReport(database, None, total=count(store, Selection((database.id,))), relinked=True)
    return replace(add_folder(store, root, progress=progress), relinked=True)


def work_in(store: Store, database: Database) -> int:
    """How many of its images have a label, a draft or any other revision."""
    query = select(func.count(distinct(revisions.c.image_id))).join(images)
    with store.read() as connection:
        return connection.scalar(query.where(images.c.database_id == database.id)) or 0


@doing("Removing")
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
    """The one with most of its images in place, which tells a subset from its source. Failing that, the one that
    has the content of most of the folder's first files."""
    hashes = [facts.hash for facts in inspect_files(root, sample_paths(root)[:50]) if facts.hash]
    with store.read() as connection:
        votes = Counter(connection.scalars(select(images.c.database_id).where(images.c.hash.in_(hashes))))
    claims = [(_in_place(store, database, root), votes[database.id], database) for database in databases]
    if candidates := [claim for claim in claims if any(claim[:2])]:
        return max(candidates, key=lambda claim: (claim[:2], not claim[2].root.is_dir()))[2]
    names = " or ".join(f"'{database.name}'" for database in databases)
    raise OcuboxError(f"The images in {root} are not those of {names}; give the folder that they moved to.")


def _in_place(store: Store, database: Database, root: Path) -> float:
    """The share of a random sample of its images that the folder has under their own paths."""
    query = select(images.c.path, images.c.hash).where(
        images.c.database_id == database.id, images.c.hash != ""
    )
    with store.read() as connection:
        probes = dict(connection.execute(query.order_by(images.c.hash).limit(_PROBES)).all())
    return sum(facts.hash == probes[facts.path] for facts in inspect_files(root, list(probes))) / (
        len(probes) or 1
    )


def _has_paths(store: Store, database: Database, paths: list[str]) -> bool:
    query = select(images.c.id).where(images.c.database_id == database.id, images.c.path.in_(paths))
    with store.read() as connection:
        return connection.scalar(query.limit(1)) is not None
