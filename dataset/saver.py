"""Saves each edit as it happens, off the caller's thread, and never gives one up."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from dataset import labels
from dataset.outbox import Outbox, deliver, waiting
from dataset.revisions import Revision
from dataset.store import Store, StoreError

_RETRY_SECONDS, _ANSWER_SECONDS = 0.5, 5.0
_NO_ANSWER = "The store does not answer."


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
        self._pending = waiting(store.folder)  # which the store could not take when it was opened
        self._adopted = bool(self._pending)
        self._outbox = Outbox(store.folder)
        self._closing = False
        self.status = SaveStatus(Safety.SAVING if self._pending else Safety.SAVED)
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
        last = False
        while not last:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._closing)
                batch, last = list(self._pending), self._closing
            if batch:
                self._attempt(batch)
        with suppress(OSError):  # an empty file is left, for the next opening to remove
            self._outbox.close()

    def _attempt(self, batch: list[Revision]) -> None:
        status = self._write(batch)
        self._report(status, len(batch))
        if status.safety != Safety.SAVED:
            with self._changed:
                self._changed.wait_for(
                    lambda: len(self._pending) > len(batch) or self._closing, _RETRY_SECONDS
                )

    def _report(self, status: SaveStatus, count: int) -> None:
        """Of the first so many pending edits."""
        with self._changed:
            more = len(self._pending) > count
            if status.safety == Safety.SAVED:
                del self._pending[:count]
            self.status = SaveStatus(Safety.SAVING) if more and status.safety != Safety.FAILED else status
            self._changed.notify_all()
        self._on_change()

    def _write(self, batch: list[Revision]) -> SaveStatus:
        """To the outbox first: that is one small write, while the store may be slow even to refuse."""
        self._keep(batch)
        answer: list[str | None] = []
        threading.Thread(target=self._commit, args=(batch, answer), name="commit", daemon=True).start()
        kept = self._keep_until(answer, batch)
        if answer[0] is not None:
            return SaveStatus(self._keep(batch), answer[0])  # makes sure, since it is all that they have
        if len(kept) == len(batch):
            with suppress(OSError):  # to deliver an edit twice does no harm
                self._outbox.clear()
        return SaveStatus(Safety.SAVED)

    def _commit(self, batch: list[Revision], answer: list[str | None]) -> None:
        """Answers None, or why it failed."""
        refusal = None
        try:
            labels.append(self._store, batch, patience=0)
            if self._adopted:
                with suppress(OSError, StoreError):
                    deliver(self._store, patience=0)  # it removes their files
                    self._adopted = False
        except Exception as error:  # any, since edits would pile up unseen behind a thread that had died
            refusal = str(error)
        with self._changed:
            answer.append(refusal)
            self._changed.notify_all()

    def _keep_until(self, answer: list[str | None], kept: list[Revision]) -> list[Revision]:
        """Go on putting new edits in the outbox, since a server may never answer. Returns all that it has."""
        overdue = time.monotonic() + _ANSWER_SECONDS
        while True:
            with self._changed:
                self._changed.wait_for(partial(self._has_news, answer, len(kept)), _RETRY_SECONDS)
                if answer:
                    return kept
                kept = list(self._pending)
            safety = self._keep(kept)
            if time.monotonic() > overdue:
                self._report(SaveStatus(safety, _NO_ANSWER), len(kept))
                if self._closing:
                    answer.append(_NO_ANSWER)

    def _has_news(self, answer: list[str | None], kept: int) -> bool:
        return bool(answer) or len(self._pending) > kept

    def _keep(self, batch: list[Revision]) -> Safety:
        try:
            self._outbox.keep(batch)
        except Exception:
            return Safety.FAILED
        return Safety.WAITING
