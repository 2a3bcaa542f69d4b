"""Bringing a hand-out's revisions into its project. Only revisions travel, so order and repeats do not matter."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, distinct, exists, func, select

from dataset import backups, entries, labels, schema
from dataset.batching import batches
from dataset.errors import OcuboxError
from dataset.listing import fetch_images
from dataset.markers import STORE_FILE
from dataset.progress import Progress, quiet, tracked
from dataset.records import Image
from dataset.schema import holds, images, revisions
from dataset.store import HANDOUT, Store
from dataset.team.conflicts import IN_CONFLICT
from dataset.team.returned import Part, Work, open_work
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
            lines.append(f"Passed over {counted(self.gone, 'image')} that the project no longer has.")
        if self.conflicts:
            lines.append(
                f"People disagree on {counted(self.conflicts, 'image')}; "
                "see the Team page, or run: ocubox conflicts PROJECT"
            )
        return lines


def merge(store: Store, folders: Sequence[Path], progress: Progress = quiet) -> MergeReport:
    """All or nothing."""
    with ExitStack() as opened:
        works = []
        for folder in tracked(folders, progress, "Reading hand-outs", len(folders)):
            works.append(
                opened.enter_context(open_work(folder.parent if folder.name == STORE_FILE else folder))
            )
            if works[-1].project != store.setting("project"):
                raise OcuboxError(
                    f"{folder} belongs to another project; merge it into the one that it came from."
                )
            if store.setting(HANDOUT) and not works[-1].is_handout:
                raise OcuboxError(
                    f"{store.folder} is a hand-out, so its work would not come back; name the lead's project first."
                )
        backups.back_up_if_due(store)
        return _merge(store, works, progress)


def _merge(store: Store, works: Sequence[Work], progress: Progress) -> MergeReport:
    done, total = 0, sum(work.size for work in works)
    gone: set[int] = set()
    with store.write() as connection:
        last = connection.scalar(select(func.max(revisions.c.position))) or 0
        for part in (part for work in works for part in work.parts):
            progress("Saving labels", done, total)
            homes, found = _homes(store, part), []
            for revision in part.revisions:
                if (home := homes.get(revision.image_id)) is None:
                    gone.add(revision.image_id)
                else:
                    found.append(revision if home == revision.image_id else revision._replace(image_id=home))
            labels.append(store, found)
            done += len(part.revisions)
        connection.execute(
            delete(holds).where(~exists().where(images.c.id == holds.c.image_id, images.c.waits))
        )
        counts = select(func.count(), func.count(distinct(revisions.c.image_id)))
        edits, edited = connection.execute(counts.where(revisions.c.position > last)).one()
        return MergeReport(edits, edited, len(gone), entries.count(store, IN_CONFLICT))


def _homes(store: Store, part: Part) -> dict[int, int]:
    """The project's id for each image. It is the same, unless its database was removed and added again."""
    homes = {}
    for image_id, ours in fetch_images(store, {revision.image_id for revision in part.revisions}).items():
        theirs = part.images.get(image_id, ours)
        if theirs.hash == ours.hash or (theirs.database_id, theirs.path) == (ours.database_id, ours.path):
            homes[image_id] = image_id
    return homes | _twins(store, (image for image in part.images.values() if image.id not in homes))


def _twins(store: Store, strays: Iterable[Image]) -> dict[int, int]:
    """For each, the first of the project's images with the same path and content."""
    twins: dict[int, int] = {}
    c = images.c
    anywhere = c.database_id.in_(
        select(schema.databases.c.id)
    )  # true of all, but it opens the index of paths
    with store.read() as connection:
        for batch in batches(strays):
            query = select(c.path, c.hash, c.id).where(anywhere, c.path.in_([image.path for image in batch]))
            rows = sorted(connection.execute(query), reverse=True)
            ids = {(path, content): image_id for path, content, image_id in rows}
            twins |= {
                image.id: ids[image.path, image.hash] for image in batch if (image.path, image.hash) in ids
            }
    return twins
