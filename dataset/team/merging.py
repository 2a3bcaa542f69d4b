"""Bringing a hand-out's revisions into its project. Only revisions travel, so order and repeats do not matter."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, exists, select

from dataset import backups, codec, entries, labels, outbox
from dataset.boxes import snap
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet
from dataset.project import is_project, open_project
from dataset.records import Image
from dataset.revisions import Revision
from dataset.schema import holds, images, revisions
from dataset.store import HANDOUT, STORE_FILE, Store, StoreError, batches
from dataset.team.conflicts import IN_CONFLICT
from dataset.team.link import read_link
from dataset.words import counted


class MergeReport(NamedTuple):
    revisions: int
    images: int
    gone: int
    """Images with work on them that the project no longer has."""
    conflicts: int
    """In the whole project."""

    def summary(self) -> list[str]:
        lines = [
            f"Merged {counted(self.revisions, 'edit')} on {counted(self.images, 'image')}."
            if self.revisions
            else "Nothing new."
        ]
        if self.gone:
            lines.append(
                f"Left out the work on {counted(self.gone, 'image')} that the project no longer has."
            )
        if self.conflicts:
            lines.append(
                f"People disagree on {counted(self.conflicts, 'image')}: see `ocubox conflicts`, or the Team page."
            )
        return lines


class _Work(NamedTuple):
    project: str
    revisions: list[Revision]
    images: dict[int, Image]
    is_handout: bool = False


def merge(store: Store, folders: Sequence[Path], progress: Progress = quiet) -> MergeReport:
    """All or nothing. A folder is a hand-out, another copy of the project, or a machine's folder for its server
    in which edits were left waiting. It is only read."""
    works = []
    for done, folder in enumerate(folders):
        progress("Reading hand-outs", done, len(folders))
        works.append(_read(folder.parent if folder.name == STORE_FILE else folder))
        if works[-1].project != store.setting("project"):
            raise OcuboxError(
                f"{folder} belongs to another project; merge it into the one that it came from."
            )
        if store.setting(HANDOUT) and not works[-1].is_handout:
            raise OcuboxError(
                f"{store.folder} is a hand-out, so its work would not come back; name the lead's project first."
            )
    backups.back_up_if_due(store)
    with store.write() as connection:
        last = connection.scalar(select(revisions.c.position).order_by(revisions.c.position.desc()).limit(1))
        gone = set()
        for work in works:
            homes = _homes(store, work)
            gone |= {revision.image_id for revision in work.revisions} - homes.keys()
            found = [r._replace(image_id=homes[r.image_id]) for r in work.revisions if r.image_id in homes]
            labels.append(store, found, progress)
        connection.execute(
            delete(holds).where(~exists().where(images.c.id == holds.c.image_id, images.c.waits))
        )
        new = connection.scalars(select(revisions.c.image_id).where(revisions.c.position > (last or 0))).all()
        return MergeReport(len(new), len(set(new)), len(gone), entries.count(store, IN_CONFLICT))


def _read(folder: Path) -> _Work:
    if not is_project(folder):
        raise OcuboxError(f"{folder} is not a hand-out; give the folder that has {STORE_FILE} in it.")
    try:
        if not (folder / STORE_FILE).is_file():
            return _Work(read_link(folder).project, outbox.waiting(folder), {})
        with (
            tempfile.TemporaryDirectory() as temporary
        ):  # opening would write, and the original may be in use
            for file in (folder / STORE_FILE, folder / f"{STORE_FILE}-wal"):
                if file.exists():
                    shutil.copyfile(file, Path(temporary, file.name))
            with open_project(Path(temporary)) as copy:
                labels.append(copy, outbox.waiting(folder))
                return _read_store(copy)
    except (StoreError, ValueError, LookupError, TypeError):
        raise OcuboxError(
            f"{folder} is damaged, so nothing was merged; have it sent again, whole, with Ocubox closed."
        ) from None


def _read_store(copy: Store) -> _Work:
    with copy.read() as connection:
        if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
            raise ValueError
        rows = connection.execute(select(revisions).order_by(revisions.c.position)).mappings()
        said = [codec.unpack_revision(row) for row in rows]
        known = {i: entry.image for i, entry in entries.fetch(copy, {r.image_id for r in said}).items()}
        seen = set()
        for revision in said:
            image = known[revision.image_id]
            fits = revision.image_hash != image.hash or all(
                m.box == snap(m.box, image.size) for m in revision.marks
            )
            if not fits or any((image.id, parent) not in seen for parent in revision.parents):
                raise ValueError
            seen.add((image.id, revision.id))
        return _Work(copy.setting("project"), said, known, bool(copy.setting(HANDOUT)))


def _homes(store: Store, work: _Work) -> dict[int, int]:
    """The project's id for each image. It is the same, unless its database was removed and added again."""
    hashes = {revision.image_id: revision.image_hash for revision in work.revisions}
    homes = {}
    for image_id, entry in entries.fetch(store, hashes).items():
        theirs = work.images.get(image_id)
        if theirs is None or theirs.hash == entry.image.hash or theirs[:3] == entry.image[:3]:
            homes[image_id] = image_id
    strays = [image for image in work.images.values() if image.id not in homes]
    twins = defaultdict(list)
    with store.read() as connection:
        for batch in batches({image.hash for image in strays}):
            for row in connection.execute(
                select(images.c.id, images.c.path, images.c.hash).where(images.c.hash.in_(batch))
            ):
                twins[row.path, row.hash].append(row.id)
    return homes | {image.id: min(ids) for image in strays if (ids := twins[image.path, image.hash])}
