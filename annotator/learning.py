"""Runs the pre-fill's upkeep behind an open project, and tells the tabs what comes of it."""

import time
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, Signal

from annotator.rest import Rest, rest_for
from annotator.tasks import one_shot
from dataset import entries
from dataset.databases import list_databases
from dataset.entries import Selection
from dataset.records import Database
from dataset.store import StoreError
from prefill.triage import AHEAD, sort_ahead

if TYPE_CHECKING:
    from annotator.workspace import Workspace
    from training.upkeep import Round, Standing, Upkeep

_SOON, _TRAINING, _QUIET = 50, 500, 5000
"""Milliseconds to the next step: after a change, while a run trains, and otherwise."""
_NEWS_SECONDS = 20
_REST = 4
"""After a step that followed a change, rest this many times as long, so that drawing stays smooth."""


class Waiting(NamedTuple):
    """How many open images there are for each tab."""

    annotate: int = 0
    review: int = 0
    """Only those near at hand, while any wait for Annotate: to count a million after each label is slow."""
    rest: Rest | None = None
    """Once there are none."""


class Learning(QObject):
    proposals_changed = Signal()
    """There are new margins, a new model or another blind share. `workspace.databases` is up to date."""
    changed = Signal()
    """`standings` or `waiting` may be different."""

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._upkeep: Upkeep | None = None
        self._running = self._again = self._everything = False
        self._began = 0.0
        self._pause = _SOON
        self._databases = workspace.databases
        self.standings: dict[int, Standing] = {}
        self.latest: int | None = None
        """The database that was last labelled in."""
        self.waiting = Waiting()
        self.on_page: Collection[int] = ()
        """The images that are being mended in the Review tab, whose drafts do not wait for the other."""
        self._news, self._news_at = "", 0.0
        self._timer = one_shot(self, self._step)
        workspace.labels_changed.connect(self.wake)
        workspace.proposed.connect(lambda ids: self.wake())
        workspace.databases_changed.connect(self._wake_for_everything)
        workspace.closing.connect(self._timer.stop)
        self.wake()

    @property
    def settled(self) -> bool:
        """It has caught up with every label, and no run of its own is training."""
        return not (self._running or self._again or self._training)

    @property
    def news(self) -> str:
        """How the last fine-tuning ended, for a while after it."""
        return self._news if time.monotonic() - self._news_at < _NEWS_SECONDS else ""

    @property
    def _training(self) -> bool:
        return any(standing.training for standing in self.standings.values())

    def wake(self) -> None:
        """Call after changing what a database has learnt, or its settings."""
        self._again = True
        if not self._running and not 0 <= self._timer.remainingTime() <= self._pause:
            self._timer.start(self._pause)

    def _wake_for_everything(self) -> None:
        self._everything = True
        self.wake()

    def _step(self) -> None:
        everything, changed = self._everything, self._again
        self._running, self._again, self._everything = True, False, False
        self._began = time.monotonic()
        self._workspace.tasks.fetch(self, lambda: self._work(everything, changed), self._done, self._failed)

    def _work(self, everything: bool, changed: bool) -> tuple["Round", Waiting | None]:
        from training.upkeep import Round, Upkeep  # here, so that the window does not wait for it

        if self._workspace.prefiller.enabled:
            self._upkeep = self._upkeep or Upkeep(self._workspace.store)
            outcome = self._upkeep.step(everything)
        else:
            outcome = Round(list_databases(self._workspace.store))
        return outcome, self._count() if changed and not outcome.more else None

    def _count(self) -> Waiting:
        store = self._workspace.store
        to_do = Selection(to_do=True, readable=True, volunteer=self._workspace.author)
        annotate, review = sort_ahead(store, to_do)
        mended = set(self.on_page) if self._workspace.tab == "Review" else set()
        alone = sum(not (entry.flagged or entry.image.id in mended) for entry in annotate)
        more = not alone and len(annotate) + len(review) == AHEAD
        beyond = entries.count(store, to_do) - AHEAD if more else 0
        rest = None if alone or review or beyond else rest_for(store, self._workspace.author)
        return Waiting(alone, len(review) + beyond, rest)

    def _done(self, result: tuple["Round", Waiting | None]) -> None:
        (outcome, waiting), workspace = result, self._workspace
        self.standings, self.waiting = outcome.standings, waiting or self.waiting
        self.latest = outcome.latest
        if outcome.news:
            self._news, self._news_at = "; ".join(outcome.news), time.monotonic()
        for failure in outcome.failures:
            workspace.notifier.fail(failure)
        before, self._databases = self._databases, outcome.databases
        if not self._everything:  # or else the workspace has read them since
            workspace.databases = outcome.databases
        workspace.prefiller.hold(self._training)  # its proposals would go stale, and the run needs the core
        if _models(before) != _models(outcome.databases):
            workspace.prefiller.restart()
        if not outcome.news:
            self._pause = max(_SOON, round(1000 * _REST * min(time.monotonic() - self._began, 0.5)))
        self._running, self._again = False, self._again or outcome.more
        idle = _TRAINING if self._training else _QUIET
        self._timer.start(0 if outcome.more else self._pause if self._again else idle)
        if list(map(offering, before)) != list(map(offering, outcome.databases)):
            self.proposals_changed.emit()
        self.changed.emit()

    def _failed(self, error: BaseException) -> None:
        """A store that is out of reach shows in the status bar already, and is tried again."""
        self._running = False
        if isinstance(error, StoreError):
            self._everything = True
            self._timer.start(_QUIET)
        else:
            self._workspace.notifier.fail(error)


def _models(databases: list[Database]) -> list[object]:
    return [(database.model, database.style) for database in databases]


def offering(database: Database) -> list[object]:
    """All that decides what its proposals show, and in which tab."""
    return [*_models([database]), *map(database.learning.get, ("margins", "doubt", "blind"))]
