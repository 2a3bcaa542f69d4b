"""Finding images, with their labels and proposals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    and_,
    bindparam,
    case,
    exists,
    false,
    func,
    or_,
    select,
    true,
)

from dataset import codec, search
from dataset.labels import UPDATE_IMAGE
from dataset.listing import AMONG_IDS, pages, rows_by_id
from dataset.records import Entry, Image, Proposal
from dataset.revisions import State
from dataset.schema import databases, holds, images, kinds
from dataset.store import Store, execute_many

LABEL_COLUMNS = (*Image._fields, "state", "marks", "regions")
_COLUMNS = (
    *LABEL_COLUMNS,
    "author",
    "drafted",
    "flagged",
    "proposal",
    "confidence",
    "model",
    "wants_opinion",
)
_ENTRIES = select(*(images.c[name] for name in _COLUMNS))
_BY_ID = _ENTRIES.where(AMONG_IDS)
_NEXT_AUTHOR = select(func.min(images.c.author)).where(images.c.author > bindparam("last"))
_STATES = {state.value: state for state in State}
_IDS = 0, 2**31 - 1
HELD = or_(holds.c.until.is_(None), holds.c.until > func.now())
"""True of a hold that has not run out."""


@dataclass(frozen=True)
class Selection:
    """Which images. Every field that is set narrows it."""

    databases: tuple[int, ...] = ()
    states: tuple[State, ...] = ()
    to_do: bool = False
    """Not fully labelled, or with edits that nobody has confirmed."""
    volunteer: str | None = None
    """Leaves out what others hold. With `to_do` it takes in the images that ask this person's opinion."""
    drafted: bool | None = None
    flagged: bool | None = None
    asking: bool | None = None
    """For a second opinion."""
    readable: bool | None = None
    splits: tuple[str, ...] = ()
    search: str = ""
    """Part of the path, in any case."""
    author: str | None = None
    origins: tuple[str, ...] = ()
    """Of the label's box that took the most work."""
    proposed: bool | None = None
    not_proposed_by: str | None = None
    """It has no proposal, or one from a model other than this."""

    def condition(self) -> ColumnElement[bool]:
        tests: list[ColumnElement[bool]] = []
        if self.volunteer is not None:  # first, since it needs only the id, which is in every index
            tests.append(~exists().where(holds.c.image_id == images.c.id, self.held_by_others()))
        tests.append(self.of_kind(images))
        if self.search:
            tests.append(search.matches(self.search))
        return and_(*tests)

    def held_by_others(self) -> ColumnElement[bool]:
        return and_(holds.c.holder != self.volunteer, HELD)

    def of_kind(self, table: FromClause) -> ColumnElement[bool]:
        """All but the holds and the search, as a condition on `images` or on `kinds`."""
        c = table.c
        tests: list[ColumnElement[bool]] = []
        among = ((c.database_id, self.databases), (c.state, self.states), (c.split, self.splits))
        tests += [column.in_(values) for column, values in (*among, (c.origin, self.origins)) if values]
        yes_or_no = (
            (c.drafted, self.drafted),
            (c.flagged, self.flagged),
            (c.wants_opinion, self.asking),
            (c.problem.is_(None), self.readable),
            (c.model.is_not(None), self.proposed),
        )
        tests += [test if wanted else ~test for test, wanted in yes_or_no if wanted is not None]
        if self.to_do:
            asked = c.author != self.volunteer if self.volunteer is not None else false()
            tests += [c.waits, or_(~c.wants_opinion, asked)]
        if self.author is not None:
            tests.append(c.author == self.author)
        if self.not_proposed_by is not None:
            tests.append(c.model.is_distinct_from(self.not_proposed_by))
        return and_(True, *tests)

    def indexed(self) -> ColumnElement[bool]:
        """A wider condition, which one index answers in the order of ids: that of its rarest kind of image."""
        c = images.c
        if self.readable is False:
            return c.problem.is_not(None)
        # A subquery, since for one known id SQLite would take the index of databases, to save a sort.
        chosen = select(databases.c.id).where(
            databases.c.id.in_(self.databases) if self.databases else true()
        )
        for wanted, test in (
            (self.drafted, c.drafted),
            (self.flagged, c.flagged),
            (self.asking, c.wants_opinion),
            (self.origins, c.origin.in_(self.origins)),
            (self.author, c.author == self.author),
            (self.to_do, c.waits),
            (self.states, c.state.in_(self.states)),
        ):
            if wanted:
                return and_(test, c.database_id.in_(chosen))
        return c.database_id.in_(self.databases) if self.databases else true()


EVERYTHING = Selection()


def page(
    store: Store, selection: Selection, after: int | None, count: int, backwards: bool = False
) -> list[Entry]:
    """The next images after the one with this id, in the order in which they were added, or against it."""
    key = images.c.id
    query = _ENTRIES.where(steered(store, selection)).order_by(key.desc() if backwards else key)
    first, last = _IDS if after is None else (_IDS[0], after - 1) if backwards else (after + 1, _IDS[1])
    found: list[Entry] = []
    with store.read() as connection:
        narrows = selection.search and not store.on_server
        for start, end in search.spans(connection, selection.search, backwards) if narrows else [_IDS]:
            if start <= last and first <= end:
                within = query.where(key.between(max(start, first), min(end, last))).limit(count - len(found))
                found += map(_entry, connection.execute(within).all())
            if len(found) == count:
                break
    return found


def iterate(store: Store, selection: Selection = EVERYTHING) -> Iterator[Entry]:
    """Every selected image, read a page at a time. Inside `store.read()` all pages are of one snapshot."""
    for rows in pages(store, _ENTRIES.where(steered(store, selection)), images.c.id):
        yield from map(_entry, rows)


def steered(store: Store, selection: Selection) -> ColumnElement[bool]:
    """SQLite does not know which test is the rare one, so all but that one are put where it sees no index for them."""
    if store.on_server:
        return selection.condition()
    return and_(selection.indexed(), _unindexed(selection.condition()))


def _unindexed(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return case((condition, true()))


def fetch(store: Store, image_ids: Iterable[int]) -> dict[int, Entry]:
    return {row[0]: _entry(row) for row in rows_by_id(store, _BY_ID, image_ids)}


def count(store: Store, selection: Selection = EVERYTHING) -> int:
    return tally(store, selection).total()


def some_ids(store: Store, selection: Selection, most: int | None = None) -> Sequence[int]:
    """In no order. It reads no further than `most`, which `count` does on a server, or past others' holds."""
    with store.read() as connection:
        return connection.scalars(select(images.c.id).where(steered(store, selection)).limit(most)).all()


def authors(store: Store) -> list[str]:
    """Who has had the last word on any image. It hops from one to the next, and never reads their images."""
    names: list[str] = []
    with store.read() as connection:
        while name := connection.scalar(_NEXT_AUTHOR, {"last": names[-1] if names else ""}):
            names.append(name)
    return names


def tally(store: Store, selection: Selection, *columns: str) -> Counter[tuple[Any, ...]]:
    """How many selected images have each combination of values in these columns of `schema.images`. SQLite reads
    no image for it, unless there is a search or a column that `schema.kinds` lacks, or others hold the image."""
    with store.read() as connection:

        def grouped(table: FromClause, total: ColumnElement[int], *tests: ColumnElement[bool]) -> Counter:
            keys = [table.c[name] for name in columns]
            rows = connection.execute(select(total, *keys).select_from(table).where(*tests).group_by(*keys))
            return Counter({tuple(values): count for count, *values in rows if count})

        kept = kinds.kept
        if store.on_server or selection.search or any(name not in kept.c for name in columns):
            return grouped(images, func.count(), selection.condition())
        counts = grouped(kept, func.sum(kept.c.total), selection.of_kind(kept))
        if selection.volunteer is not None:
            held = images.c.id.in_(select(holds.c.image_id).where(selection.held_by_others()))
            counts -= grouped(images, func.count(), held, _unindexed(selection.of_kind(images)))
        return counts


def save_proposals(store: Store, proposals: Iterable[tuple[int, Proposal]]) -> None:
    """Replace the proposals of the images with these ids. Labels and drafts are not touched."""
    update_images(
        store,
        [
            {
                "image_id": i,
                "proposal": codec.pack_marks(marks),
                "confidence": float(confidence),
                "model": model,
            }
            for i, (marks, confidence, model) in proposals
        ],
    )


def update_images(store: Store, changes: Sequence[dict[str, Any]]) -> None:
    """Set facts such as `subject` and `split`. Each change has an `image_id` and the same other keys."""
    if changes:
        with store.write() as connection:
            execute_many(connection, UPDATE_IMAGE, changes)


def label_entry(row: Sequence[Any], *rest: Any) -> Entry:
    """From a row that starts with `LABEL_COLUMNS`."""
    state, marks, regions = row[12:15]
    return Entry(
        Image._make(row[:12]), _STATES[state], codec.unpack_marks(marks), codec.unpack_regions(regions), *rest
    )


def _entry(row: Sequence[Any]) -> Entry:
    author, drafted, flagged, marks, confidence, model, wants_opinion = row[15:]
    proposal = None if model is None else Proposal(codec.unpack_marks(marks), confidence, model)
    return label_entry(row, author, drafted, flagged, proposal, wants_opinion)
