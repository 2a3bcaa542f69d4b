"""Proposing boxes in the background: first where a person is about to look, then everywhere else."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import takewhile

from annotator.tasks import Tasks
from dataset import entries
from dataset.databases import list_databases
from dataset.records import Database, Entry, Image
from dataset.revisions import OPEN_STATES
from dataset.store import Store
from prefill import fill

_BATCH = 48
_GIVING_WAY = 0.15  # seconds


class Prefiller:
    """One thread on one core, so that the other stays free for the window."""

    def __init__(
        self,
        store: Store,
        tasks: Tasks,
        proposed: Callable[[list[int]], object],
        failed: Callable[[BaseException], object],
    ) -> None:
        """`proposed` and `failed` are called on the UI thread."""
        self._store, self._tasks, self._proposed, self._failed = store, tasks, proposed, failed
        self._changed = threading.Condition()
        self._urgent: list[int] = []
        self._tried: set[int] = set()
        self._reached: dict[int, int] = {}  # the last image that was tried in each database
        self._finished: set[int] = set()
        self._broken: set[int] = set()
        self._turn, self._idle_until = 0, 0.0
        self._restart = self._closing = self._held = self._woken = False
        self.enabled = self.busy = False
        self._thread = threading.Thread(target=self._work, name="prefiller", daemon=True)
        self._thread.start()
        tasks.changed.connect(self._resume)

    def enable(self, enabled: bool) -> None:
        self.enabled = enabled
        self.restart()

    def hurry(self, images: Iterable[Image]) -> None:
        """Do these next, in this order, unless their proposals are up to date."""
        with self._changed:
            self._urgent = [image.id for image in images if image.id not in self._tried]
            if self._urgent:
                self._wake()

    def hold(self, held: bool) -> None:
        """While it is held, it proposes only where a person is about to look."""
        if held != self._held:
            self._held = held
            self._resume()

    def give_way(self) -> None:
        """Leave both cores, for a moment, to something that a person is waiting for."""
        self._idle_until = time.monotonic() + _GIVING_WAY

    def expects(self, image: Image) -> bool:
        """A proposal for it may still come."""
        return self.enabled and image.id not in self._tried and image.database_id not in self._broken

    def restart(self) -> None:
        """Images or models may have changed."""
        with self._changed:
            self._restart, self._tried = True, set()
            self._wake()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(timeout=2)  # it may be waiting for a writer, or for a drive that hangs

    def _resume(self) -> None:
        if not self._tasks.running:
            with self._changed:
                self._wake()

    def _wake(self) -> None:
        self.busy, self._woken = self.enabled, True
        self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.busy or self._closing)
                if self._closing:
                    return
                if self._restart:
                    self._restart, self._reached, self._finished, self._broken = False, {}, set(), set()
                self._woken = False
                # The first goes alone, since it may be on screen.
                urgent, self._urgent = self._urgent[:1], self._urgent[1:]
            more = self._step(urgent)
            with self._changed:
                self.busy = self.enabled and (more or self._woken or bool(self._urgent))

    def _step(self, urgent: Sequence[int]) -> bool:
        """False when there is nothing left to do."""
        database = None
        try:
            databases = {each.id: each for each in list_databases(self._store) if each.id not in self._broken}
            for entry in entries.fetch(self._store, urgent).values():
                if database := databases.get(entry.image.database_id):
                    self._propose_for(entry, database)
            if urgent:
                self._tried.update(urgent)
                self._tasks.post(partial(self._proposed, list(urgent)))
                return True
            left = [each for each in databases.values() if each.id not in self._finished]
            if not left or self._held or self._tasks.running:  # work that the user asked for goes first
                return False
            self._turn += 1
            database = left[self._turn % len(left)]
            self._go_on(database)
        except Exception as error:
            self._tasks.post(partial(self._failed, error))
            if database is None:
                return False
            self._broken.add(database.id)
        return True

    def _propose_for(self, entry: Entry, database: Database) -> None:
        current = entry.proposal and entry.proposal.model == fill.proposer(self._store, database)
        if entry.state in OPEN_STATES and not current:
            fill.propose(self._store, database, [entry.image], threads=1)

    def _go_on(self, database: Database) -> None:
        wanted = fill.unproposed(self._store, database)
        found = entries.page(self._store, wanted, self._reached.get(database.id), _BATCH)
        if not found or not database.root.is_dir():
            self._finished.add(database.id)
            return
        done: list[int] = []

        def go_ahead(image: Image) -> bool:
            if self._urgent or self._closing or not self.enabled:
                return False
            time.sleep(max(0, self._idle_until - time.monotonic()))
            done.append(image.id)
            return True

        fill.propose(self._store, database, takewhile(go_ahead, (entry.image for entry in found)), threads=1)
        if done:
            self._reached[database.id] = done[-1]
            self._tasks.post(partial(self._proposed, done))
