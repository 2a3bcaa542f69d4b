"""Work off the UI thread. Results come back on the UI thread, and failures go to the notifier."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from dataset.cancelling import watched_by
from dataset.progress import Cancelled, Progress

T = TypeVar("T")

_REPORT_SECONDS = 0.1
_MODEST_MILLISECONDS = 700


def one_shot(parent: QObject, call: Callable[[], object], milliseconds: int = 0) -> QTimer:
    """A timer that calls once each time that it is started."""
    timer = QTimer(parent, singleShot=True, interval=milliseconds)
    timer.timeout.connect(call)
    return timer


class Task:
    """Long work that the user can watch and cancel."""

    def __init__(self, title: str, modest: bool) -> None:
        self.title, self.modest, self.shown = title, modest, not modest
        self.step, self.done, self.total = "", 0, 0
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True


class Tasks(QObject):
    changed = Signal()
    """A task began, made progress or ended."""
    _posted = Signal(object)

    def __init__(self, fail: Callable[[BaseException], None]) -> None:
        super().__init__()
        self._fail = fail
        self._threads: dict[Task, threading.Thread] = {}
        self._pool = ThreadPoolExecutor(4, "fetch")
        self._newest: dict[Hashable, object] = {}
        self._closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def running(self) -> list[Task]:
        """The work that the user has asked for."""
        return [task for task in self._threads if not task.modest]

    @property
    def shown(self) -> list[Task]:
        return [task for task in self._threads if task.shown and task.modest] + self.running

    @property
    def idle(self) -> bool:
        return not self._threads and not self._newest

    def start(
        self,
        title: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object] = lambda result: None,
        ended: Callable[[], object] = lambda: None,
        stopped: Callable[[], object] = lambda: None,
        modest: bool = False,
    ) -> Task:
        """Run with a progress bar and Cancel. `ended` is called however it went, and then `done` or `stopped`.
        A `modest` task is mostly over at once: it shows only if it lasts, and nothing waits for it."""
        task = Task(title, modest)
        reported = 0.0

        def progress(step: str, count: int, total: int) -> None:
            nonlocal reported
            if task.cancelled:
                raise Cancelled
            if not step:
                return
            task.step, task.done, task.total = step, count, total
            if task.shown and time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                self.post(self.changed.emit)

        def finish(outcome: Callable[[], object]) -> None:
            del self._threads[task]
            announce()
            ended()
            outcome()

        def failed(error: BaseException) -> None:
            stopped()
            if not (modest and task.cancelled):  # or nobody wants it any more
                self._fail(error)

        def run() -> None:
            with watched_by(progress):
                self.post(partial(finish, self._attempt(partial(work, progress), done, failed, stopped)))

        def announce() -> None:
            if task.shown:
                self.changed.emit()

        def show() -> None:
            task.shown = task in self._threads
            announce()

        self._threads[task] = threading.Thread(target=run, name=title)
        self._threads[task].start()
        announce()
        if modest:
            QTimer.singleShot(_MODEST_MILLISECONDS, self, show)
        return task

    def fetch(
        self,
        key: Hashable,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[BaseException], object] | None = None,
    ) -> None:
        """Run short work unseen, such as a query. Of the requests with one key, only the newest is answered."""
        if self._closed:
            return
        ticket = self._newest[key] = object()

        def finish(outcome: Callable[[], object]) -> None:
            if self._newest.get(key) is ticket:
                del self._newest[key]
                outcome()

        def run() -> None:
            if self._newest.get(key) is ticket:
                with watched_by(self._until_closed):
                    self.post(partial(finish, self._attempt(work, done, failed or self._fail)))

        self._pool.submit(run)

    def post(self, call: Callable[[], object]) -> None:
        """From any thread: run this on the UI thread, unless the project has been closed by then."""
        if not self._closed:
            self._posted.emit(call)

    def close(self) -> None:
        """Cancel everything and wait for it to stop."""
        self._closed = True
        for task in self._threads:
            task.cancel()
        self._pool.shutdown(cancel_futures=True)
        for thread in self._threads.values():
            thread.join()

    def _until_closed(self, step: str, done: int, total: int) -> None:
        if self._closed:
            raise Cancelled

    def _call(self, call: Callable[[], object]) -> None:
        if not self._closed:
            call()

    @staticmethod
    def _attempt(
        work: Callable[[], Any],
        done: Callable[[Any], object],
        failed: Callable[[BaseException], object],
        cancelled: Callable[[], object] = lambda: None,
    ) -> Callable[[], object]:
        try:
            return partial(done, work())
        except Cancelled:
            return cancelled
        except Exception as error:
            return partial(failed, error)
