"""The list of keys."""

from collections.abc import Sequence
from math import ceil

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from annotator.widgets import STRETCH, button, column, label, row


def show_key_help(parent: QWidget, lines: Sequence[tuple[str, str]]) -> None:
    """From pairs of an input and what it does."""
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Keys and mouse")
    grid, rows = QGridLayout(), ceil(len(lines) / 2)
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(4)
    for index, (keys, title) in enumerate(lines):
        side, line = divmod(index, rows)
        grid.addWidget(label(keys, "muted"), line, 2 * side, Qt.AlignmentFlag.AlignRight)
        grid.addWidget(label(title.rstrip("…")), line, 2 * side + 1)
    dialog.setLayout(column(grid, row(STRETCH, button("Close", dialog.accept)), margin=20))
    dialog.show()
