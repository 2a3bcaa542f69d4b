"""A row of key hints, each of which is a button too."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from annotator.commands import Command
from annotator.theme import colours

_PAD, _GAP = 6, 18


class HintBar(QWidget):
    """Shows as many of the enabled commands with a hint as fit, in the order given."""

    def __init__(self, commands: Sequence[Command], steady: Sequence[Command] = ()) -> None:
        """The `steady` ones come first and keep their places, faded while they are disabled."""
        super().__init__()
        self._steady = steady
        self._commands = [command for command in (*steady, *commands) if command.hint]
        self._places: list[tuple[QRectF, Command]] = []
        self.shown: list[Command] = []
        self.setFixedHeight(self.fontMetrics().height() + 18)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def refresh(self) -> None:
        """Call when what is enabled may have changed."""
        enabled = [command for command in self._commands if command.enabled()]
        if enabled != self.shown:
            self.shown = enabled
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, theme, metrics = QPainter(self), colours(), self.fontMetrics()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._places, left = [], 12.5
        for command in dict.fromkeys((*self._steady, *self.shown)):
            painter.setOpacity(1 if command in self.shown else 0.4)
            cap = QRectF(left, 6.5, metrics.horizontalAdvance(command.key) + 2 * _PAD, self.height() - 13)
            whole = cap.adjusted(0, 0, _PAD + metrics.horizontalAdvance(command.hint) + 1, 0)
            if whole.right() > self.width():
                break
            painter.setPen(QColor(theme.line))
            painter.setBrush(QColor(theme.panel))
            painter.drawRoundedRect(cap, 4, 4)
            painter.setPen(QColor(theme.text))
            painter.drawText(cap, Qt.AlignmentFlag.AlignCenter, command.key)
            painter.setPen(QColor(theme.muted))
            painter.drawText(whole, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, command.hint)
            self._places.append((whole, command))
            left += whole.width() + _GAP

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        for place, command in self._places:
            if place.contains(event.position()) and event.button() == Qt.MouseButton.LeftButton:
                command.attempt()
