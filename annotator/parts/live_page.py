"""A page that reads the store only while someone is looking."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from annotator.tasks import one_shot
from annotator.workspace import Workspace

_CALM_MILLISECONDS = 2000


class LivePage(QWidget):
    """`refresh` runs when it is shown, after changes, and now and then while bulk work goes on."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._soon = one_shot(self, self._refresh_if_seen, _CALM_MILLISECONDS)
        workspace.labels_changed.connect(self._refresh_if_seen)
        workspace.images_arrived.connect(self._refresh_soon)
        workspace.proposed.connect(self._refresh_soon)

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()

    def _refresh_soon(self) -> None:
        if self.isVisible() and not self._soon.isActive():
            self._soon.start()
