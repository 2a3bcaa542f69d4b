"""What an open project needs now and then, which nobody has to ask for."""

import threading
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject, QTimer

from annotator.workspace import Workspace
from dataset import search
from dataset.backups import back_up_if_due
from dataset.errors import OcuboxError
from dataset.store import StoreError
from dataset.team import leases

_FIRST, _NEXT = 4000, 300_000  # milliseconds; the first images go before the first backup


class Chores(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.run)
        self._timer.start(_FIRST)
        workspace.closing.connect(self._close)

    def run(self) -> None:
        self._timer.start(_NEXT)
        # A backup appears whole or not at all, so closing need not wait for it.
        threading.Thread(target=self._work, name="chores", daemon=True).start()

    def _work(self) -> None:
        workspace = self._workspace
        try:
            if workspace.store.runs.is_dir():
                from training.jobs import wake

                wake(workspace.store.runs)
            back_up_if_due(workspace.store)
            search.catch_up(workspace.store)
        except (OcuboxError, OSError) as error:
            workspace.tasks.post(partial(workspace.notifier.fail, error))

    def _close(self) -> None:
        self._timer.stop()
        with suppress(StoreError):  # leases run out by themselves
            leases.give_back(self._workspace.store, self._workspace.author)
