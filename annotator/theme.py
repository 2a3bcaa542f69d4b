"""Light and dark colours, and the one style sheet."""

from string import Template
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

import resources


class Colours(NamedTuple):
    window: str
    panel: str
    stage: str
    """Behind images."""
    line: str
    text: str
    muted: str
    accent: str
    on_accent: str
    good: str
    warning: str
    bad: str


LIGHT = Colours(
    *("#f5f6f8", "#ffffff", "#dfe2e7", "#d0d5dc", "#1c2128", "#5c6572"),
    *("#1f66d0", "#ffffff", "#1a7a43", "#915b00", "#c2302b"),
)
DARK = Colours(
    *("#1d2025", "#272b32", "#121417", "#3b414b", "#e7eaee", "#9ba4b1"),
    *("#6aa5ff", "#0d1420", "#5cc98a", "#efb957", "#ff8078"),
)
THEMES = ("system", "light", "dark")

_STYLE = Template("""
QLabel[role="title"] { font-size: 24pt; font-weight: 600; }
QLabel[role="heading"] { font-size: 12pt; font-weight: 600; }
QLabel[role="muted"] { color: $muted; }
QLabel[role="good"] { color: $good; }
QLabel[role="warning"] { color: $warning; }
QLabel[role="bad"] { color: $bad; }
QFrame[role="notice"] { background: $panel; border: 1px solid $accent; border-radius: 8px; }
QFrame[role="problem"] { background: $panel; border: 2px solid $bad; border-radius: 8px; }
QFrame[role="drop"] { border: 2px dashed $line; border-radius: 12px; }
QPushButton { background: $panel; border: 1px solid $line; border-radius: 6px; padding: 5px 14px; }
QPushButton:hover, QPushButton:focus { border-color: $accent; }
QPushButton:pressed, QPushButton:checked { background: $line; }
QPushButton[role="primary"] { background: $accent; border-color: $accent; color: $on_accent; font-weight: 600; }
QPushButton[role="primary"]:focus { border-color: $text; }
QPushButton[role="quiet"] { background: transparent; border-color: transparent; color: $accent; padding: 3px 8px; }
QPushButton[role="quiet"]:hover, QPushButton[role="quiet"]:focus { border-color: $line; }
QPushButton:disabled { background: transparent; border-color: $line; color: $muted; }
QLineEdit, QComboBox, QAbstractSpinBox {
    background: $panel; border: 1px solid $line; border-radius: 6px; padding: 5px 8px;
}
QLineEdit:focus, QComboBox:focus, QAbstractSpinBox:focus { border-color: $accent; }
QComboBox { padding-right: 12px; selection-background-color: $accent; selection-color: $on_accent; }
QComboBox::drop-down { border: none; width: 22px; }
QComboBox::down-arrow { image: url("$icons/chevron.svg"); width: 10px; height: 10px; }
QAbstractSpinBox::up-button, QAbstractSpinBox::down-button { border: none; width: 20px; }
QAbstractSpinBox::up-arrow { image: url("$icons/chevron-up.svg"); width: 8px; height: 8px; }
QAbstractSpinBox::down-arrow { image: url("$icons/chevron.svg"); width: 8px; height: 8px; }
QCheckBox::indicator, QListView::indicator {
    width: 13px; height: 13px; background: $panel; border: 1px solid $muted; border-radius: 3px;
}
QCheckBox::indicator:checked, QListView::indicator:checked {
    background: #1f66d0; border-color: #1f66d0; image: url("$icons/tick.svg");
}
QCheckBox::indicator:focus { border-color: $text; }
QCheckBox::indicator:disabled { border-color: $line; }
QTabWidget::pane { border: none; border-top: 1px solid $line; }
QTabBar::tab { padding: 8px 18px; color: $muted; border: none; border-bottom: 2px solid transparent; }
QTabBar::tab:hover { color: $text; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QProgressBar { background: $line; border: none; border-radius: 3px; max-height: 6px; color: transparent; }
QProgressBar::chunk { background: $accent; border-radius: 3px; }
QTableView, QTreeView, QListView, QPlainTextEdit { border: 1px solid $line; gridline-color: $line; }
QHeaderView::section { background: $window; color: $muted; border: none; padding: 5px 8px; }
QMenuBar { background: $window; }
QToolTip { background: $panel; color: $text; border: 1px solid $line; padding: 4px; }
""")


def colours() -> Colours:
    """Those in use. Ask while painting, or again on `QEvent.PaletteChange`."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def apply_theme(name: str) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    chosen = DARK if name == "dark" or (name == "system" and system_is_dark) else LIGHT
    style = _STYLE.substitute(chosen._asdict(), icons=(resources.FOLDER / "icons").as_posix())
    if app.styleSheet() == style:
        return
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setPalette(_palette(chosen))
    app.setStyleSheet(style)


def _palette(chosen: Colours) -> QPalette:
    palette, role = QPalette(QColor(chosen.panel), QColor(chosen.window)), QPalette.ColorRole
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, roles in (
        (chosen.panel, (role.Base, role.ToolTipBase)),
        (chosen.window, (role.AlternateBase,)),
        (chosen.text, texts),
        (chosen.muted, (role.PlaceholderText,)),
        (chosen.accent, (role.Highlight, role.Link, role.Accent)),
        (chosen.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.muted))
    return palette
