"""Which images the Annotate tab goes through, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from annotator.rest import TO_DO
from dataset import entries
from dataset.entries import Selection
from dataset.revisions import State
from dataset.store import Store
from prefill.triage import sort_ahead

DOUBTFUL_FIRST, IN_ORDER, ALL, MINE, FLAGGED, CONFLICTS = (
    "To do, doubtful first",
    "To do, in file order",
    "All images",
    "Done by me",
    "Flagged",
    "Conflicts",
)
FILTERS = {
    DOUBTFUL_FIRST: TO_DO,
    IN_ORDER: TO_DO,
    ALL: Selection(),
    "Labelled": Selection(states=(State.LABELLED, State.PARTIAL)),
    MINE: Selection(),
    "Unconfirmed edits": Selection(drafted=True),
    FLAGGED: Selection(flagged=True),
    "No eye": Selection(states=(State.NO_EYE,)),
    "Unusable": Selection(states=(State.UNUSABLE,)),
    CONFLICTS: Selection(states=(State.CONFLICT,)),
    "Unreadable": Selection(readable=False),
}


@dataclass(frozen=True)
class Scope:
    author: str
    filter: str = DOUBTFUL_FIRST
    """One of `FILTERS`, or the title of `listed`."""
    database: int | None = None
    search: str = ""
    listed: tuple[int, ...] = ()
    """Just these images, as another tab asked."""

    @property
    def to_do(self) -> bool:
        return not self.listed and FILTERS[self.filter].to_do

    @property
    def plain_work(self) -> bool:
        """All of the work to do, and not only what a search finds of it."""
        return self.to_do and not self.search

    @property
    def triaged(self) -> bool:
        return self.to_do and self.filter == DOUBTFUL_FIRST

    @property
    def databases(self) -> tuple[int, ...]:
        return () if self.database is None else (self.database,)

    @property
    def selection(self) -> Selection:
        return replace(
            FILTERS[self.filter],
            databases=self.databases,
            search=self.search,
            volunteer=self.author if self.to_do else None,
            author=self.author if self.filter == MINE else None,
        )

    def ahead(self, store: Store, met: Sequence[int], count: int, resume_at: int | None = None) -> list[int]:
        """The images to show after those that have been met, or from where the person left off."""
        if resume_at and not self.triaged:
            return self.ahead(store, [resume_at - 1], count) or self.ahead(store, [], count)
        found: list[int] = []
        after = met[-1] if met else None
        if self.triaged:
            annotate, review = sort_ahead(store, self.selection)
            known, ranked = set(met), [entry.image.id for entry in (*annotate, *review)]
            ranked.sort(key=lambda image_id: image_id != resume_at)
            found = [image_id for image_id in ranked if image_id not in known][:count]
            after = max((*ranked, *met), default=None)  # for someone who skips all that were ranked
        if len(found) < count:
            found += [
                entry.image.id for entry in entries.page(store, self.selection, after, count - len(found))
            ]
        return found

    def before(self, store: Store, first: int, count: int) -> list[int]:
        found = [] if self.triaged else entries.page(store, self.selection, first, count, backwards=True)
        return [entry.image.id for entry in reversed(found)]
