"""Where the images of the pages come from. Each source is asked off the UI thread."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol

from annotator.review.page import PAGE_SIZE
from dataset import entries
from dataset.boxes import Mark
from dataset.databases import list_databases
from dataset.entries import Selection
from dataset.records import Database, Entry
from dataset.revisions import LABEL_STATES, State
from dataset.store import HANDOUT, Store
from dataset.team import leases
from prefill.calibration import freshen
from prefill.fill import require_folder
from prefill.triage import AHEAD, Need, need_of

_CHUNK = 2 * PAGE_SIZE


class Item(NamedTuple):
    entry: Entry
    database: Database
    rival: tuple[Mark, ...] = ()


def suits_a_page(entry: Entry, database: Database) -> bool:
    return bool(entry.proposal) and not need_of(entry, database)


class Source(Protocol):
    audits: ClassVar[bool]

    def take(self, store: Store, after: int | None, skip: Collection[int]) -> list[Item]:
        """A page's worth, to follow the page that ended with the image `after`, and none of those to skip."""
        ...


@dataclass(frozen=True)
class Proposals:
    """Open images whose proposals are confident, in the order of their files, which puts like beside like."""

    audits: ClassVar[bool] = False
    databases: tuple[int, ...]
    volunteer: str
    propose: bool
    """Run the model where a proposal is missing or out of date."""

    def take(self, store: Store, after: int | None, skip: Collection[int]) -> list[Item]:
        """It always looks from the start, so that nothing is passed over for good. If too many images that are
        for the Annotate tab have piled up there, the pages wait for them."""
        chosen = [each for each in list_databases(store) if not self.databases or each.id in self.databases]
        there = {each.id: each for each in chosen if each.root.is_dir()}
        if there and (items := self._first(store, there, skip)):
            return items
        for database in chosen:
            if database.id not in there and entries.page(store, self._open([database.id]), None, 1):
                require_folder(database)
        return []

    def _open(self, database_ids: Iterable[int]) -> Selection:
        return Selection(
            tuple(database_ids),
            (State.TODO, State.PARTIAL),
            to_do=True,
            volunteer=self.volunteer,
            flagged=False,
            readable=True,
            proposed=None if self.propose else True,
        )

    def _first(self, store: Store, databases: Mapping[int, Database], skip: Collection[int]) -> list[Item]:
        items: list[Item] = []
        waiting: list[Entry] = []
        reached, looked = None, 0
        while len(items) < PAGE_SIZE:
            if not waiting:
                if looked >= 2 * AHEAD:
                    return []
                if not (found := entries.page(store, self._open(databases), reached, _CHUNK)):
                    break
                reached, looked = found[-1].image.id, looked + len(found)
                waiting = [entry for entry in found if entry.image.id not in skip]
            lacking = PAGE_SIZE - len(items)
            items += self._confident(store, databases, waiting[:lacking])
            del waiting[:lacking]
        return items

    def _confident(
        self, store: Store, databases: Mapping[int, Database], found: Sequence[Entry]
    ) -> list[Item]:
        items = []
        for key in dict.fromkeys(entry.image.database_id for entry in found):
            database = databases[key]
            own = [entry for entry in found if entry.image.database_id == key]
            own = [entry for entry in own if need_of(entry, database) in (None, Need.DOUBTFUL)]
            own = freshen(store, database, own) if self.propose else own
            items += [Item(entry, database) for entry in own if suits_a_page(entry, database)]
        held = leases.take(store, self.volunteer, [item.entry.image.id for item in items]) if items else ()
        return [item for item in items if item.entry.image.id in held]


@dataclass(frozen=True)
class Labels:
    """Finished labels, such as one volunteer's."""

    audits: ClassVar[bool] = True
    selection: Selection

    def take(self, store: Store, after: int | None, skip: Collection[int]) -> list[Item]:
        selection = replace(self.selection, states=LABEL_STATES, drafted=False, readable=True)
        if _hides_asked(store):
            selection = replace(selection, asking=False)
        return _audited(store, entries.page(store, selection, after, PAGE_SIZE), {})


@dataclass(frozen=True)
class Disagreements:
    """Labels in a given order, each with a model's boxes."""

    audits: ClassVar[bool] = True
    rivals: Mapping[int, tuple[Mark, ...]]

    def take(self, store: Store, after: int | None, skip: Collection[int]) -> list[Item]:
        order, hidden = list(self.rivals), _hides_asked(store)
        found: list[Entry] = []
        start = 0 if after is None else order.index(after) + 1
        while not found and (ids := order[start : start + PAGE_SIZE]):
            fetched, start = entries.fetch(store, ids), start + PAGE_SIZE
            found = [fetched[key] for key in ids if key in fetched]
            found = [entry for entry in found if entry.state in LABEL_STATES and not entry.drafted]
            found = [entry for entry in found if not (entry.wants_opinion and hidden)]
        return _audited(store, found, self.rivals)


def _hides_asked(store: Store) -> bool:
    """A hand-out's volunteer must not see the labels on which their opinion is wanted."""
    return bool(store.setting(HANDOUT))


def _audited(store: Store, found: Sequence[Entry], rivals: Mapping[int, tuple[Mark, ...]]) -> list[Item]:
    """A label is shown and mended in the regions that it has, and says nothing new about the others."""
    databases = {database.id: database for database in list_databases(store)}
    return [
        Item(
            entry._replace(proposal=None),
            databases[entry.image.database_id]._replace(regions=entry.regions),
            rivals.get(entry.image.id, ()),
        )
        for entry in found
    ]
