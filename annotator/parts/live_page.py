"""A page that reads the store only while someone is looking."""

from typing import Any

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from annotator.tasks import Task, one_shot
from annotator.workspace import Workspace

NOT_COUNTED = "The counts are not up to date. They are taken again when you come back to this page."
_CALM_MILLISECONDS = 2000


class LivePage(QWidget):
    """It is read when it is shown, after changes, and now and then while bulk work goes on."""

    def __init__(self, workspace: Workspace, title: str) -> None:
        super().__init__()
        self.workspace, self._title = workspace, title
        self._reading: Task | None = None
        self._stale = self._left = False
        self._soon = one_shot(self, self._refresh, _CALM_MILLISECONDS)
        workspace.labels_changed.connect(self._refresh)
        workspace.images_arrived.connect(self._refresh_soon)
        workspace.proposed.connect(self._refresh_soon)

    def read(self) -> Any:
        """Off the UI thread."""
        raise NotImplementedError

    def present(self, found: Any) -> None:
        raise NotImplementedError

    def stopped(self) -> None:
        """The reading was cancelled, or failed."""

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._left = True
        if self._reading:
            self._reading.cancel()

    def _refresh(self) -> None:
        """One reading at a time, so that a slow one ends however often the project changes."""
        self._stale = self._reading is not None
        if not self._reading and self.isVisible():
            self._left = False
            self._reading = self.workspace.tasks.start(
                self._title, lambda _: self.read(), self._read, stopped=self._not_read, modest=True
            )

    def _read(self, found: Any) -> None:
        self._reading = None
        self.present(found)
        if self._stale:
            self._refresh()

    def _not_read(self) -> None:
        self._reading = None
        if self._left:
            self._refresh()  # if the user has come back meanwhile
        else:
            self.stopped()

    def _refresh_soon(self) -> None:
        if self.isVisible() and not self._soon.isActive():
            self._soon.start()
