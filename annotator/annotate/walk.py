"""A person's way through a scope's images. The store is read ahead of them, never while they wait."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from annotator.annotate.scope import Scope
from annotator.editing.opinion import OpinionSheet
from annotator.editing.queue import Queue
from annotator.editing.sheet import Sheet
from annotator.rest import Rest, rest_for
from annotator.tasks import one_shot
from annotator.workspace import Workspace
from dataset import entries
from dataset.databases import list_databases
from dataset.records import Database, Entry
from dataset.revisions import Revision
from dataset.store import StoreBusy
from dataset.team import leases

BEHIND, AHEAD = 5, 20
"""How many images are kept ready on each side of the current one."""

_FEWEST_AHEAD = 12
_SOON = 25  # milliseconds: the next image is painted first
_SORT_PAUSE, _LEASE_PAUSE = 1000, 60_000


class _Look(NamedTuple):
    before: list[int]
    ahead: list[int] | None
    """None leaves the order as it is."""
    last: bool
    rest: Rest | None
    asked: list[int]
    entries: dict[int, Entry]
    histories: dict[int, list[Revision]]
    databases: list[Database]


class Walk(QObject):
    moved = Signal()
    """`sheet` is another."""
    changed = Signal()
    """The images around it may be others. It follows `moved` a moment later."""

    def __init__(self, workspace: Workspace, scope: Scope, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.scope = scope
        self.queue = Queue()
        self.sheets: dict[int, Sheet] = {}
        self.ended = False
        """No image follows those in the queue."""
        self.rest: Rest | None = None
        """Known only at the end of the work to do."""
        self.failure: BaseException | None = None
        self.paused = True
        """Its tab is hidden."""
        self._resume_at: int | None = None
        self._looking = self._again = self._sort = False
        self._soon = one_shot(self, self._look, _SOON)
        self._later = one_shot(self, self.sort)
        workspace.edited.connect(self._learn)
        workspace.proposed.connect(self._proposed)
        workspace.images_arrived.connect(self._arrived)
        workspace.labels_changed.connect(self._saved)
        workspace.databases_changed.connect(self.sort)
        workspace.returned.connect(self._look)
        workspace.learning.proposals_changed.connect(self.sort)
        workspace.closing.connect(self._close)

    @property
    def sheet(self) -> Sheet | None:
        return self.sheets.get(self.queue.current or 0)

    @property
    def idle(self) -> bool:
        return not (self._looking or self._soon.isActive())

    @property
    def _at_end(self) -> bool:
        return self.scope.plain_work and self.queue.current is None

    def near(self, before: int, after: int) -> list[Sheet]:
        return [self.sheets[each] for each in self.queue.around(before, after) if each in self.sheets]

    def begin(self, scope: Scope, resume_at: int | None = None) -> None:
        """`resume_at` comes first, if the scope still has it."""
        self.scope, self.queue, self.sheets = scope, Queue(scope.listed), {}
        self._resume_at, self.ended, self.rest, self._looking = resume_at, bool(scope.listed), None, False
        self.moved.emit()
        self.sort()

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self.sort()

    def step(self, by: int) -> None:
        self.queue.step(by)
        self._moved()

    def visit(self, image_id: int) -> None:
        self.queue.visit(image_id)
        self._moved()

    def sort(self) -> None:
        """Work out afresh which images come next."""
        self._sort = True
        self._look()

    def _moved(self) -> None:
        self.rest = None
        if not self._soon.isActive():
            self._soon.start()
        self.moved.emit()
        if self.sheet is None:
            self.sort()

    def _look(self) -> None:
        self._soon.stop()
        if self.paused:
            return
        self.changed.emit()
        self._again = self._looking
        if self._looking:
            return
        workspace, scope, queue, resume_at = self._workspace, self.scope, self.queue, self._resume_at
        store = workspace.store
        sort = not scope.listed and (self._sort or (queue.spare < _FEWEST_AHEAD and not self.ended))
        first = queue.ids[0] if queue.ids and queue.at < BEHIND and not scope.listed else None
        met, near = queue.met, queue.around(BEHIND, AHEAD)
        at_end = self._at_end

        def look() -> _Look:
            workspace.saver.settle(0.2)  # so that the filter sees what was just said
            before = scope.before(store, first, BEHIND) if first and sort else []
            ahead = scope.ahead(store, met, AHEAD, resume_at) if sort else None
            last = ahead is not None and len(ahead) < AHEAD
            if ahead is not None and scope.to_do:
                granted = leases.take(store, scope.author, [*met[-1:], *ahead])
                ahead = [image_id for image_id in ahead if image_id in granted]
            over = at_end and set(met).issuperset(ahead or ())
            rest = rest_for(store, scope.author, scope.databases) if over else None
            asked = list({*before, *near, *(ahead or ())})
            with store.read():
                found, databases = entries.fetch(store, asked), list_databases(store)
            return _Look(before, ahead, last, rest, asked, found, workspace.saver.histories(found), databases)

        self._looking, self._sort = True, False
        workspace.tasks.fetch(self, look, self._take, self._failed)

    def _take(self, look: _Look) -> None:
        shown, met = self.sheet, set(self.queue.met)
        self._looking, self._resume_at, self.failure, self.rest = False, None, None, look.rest
        databases = {database.id: database for database in look.databases}
        for image_id, entry in look.entries.items():
            database, history = databases[entry.image.database_id], look.histories[image_id]
            self.sheets[image_id] = self._updated(entry, database, history, image_id in met)
        self.queue.prepend(look.before)
        if look.ahead is not None:
            self.queue.set_ahead(look.ahead)
            self.ended = look.last
        if gone := set(look.asked) - set(look.entries):
            self.queue.drop(gone)
        self.sheets = {sheet.image.id: sheet for sheet in self.near(4 * BEHIND, 2 * AHEAD)}
        if self.sheet is not shown or shown is None:
            self.moved.emit()
        self.changed.emit()
        upcoming = [sheet for sheet in self.near(0, AHEAD) if not sheet.settled]
        self._workspace.prefiller.hurry(sheet.image for sheet in upcoming)
        unanswered = self.queue.current or not self.ended or (self._at_end and not self.rest)
        if self._again or (self.sheet is None and unanswered):
            self._soon.start()
        if not self._later.isActive():
            self._later.start(_LEASE_PAUSE)

    def _updated(self, entry: Entry, database: Database, history: list[Revision], met: bool) -> Sheet:
        """What a person has seen stays as it was, unless the image itself has moved or changed."""
        old, workspace = self.sheets.get(entry.image.id), self._workspace
        same = old and old.is_of(entry.image, database) and old.database.regions == database.regions
        if old and same and (met or (old.entry.proposal, old.database) == (entry.proposal, database)):
            old.learn(history)
            if entry.proposal:
                old.offer(entry.proposal, database)
            return old
        opinion = (self.scope.to_do or workspace.is_handout) and entry.asks_opinion_of(workspace.author)
        sheet = (OpinionSheet if opinion else Sheet)(
            entry, database, history, workspace.author, workspace.record
        )
        sheet.learn(old.history if old else ())
        return sheet

    def _failed(self, error: BaseException) -> None:
        """The images in hand can still be labelled, and the saver keeps the edits."""
        if not isinstance(error, StoreBusy) and str(error) != str(self.failure):
            self._workspace.notifier.fail(error)
        self._looking, self.failure = False, error
        self._later.start(3 * _SORT_PAUSE)
        if self.sheet is None:
            self.moved.emit()

    def _learn(self, revisions: Sequence[Revision]) -> None:
        for image_id in {revision.image_id for revision in revisions} & self.sheets.keys():
            self.sheets[image_id].learn(revisions)

    def _proposed(self, image_ids: Sequence[int]) -> None:
        if self.queue.current in image_ids:
            self._look()
        elif not (self.sheets.keys().isdisjoint(image_ids) or self._soon.isActive()):
            self._soon.start()
        if self.scope.triaged and not 0 <= self._later.remainingTime() <= _SORT_PAUSE:
            self._later.start(_SORT_PAUSE)

    def _arrived(self) -> None:
        if self.ended or not self.queue.ids:
            self.sort()

    def _saved(self) -> None:
        if self._at_end:
            self.sort()

    def _close(self) -> None:
        self.paused = True
