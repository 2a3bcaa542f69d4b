"""Writing one volunteer's share of a project as a project of its own."""

import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, exists, func, insert, select

from dataset import schema
from dataset.databases import list_databases
from dataset.entries import HELD
from dataset.errors import OcuboxError
from dataset.groups import group_by
from dataset.progress import Progress, quiet, tracked
from dataset.project import new_store, refuse_if_used
from dataset.records import Database
from dataset.schema import holds, images
from dataset.store import HANDOUT, STORE_FILE, Store, batches
from dataset.team.copying import copy_rows, settle_database
from dataset.team.instructions import read_instructions
from dataset.words import counted


class Share(NamedTuple):
    to_label: list[int]
    opinions: list[int]
    subjects: int

    def summary(self) -> str:
        whose = f" of {counted(self.subjects, 'subject')}" if self.subjects else ""
        blind = f", and {len(self.opinions):,} for a second opinion" if self.opinions else ""
        return f"{counted(len(self.to_label), 'image')}{whose} to label{blind}"


def hand_out(
    store: Store,
    folder: Path,
    volunteer: str,
    databases: Sequence[Database],
    count: int | None = None,
    with_images: bool = False,
    progress: Progress = quiet,
) -> Share:
    """Whole subjects that nobody else has, until there are `count` images to label, and every image that waits
    for this volunteer's opinion. What they hold from an earlier hand-out comes first. The folder appears whole
    or not at all, and its images leave everyone else's queue."""
    volunteer = volunteer.strip()
    if not volunteer:
        raise OcuboxError("A hand-out is for one volunteer; give their name.")
    if store.setting(HANDOUT):
        raise OcuboxError(f"{store.folder} is a hand-out itself; hand out from the lead's project.")
    refuse_if_used(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        store.write() as connection,
        tempfile.TemporaryDirectory(prefix=".handout-", dir=folder.parent) as hidden,
    ):
        share = _choose(store, volunteer, databases, count)
        given = sorted(share.to_label + share.opinions)
        if not given:
            raise OcuboxError(
                f"Nothing is left to give {volunteer}: the images are labelled, or others have them; "
                "add images, or recall a hand-out."
            )
        draft = Path(hidden, folder.name)
        _write(
            store,
            draft,
            volunteer,
            sorted({*given, *read_instructions(store).examples}),
            with_images,
            progress,
        )
        for ids in batches(given):
            connection.execute(delete(holds).where(holds.c.image_id.in_(ids)))
            connection.execute(insert(holds), [{"image_id": i, "holder": volunteer} for i in ids])
        folder.mkdir(exist_ok=True)
        for part in sorted(draft.iterdir(), key=lambda part: part.name == STORE_FILE):  # the store comes last
            shutil.move(part, folder)
    return share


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


def _choose(store: Store, volunteer: str, databases: Sequence[Database], count: int | None) -> Share:
    holder = select(holds.c.holder).where(holds.c.image_id == images.c.id, HELD).scalar_subquery()
    c = images.c
    query = select(c.id, c.database_id, c.subject, c.author, c.wants_opinion, holder.label("holder")).where(
        c.waits, c.problem.is_(None), c.database_id.in_([database.id for database in databases])
    )
    with store.read() as connection:
        rows = connection.execute(query.order_by(c.id)).all()
    free = (None, volunteer)
    opinions = [
        row.id for row in rows if row.wants_opinion and row.holder in free and row.author != volunteer
    ]
    waiting = (row for row in rows if not row.wants_opinion)
    groups = group_by(waiting, lambda row: (row.database_id, row.subject) if row.subject else row.id)
    groups = [group for group in groups if all(row.holder in free for row in group)]
    random.Random(0).shuffle(groups)  # so that no volunteer's habits go with one part of a database
    groups.sort(key=lambda group: all(row.holder is None for row in group))
    to_label: list[int] = []
    subjects = 0
    for group in groups:
        if count is not None and len(to_label) >= count:
            break
        to_label += [row.id for row in group]
        subjects += bool(group[0].subject)
    return Share(to_label, opinions, subjects)


def _write(
    store: Store, folder: Path, volunteer: str, image_ids: list[int], with_images: bool, progress: Progress
) -> None:
    known = {database.id: database for database in list_databases(store)}
    with new_store(folder) as handout, handout.write() as connection:
        copy_rows(store, handout, schema.settings)
        handout.set_setting(HANDOUT, volunteer)
        copy_rows(store, handout, schema.databases)
        for done, ids in enumerate(parts := list(batches(image_ids))):
            progress("Copying records", done, len(parts))
            copy_rows(store, handout, images, images.c.id.in_(ids))
            copy_rows(store, handout, schema.revisions, schema.revisions.c.image_id.in_(ids))
        unused = ~exists().where(images.c.database_id == schema.databases.c.id)
        connection.execute(delete(schema.databases).where(unused))
        files = connection.execute(select(images.c.database_id, images.c.path)).all()
        for database in (known[database_id] for database_id in {row.database_id for row in files}):
            settle_database(store, handout, database, f"images/{database.name}" if with_images else None)
    for database_id, path in (
        tracked(files, progress, "Copying images", len(files), 50) if with_images else ()
    ):
        source, copy = known[database_id].root / path, folder / "images" / known[database_id].name / path
        if not source.is_file():
            raise OcuboxError(f"{source} is missing; plug in its drive, or add its folder again.")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
