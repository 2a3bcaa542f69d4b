"""Writing one volunteer's share of a project as a project of its own."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import delete, exists, func, insert, select

from dataset import schema
from dataset.batching import batches
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.files import sync_folder
from dataset.markers import STORE_FILE
from dataset.progress import Progress, quiet, tracked
from dataset.project import new_store, refuse_if_used
from dataset.records import Database
from dataset.schema import holds, images
from dataset.store import HANDOUT, Store, execute_many
from dataset.team.copying import copy_rows, settle_database
from dataset.team.image_copies import ImageCopies, root_of_copies
from dataset.team.instructions import read_instructions
from dataset.team.shares import Share, choose_share


def hand_out(
    store: Store,
    folder: Path,
    volunteer: str,
    databases: Sequence[Database],
    count: int | None = None,
    with_images: bool = False,
    progress: Progress = quiet,
) -> Share:
    """The folder appears whole or not at all, and its images leave everyone else's queue. Others can write while
    image files are copied, so the share is chosen again afterwards, until all of its files are there."""
    volunteer = volunteer.strip()
    if not volunteer:
        raise OcuboxError("A hand-out is for one volunteer; give their name.")
    if store.setting(HANDOUT):
        raise OcuboxError(f"{store.folder} is a hand-out itself; hand out from the lead's project.")
    refuse_if_used(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".handout-", dir=folder.parent) as hidden:
        draft = Path(hidden, folder.name)
        copies = ImageCopies(draft)
        while True:
            with store.write():
                share = choose_share(store, volunteer, databases, count, copies.image_ids)
                if not (given := sorted(share.to_label + share.opinions)):
                    raise OcuboxError(
                        f"Nothing is left to give {volunteer}: the images are labelled, or others have them; "
                        "add images, or recall a hand-out."
                    )
                inside = sorted({*given, *read_instructions(store).examples})
                if not (with_images and copies.want(store, inside)):
                    _write(store, draft, volunteer, inside, with_images, progress)
                    _hold(store, volunteer, given)
                    _publish(draft, folder)
                    return share
            copies.fill(progress)


def handed_out(store: Store) -> Counter[str]:
    """How many images each volunteer has that have not come back done."""
    query = select(holds.c.holder, func.count()).join(images).where(holds.c.until.is_(None), images.c.waits)
    with store.read() as connection:
        return Counter(dict(connection.execute(query.group_by(holds.c.holder)).all()))


def recall(store: Store, volunteer: str) -> int:
    """Put a volunteer's unfinished images back in the queue. Their hand-out can still be merged."""
    with store.write() as connection:
        out = handed_out(store)
        if volunteer not in out:
            raise OcuboxError(f"'{volunteer}' has no images; those who have: {', '.join(out) or 'nobody'}.")
        connection.execute(delete(holds).where(holds.c.holder == volunteer, holds.c.until.is_(None)))
    return out[volunteer]


def _write(
    store: Store, folder: Path, volunteer: str, image_ids: list[int], with_images: bool, progress: Progress
) -> None:
    known = {database.id: database for database in list_databases(store)}
    with new_store(folder) as handout, handout.write() as connection:
        copy_rows(store, handout, schema.settings)
        handout.set_setting(HANDOUT, volunteer)
        copy_rows(store, handout, schema.databases)
        parts = list(batches(image_ids))
        for ids in tracked(parts, progress, "Copying records", len(parts)):
            copy_rows(store, handout, images, images.c.id.in_(ids))
            copy_rows(store, handout, schema.revisions, schema.revisions.c.image_id.in_(ids))
        unused = ~exists().where(images.c.database_id == schema.databases.c.id)
        connection.execute(delete(schema.databases).where(unused))
        for database in (known[used.id] for used in list_databases(handout)):
            settle_database(store, handout, database, root_of_copies(database) if with_images else None)


def _hold(store: Store, volunteer: str, image_ids: list[int]) -> None:
    with store.write() as connection:
        for ids in batches(image_ids):
            connection.execute(delete(holds).where(holds.c.image_id.in_(ids)))
            execute_many(connection, insert(holds), [{"image_id": i, "holder": volunteer} for i in ids])


def _publish(draft: Path, folder: Path) -> None:
    """The store comes last, since it makes the folder a project."""
    folder.mkdir(exist_ok=True)
    for part in sorted(draft.iterdir(), key=lambda part: part.name == STORE_FILE):
        shutil.move(part, folder)
        sync_folder(folder)
    sync_folder(folder.parent)
