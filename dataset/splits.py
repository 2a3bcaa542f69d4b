"""Splitting each database into train, test and validation."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import select, update

from dataset import backups
from dataset.batching import batches
from dataset.bulk import no_collection
from dataset.cancelling import doing, heeded
from dataset.connecting import connect, sharing
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.listing import pages
from dataset.records import Database, Split
from dataset.revisions import LABEL_STATES
from dataset.schema import images
from dataset.store import Store
from dataset.words import counted

DEFAULT_RATIOS = "40/40/20"


@dataclass
class SplitReport:
    sizes: dict[str, Counter[str]]
    """Images on each side, by database name."""
    assigned: int
    without_subject: Counter[str]
    conflicts: list[str] = field(default_factory=list)

    def summary(self) -> list[str]:
        sides = {
            name: ", ".join(f"{size[side]:,} {side}" for side in Split) for name, size in self.sizes.items()
        }
        return [
            *(f"{name}: {text}." for name, text in sides.items()),
            f"Gave a side to {counted(self.assigned, 'image')}."
            + ("" if self.assigned else " Those that have one keep it, unless the split is reset."),
        ]

    def warnings(self) -> list[str]:
        lines = [
            f"{name}: the subject of {counted(count, 'image')} is unknown, so they were split by image."
            for name, count in self.without_subject.items()
        ]
        if self.conflicts:
            lines += [
                *self.conflicts,
                "These were assigned before and stay as they are; a reset would move them.",
            ]
        return lines


class _Item(NamedTuple):
    id: int
    database_id: int
    path: str
    hash: str
    subject: str | None
    split: str | None
    state: str


def parse_ratios(text: str) -> dict[str, float]:
    if re.fullmatch(r"(\d*\.?\d+)([/:]\d*\.?\d+){2}", text):
        ratios = {side.value: float(part) for side, part in zip(Split, re.split("[/:]", text), strict=True)}
        if any(ratios.values()):
            return ratios
    raise OcuboxError(
        f"'{text}' is not a split; give train, test and validation shares, such as {DEFAULT_RATIOS}."
    )


@no_collection()
@doing("Splitting")
def split(
    store: Store,
    databases: Sequence[Database],
    ratios: str = DEFAULT_RATIOS,
    seed: int = 0,
    by_subject: bool = True,
    reset: bool = False,
) -> SplitReport:
    """Give a side to each image of these databases that has none, or with `reset` to all of them. Exact
    duplicates stay together, across all of the project's databases, and so do a subject's images."""
    shares = {side: share for side, share in parse_ratios(ratios).items() if share}
    chosen = {database.id for database in databases}
    if reset:
        backups.back_up(store, "before-split")
    with store.write() as connection:
        names = {database.id: database.name for database in list_databases(store)}
        if reset:
            connection.execute(update(images).where(images.c.database_id.in_(chosen)).values(split=None))
        query = select(*(images.c[name] for name in _Item._fields)).where(images.c.hash != "")
        items = [_Item._make(row) for rows in pages(store, query, images.c.id) for row in rows]
        groups = [
            group for group in _groups(items, by_subject) if any(i.database_id in chosen for i in group)
        ]
        sizes: dict[int, Counter[str]] = defaultdict(Counter)
        new = _assign(groups, chosen, shares, seed, sizes)
        for side, ids in new.items():
            for batch in batches(sorted(ids)):
                connection.execute(update(images).where(images.c.id.in_(batch)).values(split=side))
    unknown = (
        item
        for item in items
        if by_subject and item.database_id in chosen and not (item.subject or item.split)
    )
    return SplitReport(
        {database.name: sizes[database.id] for database in databases},
        sum(map(len, new.values())),
        Counter(names[item.database_id] for item in unknown),
        [_conflict(group, names) for group in groups if len(group) > 1 and len(_sides(group)) > 1],
    )


def _groups(items: list[_Item], by_subject: bool) -> list[list[_Item]]:
    links = [sharing(item.hash for item in heeded(items))]
    if by_subject:
        subjects = ((item.database_id, item.subject) if item.subject else None for item in heeded(items))
        links.append(sharing(subjects))
    return [[items[index] for index in group] for group in heeded(connect(len(items), links))]


def _assign(
    groups: list[list[_Item]],
    chosen: set[int],
    shares: Mapping[str, float],
    seed: int,
    sizes: dict[int, Counter[str]],
) -> dict[str, list[int]]:
    """The ids of the images to put on each side. `sizes` is filled with every database's sides."""
    new = defaultdict(list)

    def place(group: list[_Item], side: str) -> None:
        for item in group:
            if item.split is None and item.database_id in chosen:
                new[side].append(item.id)
            sizes[item.database_id][item.split or side] += 1

    free = []
    for group in groups:
        if any(item.split for item in group):
            place(group, _sides(group).most_common(1)[0][0])
        else:
            free.append(group)
    free.sort(key=lambda group: min(item.hash for item in group))  # so that the order of adding plays no part
    random.Random(seed).shuffle(free)
    # Labelled groups go first, so that they are in proportion among themselves while labelling goes on.
    free.sort(key=lambda group: not any(item.state in LABEL_STATES for item in group))
    for group in heeded(free):
        size, half = (
            sizes[min(item.database_id for item in group if item.database_id in chosen)],
            len(group) / 2,
        )
        place(
            group,
            min((size[side] > 0, (size[side] + half) / share, side) for side, share in shares.items())[2],
        )
    return new


def _sides(group: list[_Item]) -> Counter[str]:
    return Counter(sorted(item.split for item in group if item.split))


def _conflict(group: list[_Item], names: Mapping[int, str]) -> str:
    examples = {
        item.split: f"{names[item.database_id]}/{item.path}" for item in reversed(group) if item.split
    }
    what = "Copies of one image" if len({item.hash for item in group}) == 1 else "One subject's images"
    return (
        f"{what} are on different sides: {', '.join(f'{path} ({side})' for side, path in examples.items())}."
    )
