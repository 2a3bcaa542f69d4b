"""Choosing the images that one volunteer is handed."""

import random
from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from sqlalchemy import select

from dataset import labels
from dataset.entries import HELD
from dataset.records import Database
from dataset.revisions import has_labelled
from dataset.schema import holds, images
from dataset.store import Store
from dataset.words import counted

_Key = tuple[int, str] | int
"""A database's id and a subject, or the id of an image that has no subject."""


class Share(NamedTuple):
    to_label: list[int]
    opinions: list[int]
    subjects: int
    without_subject: int

    def summary(self) -> str:
        whose = f" of {counted(self.subjects, 'subject')}" if self.subjects else ""
        if whose and self.without_subject:
            whose += " and of unknown ones"
        blind = f", and {len(self.opinions):,} for a second opinion" if self.opinions else ""
        return f"{counted(len(self.to_label), 'image')}{whose} to label{blind}"


def choose_share(
    store: Store, volunteer: str, databases: Sequence[Database], count: int | None, preferred: Set[int]
) -> Share:
    """Whole subjects that nobody else has, until there are `count` images to label, and every image that waits
    for this volunteer's opinion. What they hold already comes first, and then the `preferred` images."""
    c = images.c
    held_by = select(holds.c.holder).where(holds.c.image_id == c.id, HELD).scalar_subquery()
    query = select(c.id, c.database_id, c.subject, c.wants_opinion, held_by).where(
        c.waits, c.problem.is_(None), c.database_id.in_([database.id for database in databases])
    )
    groups: dict[_Key, list[int]] = defaultdict(list)
    own: set[_Key] = set()
    taken: set[_Key] = set()
    opinions = []
    with store.read() as connection:
        for image_id, database_id, subject, wants_opinion, holder in connection.execute(query.order_by(c.id)):
            if not wants_opinion:
                key = (database_id, subject) if subject else image_id
                groups[key].append(image_id)
                if holder is not None:
                    (own if holder == volunteer else taken).add(key)
            elif holder in (None, volunteer):
                opinions.append(image_id)
        histories = labels.histories(store, opinions)
    opinions = [image_id for image_id in opinions if not has_labelled(volunteer, histories[image_id])]
    free = [key for key in groups if key not in taken]
    random.Random(0).shuffle(free)  # so that no volunteer's habits go with one part of a database
    free.sort(key=lambda key: (key not in own, preferred.isdisjoint(groups[key])))
    to_label: list[int] = []
    subjects = without_subject = 0
    for key in free:
        if count is not None and len(to_label) >= count:
            break
        to_label += groups[key]
        subjects += isinstance(key, tuple)
        without_subject += isinstance(key, int)
    return Share(to_label, opinions, subjects, without_subject)
