"""Looking for what is likely wrong in a project. Nothing is changed."""

from collections.abc import Iterator, Sequence

from sqlalchemy import func, select

from dataset.databases import list_databases
from dataset.file_checks import check_contents, check_presence
from dataset.findings import Finding, Kind, duplicates
from dataset.groups import group_by
from dataset.label_checks import check_labels
from dataset.listing import IMAGES
from dataset.progress import Progress, quiet
from dataset.records import Database, Image
from dataset.schema import images
from dataset.store import Store


def check(
    store: Store, databases: Sequence[Database], read_images: bool = True, progress: Progress = quiet
) -> list[Finding]:
    """Findings that involve these databases, the most serious kinds first. Duplicates are sought in all of the
    project's. Without `read_images` it only asks whether each file is there, and finds no near duplicates."""
    with store.read():
        known = {database.id: database for database in list_databases(store)}
        findings = [found for database in databases for found in check_labels(store, database, progress)]
        findings += _subjects_across_split(store)
        copies = _exact_copies(store)
    findings += (found for group in copies for found in duplicates(Kind.DUPLICATE, group, known))
    if read_images:
        findings += check_contents(store, known, {group[0].hash for group in copies}, progress)
    else:
        findings += check_presence(store, known, progress)
    chosen = {database.id for database in databases}
    order = {kind: index for index, kind in enumerate(Kind)}
    ours = (found for found in findings if any(image.database_id in chosen for image in found.images))
    return sorted(ours, key=lambda found: (order[found.kind], found.images[0].id))


def _exact_copies(store: Store) -> list[list[Image]]:
    repeated = (
        select(images.c.hash).where(images.c.hash != "").group_by(images.c.hash).having(func.count() > 1)
    )
    with store.read() as connection:
        rows = connection.execute(IMAGES.where(images.c.hash.in_(repeated)).order_by(images.c.id))
        return group_by(map(Image._make, rows), lambda image: image.hash)


def _subjects_across_split(store: Store) -> Iterator[Finding]:
    c = images.c
    placed = select(func.min(c.id)).where(c.subject != "", c.split != "")
    firsts = IMAGES.where(c.id.in_(placed.group_by(c.database_id, c.subject, c.split))).order_by(c.id)
    with store.read() as connection:
        examples = list(map(Image._make, connection.execute(firsts)))
    for own in group_by(examples, lambda image: (image.database_id, image.subject)):
        if len(own) > 1:
            sides = " and ".join(sorted(str(image.split) for image in own))
            yield Finding(Kind.SUBJECT_ACROSS_SPLIT, tuple(own), f"subject {own[0].subject} is in {sides}")
