"""What is still open when a person's work has run out, for the last screen of Annotate and of Review."""

from dataclasses import replace
from typing import NamedTuple

from dataset import entries
from dataset.entries import Selection
from dataset.revisions import State
from dataset.store import Store

TO_DO = Selection(to_do=True, readable=True, flagged=False)


class Rest(NamedTuple):
    skipped: bool
    waiting: bool
    """For anyone, so with others if none was skipped."""
    flagged: int
    conflicts: int

    @property
    def words(self) -> tuple[str, str]:
        """A heading, and a sentence."""
        if self.skipped:
            return "That was the last one", "Some images were skipped."
        if self.waiting:
            how = "A hand-out's images come back when it is merged or recalled, in Dataset > Team."
            return "The rest are with others", how
        if self.conflicts:
            return "Only conflicts are left", "Exports and training leave them out until they are settled."
        if self.flagged:
            return "Only flagged images are left", "The Flagged filter in Annotate shows them."
        return "Nothing is left to do", "Every edit is saved. File > Export writes the labels out."


def rest_for(store: Store, author: str, databases: tuple[int, ...] = ()) -> Rest:
    skipped, waiting = (
        bool(entries.some_ids(store, replace(TO_DO, databases=databases, volunteer=who), 1))
        for who in (author, None)
    )
    flagged = entries.count(store, Selection(databases, flagged=True))
    return Rest(skipped, waiting, flagged, entries.count(store, Selection(databases, (State.CONFLICT,))))
