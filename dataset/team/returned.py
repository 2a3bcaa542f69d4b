"""Reading the work in a folder that a volunteer has sent back. The folder is never written."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import func, select

from dataset import codec, labels, outbox
from dataset.batching import batches
from dataset.boxes import snap
from dataset.errors import OcuboxError
from dataset.listing import fetch_images, pages
from dataset.markers import STORE_FILE
from dataset.project import is_project, open_project
from dataset.records import Image
from dataset.revisions import Revision
from dataset.schema import revisions
from dataset.store import HANDOUT, Store, StoreError
from dataset.team.link import read_link


class Part(NamedTuple):
    revisions: list[Revision]
    images: dict[int, Image]
    """Theirs, if the folder has a store."""


class Work(NamedTuple):
    project: str
    is_handout: bool
    size: int
    """How many revisions it has."""
    parts: Iterable[Part]
    """Parents first. Damage may come to light in any of them."""


@contextmanager
def open_work(folder: Path) -> Iterator[Work]:
    """Of a hand-out, another copy of the project, or a machine's folder for its server in which edits wait."""
    if not is_project(folder):
        raise OcuboxError(f"{folder} is not a hand-out; give the folder that has {STORE_FILE} in it.")
    with ExitStack() as opened:
        with _refusing_damage(folder):
            waiting = outbox.waiting(folder)  # first, since an open app moves them on to its store
            if (folder / STORE_FILE).is_file():
                copy = opened.enter_context(_copy_of(folder))
                labels.append(copy, waiting)
                work = Work(
                    copy.setting("project"), bool(copy.setting(HANDOUT)), _size(copy), _parts(copy, folder)
                )
            else:
                work = Work(read_link(folder).project, False, len(waiting), [Part(waiting, {})])
        yield work


@contextmanager
def _refusing_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (StoreError, ValueError, LookupError, TypeError):
        raise OcuboxError(
            f"{folder} is damaged, so nothing was merged; have it sent again, whole, with Ocubox closed."
        ) from None


@contextmanager
def _copy_of(folder: Path) -> Iterator[Store]:
    """Opening a store writes to it, and the original may be in use."""
    with tempfile.TemporaryDirectory() as temporary:
        for file in (folder / STORE_FILE, folder / f"{STORE_FILE}-wal"):
            if file.exists():
                shutil.copyfile(file, Path(temporary, file.name))
        with open_project(Path(temporary)) as copy:
            with copy.read() as connection:
                if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                    raise ValueError
            yield copy


def _size(copy: Store) -> int:
    with copy.read() as connection:
        return connection.scalar(select(func.count()).select_from(revisions)) or 0


def _parts(copy: Store, folder: Path) -> Iterator[Part]:
    columns = revisions.c.keys()
    with _refusing_damage(folder):
        for rows in pages(copy, select(revisions), revisions.c.position):
            said = {row[0]: codec.unpack_revision(dict(zip(columns, row, strict=True))) for row in rows}
            part = Part(list(said.values()), fetch_images(copy, {one.image_id for one in said.values()}))
            if not (_boxes_fit(part.revisions, part.images) and _parents_come_first(copy, said)):
                raise ValueError
            yield part


def _boxes_fit(said: Sequence[Revision], images: Mapping[int, Image]) -> bool:
    for revision in said:
        image = images[revision.image_id]
        if revision.image_hash == image.hash:
            size = image.size
            for mark in revision.marks:
                if mark.box != snap(mark.box, size):
                    return False
    return True


def _parents_come_first(copy: Store, by_position: Mapping[int, Revision]) -> bool:
    c = revisions.c
    found: dict[tuple[int, str], int] = {}
    with copy.read() as connection:
        for ids in batches({parent for revision in by_position.values() for parent in revision.parents}):
            rows = connection.execute(select(c.image_id, c.id, c.position).where(c.id.in_(ids)))
            found |= {(image_id, parent): position for image_id, parent, position in rows}
    return all(
        found.get((revision.image_id, parent), position) < position
        for position, revision in by_position.items()
        for parent in revision.parents
    )
