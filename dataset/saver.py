"""Saves each edit as it happens, off the caller's thread, and never gives one up."""

import threading
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from dataset import labels, outbox
from dataset.errors import OcuboxError
from dataset.revisions import Revision
from dataset.store import Store

_RETRY_SECONDS = 0.5


class Safety(Enum):
    SAVED = auto()
    """Every edit is in the store."""
    SAVING = auto()
    WAITING = auto()
    """The store is busy or out of reach. Every edit is safe in the outbox, and goes in when it can."""
    FAILED = auto()
    """Some edits are only in memory. They are tried again until they can be written."""


class SaveStatus(NamedTuple):
    safety: Safety
    reason: str = ""


class Saver:
    def __init__(self, store: Store, on_change: Callable[[], None] = lambda: None) -> None:
        """`on_change` is called on the saver's thread after each attempt to write."""
        self._store = store
        self._on_change = on_change
        self._changed = threading.Condition()
        self._pending: list[Revision] = []
        self._kept = 0  # how many of the pending revisions are in the outbox
        self._closing = False
        self.status = SaveStatus(Safety.SAVED)
        self._thread = threading.Thread(target=self._work, name="saver", daemon=True)
        self._thread.start()

    def save(self, revisions: Sequence[Revision]) -> None:
        """Returns at once. The revisions are stored together, after all that came before."""
        with self._changed:
            self._pending += revisions
            if self._pending and self.status.safety != Safety.FAILED:
                self.status = SaveStatus(Safety.SAVING)
            self._changed.notify_all()

    def pending_images(self) -> set[int]:
        """The images whose entries in the store are behind what was said about them."""
        with self._changed:
            return {revision.image_id for revision in self._pending}

    def histories(self, image_ids: Iterable[int]) -> dict[int, list[Revision]]:
        """As in the store, with what is still on its way there."""
        with self._changed:
            pending = list(self._pending)
        ids = set(image_ids)
        found = labels.histories(self._store, ids)
        for revision in pending:
            if revision.image_id in ids and all(
                revision.id != known.id for known in found[revision.image_id]
            ):
                found[revision.image_id].append(revision)
        return found

    def settle(self, timeout: float = 10) -> SaveStatus:
        """Wait until the edits so far have been tried."""
        with self._changed:
            self._changed.wait_for(lambda: self.status.safety != Safety.SAVING, timeout)
            return self.status

    def close(self) -> SaveStatus:
        """Try once more and stop. Ask `settle` first: what has FAILED is lost with the process."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()
        return self.status

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._closing)
                batch, last = list(self._pending), self._closing
            if batch:
                self._attempt(batch)
            if last:
                return

    def _attempt(self, batch: list[Revision]) -> None:
        status = self._write(batch)
        with self._changed:
            more = len(self._pending) > len(batch)
            if status.safety == Safety.SAVED:
                del self._pending[: len(batch)]
            self.status = SaveStatus(Safety.SAVING) if more and status.safety != Safety.FAILED else status
            self._changed.notify_all()
        self._on_change()
        if status.safety != Safety.SAVED:
            with self._changed:
                self._changed.wait_for(
                    lambda: len(self._pending) > len(batch) or self._closing, _RETRY_SECONDS
                )

    def _write(self, batch: list[Revision]) -> SaveStatus:
        try:
            if self._kept:  # the store failed last time and may be slow to fail again, so be safe first
                self._keep(batch)
                outbox.deliver(self._store, patience=0)
            labels.append(self._store, batch, patience=0)
        except (OcuboxError, OSError) as error:
            try:
                self._keep(batch)
            except OSError as second:
                return SaveStatus(Safety.FAILED, str(error if isinstance(error, OcuboxError) else second))
            return SaveStatus(Safety.WAITING, str(error))
        self._kept = 0
        return SaveStatus(Safety.SAVED)

    def _keep(self, batch: list[Revision]) -> None:
        if batch[self._kept :]:
            outbox.keep(self._store, batch[self._kept :])
            self._kept = len(batch)
