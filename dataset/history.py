"""An image's history, in words, and going back to a point in it."""

from collections.abc import Sequence
from typing import NamedTuple

from dataset.boxes import Mark
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.listing import IMAGES
from dataset.records import Image
from dataset.revisions import LABEL_VERDICTS, Revision, Verdict, in_force
from dataset.schema import images
from dataset.store import Store
from dataset.words import spellings


class Step(NamedTuple):
    number: int
    """From 1."""
    revision: Revision
    what: str
    boxes: str


def find_image(store: Store, path: str, database: str | None = None) -> Image:
    names = {known.id: known.name for known in list_databases(store, [database] if database else [])}
    query = IMAGES.where(images.c.database_id.in_(names))
    with store.read() as connection:
        named = images.c.path.in_(spellings(path.replace("\\", "/")))
        found = [Image(*row) for row in connection.execute(query.where(named))]
    if not found:
        raise OcuboxError(f"There is no image '{path}'; give its path within its database's folder.")
    if len(found) > 1:
        choices = ", ".join(names[image.database_id] for image in found)
        raise OcuboxError(f"There is a '{path}' in each of {choices}; say which database is meant.")
    return found[0]


def describe(history: Sequence[Revision]) -> list[Step]:
    numbers = {revision.id: number for number, revision in enumerate(history, 1)}
    standing = {revision.id for revision in in_force(history)}
    steps = []
    for revision in history:
        what = revision.verdict.replace("_", " ")
        if revision.undoes:
            what += f" of {numbers.get(revision.undoes, 'a lost revision')}"
        elif revision.id not in standing:
            what += " (undone)"
        what += ", blind" * revision.blind + f", {revision.note}" * bool(revision.note)
        steps.append(Step(numbers[revision.id], revision, what, describe_marks(revision.marks)))
    return steps


def describe_marks(marks: Sequence[Mark]) -> str:
    return "; ".join(f"{mark.region} {','.join(map(str, mark.box))} {mark.origin}" for mark in marks)


def can_restore(revision: Revision) -> bool:
    return revision.verdict in LABEL_VERDICTS or bool(revision.marks)


def restoring(image: Image, history: Sequence[Revision], number: int, author: str) -> Revision:
    """A new revision that makes the label what the numbered one said. Its boxes keep their origins. If it was for
    another file, it waits to be confirmed."""
    if not 1 <= number <= len(history) or not can_restore(history[number - 1]):
        raise OcuboxError(
            f"Revision {number} of {image.path} holds no label; choose one with boxes or a verdict."
        )
    old = history[number - 1]
    verdict, regions = (
        (old.verdict, old.regions) if old.verdict in LABEL_VERDICTS else (Verdict.CONFIRMED, ())
    )
    restored = image.revise(history, author, verdict, old.marks, regions, note="restored")
    return restored._replace(image_hash=old.image_hash)
