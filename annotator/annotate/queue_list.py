"""The images just before and after the current one."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from annotator.annotate.guidance import state_of
from annotator.editing.sheet import Sheet
from annotator.theme import colours
from annotator.widgets import tooltip

_MIDDLE = Qt.AlignmentFlag.AlignVCenter


class Row(NamedTuple):
    image_id: int
    database: str
    path: str
    state: str
    tone: str
    current: bool


class QueueList(QWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._step = self.fontMetrics().height() + 8
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(7 * self._step)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_sheets(self, sheets: Sequence[Sheet], current: Sheet | None) -> None:
        rows = [
            Row(sheet.image.id, sheet.database.name, sheet.image.path, *state_of(sheet), sheet is current)
            for sheet in sheets
        ]
        if rows != self.rows:
            self.rows = rows
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, theme, metrics = QPainter(self), colours(), self.fontMetrics()
        for index, row in enumerate(self.rows[: self.height() // self._step]):
            place = QRect(0, index * self._step, self.width(), self._step)
            if row.current:
                painter.fillRect(place, QColor(theme.stage))
                painter.fillRect(0, place.y(), 3, self._step, QColor(theme.accent))
            place.adjust(9, 0, -6, 0)
            painter.setPen(QColor(getattr(theme, row.tone)))
            painter.drawText(place, _MIDDLE | Qt.AlignmentFlag.AlignRight, row.state)
            room = place.width() - metrics.horizontalAdvance(row.state) - 8
            painter.setPen(QColor(theme.text if row.current else theme.muted))
            painter.drawText(place, _MIDDLE, metrics.elidedText(row.path, Qt.TextElideMode.ElideLeft, room))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if row := self._row_at(event.position().toPoint().y()):
            self.chosen.emit(row.image_id)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (row := self._row_at(event.y())):
            QToolTip.showText(event.globalPos(), tooltip(f"{row.database}: {row.path}"), self)
            return True
        return super().event(event)

    def _row_at(self, y: int) -> Row | None:
        return self.rows[y // self._step] if 0 <= y < len(self.rows) * self._step else None
