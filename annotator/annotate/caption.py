"""The line above the image: its state, and what to do next."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from annotator.annotate.guidance import Guidance
from annotator.theme import colours

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_PAD = 14


class Caption(QWidget):
    """Painted by hand, since labels would have the window laid out again for each image."""

    def __init__(self) -> None:
        super().__init__()
        self.guidance = Guidance("", "muted", "")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFixedHeight(self.fontMetrics().height() + 14)

    def say(self, guidance: Guidance) -> None:
        if guidance != self.guidance:
            self.guidance = guidance
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, theme, (state, tone, advice) = QPainter(self), colours(), self.guidance
        painter.fillRect(self.rect(), QColor(theme.stage))
        room = QRect(_PAD, 6, self.width() - 2 * _PAD, self.height() - 6)
        bold = self.font()
        bold.setBold(True)
        painter.setFont(bold)
        painter.setPen(QColor(getattr(theme, tone)))
        painter.drawText(room, _LEFT, state)
        room.setLeft(_PAD + painter.fontMetrics().horizontalAdvance(state) + 12)
        painter.setFont(self.font())
        painter.setPen(QColor(theme.text))
        painter.drawText(
            room, _LEFT, self.fontMetrics().elidedText(advice, Qt.TextElideMode.ElideRight, room.width())
        )
