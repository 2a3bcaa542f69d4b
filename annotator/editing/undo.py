"""One undo stack for every tab. Nothing is erased: an undo is a revision, and a redo undoes the undo."""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from dataset.revisions import Revision, Verdict, new_id
from dataset.words import counted

_MOST_STEPS = 2000


class Step(NamedTuple):
    title: str
    revisions: tuple[Revision, ...]
    """Those that the next undo or redo of this step cancels."""
    tab: str
    """Where it was done."""
    undone: bool = False

    @property
    def news(self) -> str:
        """Of an undo or a redo that cannot be seen."""
        return f"{'Undone' if self.undone else 'Redone'}: {self.title}, on {counted(len(self.image_ids), 'image')}."

    @property
    def image_ids(self) -> list[int]:
        return list(dict.fromkeys(revision.image_id for revision in self.revisions))


class UndoStack:
    def __init__(self) -> None:
        self.done: deque[Step] = deque(maxlen=_MOST_STEPS)
        self.undone: deque[Step] = deque()

    def push(self, title: str, revisions: Sequence[Revision], tab: str, merge: bool = False) -> None:
        """With `merge`, it joins a last step of the same title and images, as a run of nudges does."""
        step = Step(title, tuple(revisions), tab)
        last = self.done[-1] if self.done and not self.undone else None
        if merge and last and (last.title, last.image_ids) == (title, step.image_ids):
            step = step._replace(revisions=self.done.pop().revisions + step.revisions)
        self.done.append(step)
        self.undone.clear()

    def undo(self, author: str) -> Step:
        """The step, with the new revisions that are to be saved."""
        self.undone.append(_cancel(self.done.pop(), author))
        return self.undone[-1]

    def redo(self, author: str) -> Step:
        self.done.append(_cancel(self.undone.pop(), author))
        return self.done[-1]


def _cancel(step: Step, author: str) -> Step:
    undos = (
        Revision(
            new_id(),
            old.image_id,
            old.image_hash,
            (old.id,),
            author,
            time.time(),
            Verdict.UNDO,
            undoes=old.id,
        )
        for old in step.revisions
    )
    return step._replace(revisions=tuple(undos), undone=not step.undone)
