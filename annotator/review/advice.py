"""One line that says how the pre-fill is doing, and which tab has work waiting."""

from math import ceil

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from annotator.review.page import PAGE_SIZE
from annotator.widgets import button, label, row, tooltip
from annotator.workspace import Workspace
from dataset.words import counted


class Advice(QWidget):
    def __init__(self, workspace: Workspace, other: str = "Review") -> None:
        """`other` is the tab that it sends people to."""
        super().__init__()
        self._workspace, self._other = workspace, other
        self.text = ""
        self.figures = label(role="muted")
        self.figures.installEventFilter(self)
        self.figures.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.figures.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        role = "primary" if other == "Review" else "quiet"
        self.go = button("", lambda: workspace.tab_requested.emit(other), role)
        self.go.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.go.hide()
        self.setFixedHeight(self.fontMetrics().height() + 14)  # so that the image never moves under a drag
        layout = row(self.figures, self.go)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        workspace.learning.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._elide()
        return False

    def _elide(self) -> None:
        room = self.figures.width()
        self.figures.setText(self.fontMetrics().elidedText(self.text, Qt.TextElideMode.ElideRight, room))

    def _refresh(self) -> None:
        learning = self._workspace.learning
        standing = learning.standings.get(learning.latest or 0)
        accepted = str(standing.accepted or "") if standing else ""
        names = {database.id: database.name for database in self._workspace.databases}
        if accepted and len(names) > 1:
            accepted = f"{names.get(learning.latest or 0, '')}: {accepted}"
        training = next((each.training for each in learning.standings.values() if each.training), "")
        parts = (learning.news, training and f"Learning: {training.lower()}", accepted)
        self.text = "  ·  ".join(filter(None, parts))
        self._elide()
        self.figures.setToolTip(tooltip(str(standing.estimate)) if standing and standing.estimate else "")

        annotate, review, _ = learning.waiting
        text = ""
        if self._other == "Annotate" and annotate:
            text = f"{counted(annotate, 'image')} waiting in Annotate (A)"
        elif self._other == "Review" and review and not annotate:
            text = f"{counted(ceil(review / PAGE_SIZE), 'page')} ready in Review (R)"
        self.go.setText(text)
        self.go.setVisible(bool(text))
