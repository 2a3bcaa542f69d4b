"""Some databases and their images, as they are now or as a release froze them. Read inside one `store.read()`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, Table, func, select

from dataset.boxes import Region
from dataset.databases import list_databases
from dataset.entries import Selection, iterate, steered
from dataset.listing import Place, places_in
from dataset.records import Database, Entry
from dataset.revisions import LABEL_STATES, State
from dataset.schema import images
from dataset.store import Store
from dataset.words import counted

NOT_LABELS = {
    State.TODO: "not labelled yet",
    State.UNUSABLE: "marked unusable",
    State.CONFLICT: "with a conflict that nobody has settled",
    State.CHANGED: "whose file changed after it was labelled",
}
"""Why an image is in no export and no release."""


def left_out(counts: Mapping[str, int], drafted: int) -> list[str]:
    """Sentences on the images, by reason, and on the drafts that an export or a release lacks."""
    lines = [f"Left out {counted(count, 'image')} {why}." for why, count in sorted(counts.items()) if count]
    drafts = f"Edits that nobody has confirmed are not in it: {counted(drafted, 'image')}."
    return [*lines, drafts] if drafted else lines


class Contents(NamedTuple):
    store: Store
    databases: list[Database]
    table: Table
    condition: ColumnElement[bool]
    entries: Callable[[], Iterator[Entry]]
    """In the order of their ids, a page at a time."""

    def places(self) -> Iterator[Place]:
        return places_in(self.store, self.table, self.condition)

    def size(self) -> int:
        with self.store.read() as connection:
            return connection.scalar(select(func.count(self.table.c.id)).where(self.condition)) or 0

    def has_splits(self) -> bool:
        return self._any(self.table.c.split.is_not(None))

    def has_box(self, database: Database, region: Region) -> bool:
        """Whether any of a database's labels has one of this region."""
        c = self.table.c
        packed = c.marks.contains(f'["{region}",')  # as `codec.pack_marks` starts each
        return self._any(c.database_id == database.id, c.state.in_(LABEL_STATES), packed)

    def _any(self, *tests: ColumnElement[bool]) -> bool:
        with self.store.read() as connection:
            return bool(
                connection.execute(select(self.table.c.id).where(self.condition, *tests).limit(1)).all()
            )


def current_contents(store: Store, names: Sequence[str] = (), states: tuple[State, ...] = ()) -> Contents:
    """Of the databases that are named, or all."""
    chosen = list_databases(store, names)
    selection = Selection(tuple(database.id for database in chosen) if names else (), states)
    return Contents(store, chosen, images, steered(store, selection), partial(iterate, store, selection))
