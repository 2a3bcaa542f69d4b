"""Frozen sets of labels and split."""

import heapq
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Row, delete, func, insert, literal, select

from dataset.boxes import REGIONS, Region, boxes_of
from dataset.cancelling import doing
from dataset.contents import NOT_LABELS, Contents, current_contents, left_out
from dataset.databases import choose_databases, list_databases
from dataset.entries import LABEL_COLUMNS, Selection, count, label_entry
from dataset.errors import OcuboxError
from dataset.listing import pages
from dataset.records import Database, Entry
from dataset.revisions import LABEL_STATES, State
from dataset.schema import images, released, releases
from dataset.store import Store
from dataset.words import counted

_LABELLED = Selection(states=LABEL_STATES)


class Release(NamedTuple):
    name: str
    time: float
    images: int


class Difference(NamedTuple):
    image_id: int
    database: str
    path: str
    change: str


@doing("Freezing")
def create_release(store: Store, name: str) -> Release:
    name = name.strip()
    with store.write() as connection:
        if not name:
            raise OcuboxError("A release needs a name; give it one, such as v1.")
        if any(release.name == name for release in list_releases(store)):
            raise OcuboxError(f"There is a release called '{name}' already; choose another name.")
        frozen = [
            {
                "id": database.id,
                "name": database.name,
                "root": str(database.root),
                "regions": database.regions,
            }
            for database in list_databases(store)
        ]
        made = insert(releases).values(name=name, time=time.time(), databases=frozen).returning(releases.c.id)
        rows = select(literal(connection.scalar(made)), *(images.c[column] for column in LABEL_COLUMNS))
        connection.execute(
            insert(released).from_select(["release_id", *LABEL_COLUMNS], rows.where(_LABELLED.condition()))
        )
        release = list_releases(store)[-1]
        if not release.images:
            raise OcuboxError("There are no labels to release; confirm or import some first.")
        return release


def freeze(store: Store, name: str) -> list[str]:
    """Create a release, and say which work it lacks."""
    with store.write():
        release = create_release(store, name)
        unsettled = (State.CONFLICT, State.CHANGED)
        counts = {NOT_LABELS[state]: count(store, Selection(states=(state,))) for state in unsettled}
        lacking = left_out(counts, count(store, Selection(drafted=True)))
    return [f"Froze {counted(release.images, 'labelled image')} as {release.name}.", *lacking]


def list_releases(store: Store) -> list[Release]:
    size = select(func.count()).where(released.c.release_id == releases.c.id).scalar_subquery()
    with store.read() as connection:
        rows = connection.execute(select(releases.c.name, releases.c.time, size).order_by(releases.c.id))
        return [Release(*row) for row in rows]


def delete_release(store: Store, name: str) -> None:
    with store.write() as connection:
        connection.execute(delete(releases).where(releases.c.id == _find(store, name).id))


def frozen_contents(store: Store, name: str, databases: Sequence[str] = ()) -> Contents:
    """A release's databases, named or all, and their labelled images."""
    release = _find(store, name)
    today = list_databases(store)
    frozen = [
        Database(
            then["id"],
            then["name"],
            _root(then, today),
            tuple(map(Region, then["regions"])),
        )
        for then in release.databases
    ]
    names = {then.id: then.name for then in frozen}
    renamed = {now.name: names[now.id] for now in today if now.id in names and now.name not in names.values()}
    chosen = choose_databases(frozen, (renamed.get(name, name) for name in databases))
    ours = (released.c.release_id == release.id) & released.c.database_id.in_([db.id for db in chosen])
    query = select(*(released.c[column] for column in LABEL_COLUMNS)).where(ours)

    def entries() -> Iterator[Entry]:
        return map(label_entry, chain.from_iterable(pages(store, query, released.c.id)))

    return Contents(store, chosen, released, ours, entries)


def _root(then: Mapping[str, Any], today: Sequence[Database]) -> Path:
    """Of a frozen database. If it was removed and its folder is gone, it may have been added again from elsewhere."""
    root = Path(then["root"])
    same = [database for database in today if database.id == then["id"]]
    namesakes = [database for database in today if database.name == then["name"] and not root.is_dir()]
    return next((database.root for database in same + namesakes), root)


def release_contents(
    store: Store, name: str | None, databases: Sequence[str] = ()
) -> tuple[list[Database], list[Entry]]:
    """The databases, named or all, and their labelled images, as they were. With no name, as they are now."""
    with store.read():
        contents = _labelled(store, name, databases)
        return contents.databases, list(contents.entries())


def _labelled(store: Store, name: str | None, databases: Sequence[str] = ()) -> Contents:
    if name is None:
        return current_contents(store, databases, LABEL_STATES)
    return frozen_contents(store, name, databases)


def moved_since(store: Store, name: str) -> dict[int, str]:
    """Today's path for each of a release's images whose file has moved within its database."""
    with store.read() as connection:
        query = select(images.c.id, images.c.path).join(released, released.c.id == images.c.id)
        moved = query.where(released.c.release_id == _find(store, name).id, released.c.path != images.c.path)
        return {row.id: row.path for row in connection.execute(moved)}


@doing("Comparing")
def compare_releases(store: Store, first: str, second: str | None = None) -> list[Difference]:
    """What changed from one release to another, or to the labels as they are now."""
    differences = []
    with store.read():
        old, new = _labelled(store, first), _labelled(store, second)
        names = {database.id: database.name for database in old.databases + new.databases}
        sides = (
            ((entry.image.id, 0, entry) for entry in old.entries()),
            ((entry.image.id, 1, entry) for entry in new.entries()),
        )
        for image_id, found in groupby(heapq.merge(*sides), itemgetter(0)):
            versions = {side: entry for _, side, entry in found}
            image = versions[max(versions)].image
            for change in _changes(versions.get(0), versions.get(1)):
                differences.append(Difference(image_id, names[image.database_id], image.path, change))
    return differences


def _changes(old: Entry | None, new: Entry | None) -> list[str]:
    if old is None or new is None:
        return ["added" if new else "removed"]
    if old[:4] == new[:4]:  # the image and its label
        return []
    facts = {region.value: (_describe(old, region), _describe(new, region)) for region in REGIONS}
    facts |= {key: (getattr(old.image, key), getattr(new.image, key)) for key in ("split", "subject", "path")}
    changes = [
        f"{what}: {was or 'none'} -> {now or 'none'}" for what, (was, now) in facts.items() if was != now
    ]
    return changes + ["file replaced"] * (old.image.hash != new.image.hash)


def _describe(entry: Entry, region: Region) -> str:
    if region not in entry.regions:
        return "not done"
    return " ".join(",".join(map(str, box)) for box in sorted(boxes_of(entry.marks, region))) or "absent"


def _find(store: Store, name: str) -> Row:
    with store.read() as connection:
        if row := connection.execute(select(releases).where(releases.c.name == name)).first():
            return row
    known = ", ".join(release.name for release in list_releases(store)) or "none yet"
    raise OcuboxError(f"There is no release called '{name}'; the project has: {known}.")
