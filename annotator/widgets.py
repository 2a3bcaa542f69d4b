"""Small parts for every screen. Qt would take a name such as `<b>.jpg` for markup; these keep it as text."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
"""In a `row` or `column`, takes up the spare room."""


class Count(QLineEdit):
    """A whole number that may be left out. A spin box that shows a word for that takes no digits after a click."""

    def __init__(self, if_empty: str) -> None:
        super().__init__(placeholderText=if_empty)
        self.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,8}"), self))

    @property
    def value(self) -> int | None:
        return int(self.text()) if self.text() else None


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Roles: title, heading, muted, good, warning, bad."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    return made


def button(text: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    """Roles: primary, quiet."""
    made = QPushButton(caption(text))
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: clicked())
    return made


def choice(options: Iterable[tuple[str, object]]) -> QComboBox:
    """From pairs of a title and its `currentData`."""
    made = QComboBox()
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    for title, value in options:
        made.addItem(title, value)
    return made


def row(*parts: QWidget | QLayout | None, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: QWidget | QLayout | None, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def caption(text: str) -> str:
    """For buttons, menus and tabs, where a lone & would mark a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def ask(parent: QWidget, question: str, action: str, details: str = "") -> bool:
    """True if the user chooses `action`. Enter and Escape both decline."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Ocubox", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{details}".strip())
    agree = box.addButton(caption(action), QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is agree


def _filled(
    layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None], margin: int, spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
