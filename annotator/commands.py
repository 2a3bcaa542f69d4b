"""Commands as data. Keys, menus, hints and the help all come from tables of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from annotator.widgets import caption


@dataclass(frozen=True)
class Command:
    title: str
    keys: tuple[str, ...]
    """As Qt writes them, such as "Ctrl+Z". The first is the one shown."""
    run: Callable[[], object]
    enabled: Callable[[], bool] = lambda: True
    hint: str = ""
    """Its short name in the hint bar. Without one it is only in the menu and the help."""
    repeats: bool = False
    """Holding the key runs it again and again."""
    checked: Callable[[], bool] | None = None
    menu: str = ""
    """The default is the menu named after its tab."""

    @property
    def key(self) -> str:
        keys = QKeySequence(self.keys[0] if self.keys else "")
        return keys.toString(QKeySequence.SequenceFormat.NativeText).replace("Return", "Enter")

    def attempt(self) -> None:
        if self.enabled():
            self.run()


def bind(widget: QWidget, commands: Sequence[Command]) -> None:
    """Make the keys work while the focus is in this widget."""
    for command in commands:
        if command.keys:
            action = QAction(widget)
            action.setShortcuts([QKeySequence(key) for key in command.keys])
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            action.setAutoRepeat(command.repeats)
            action.triggered.connect(command.attempt)
            widget.addAction(action)


def fill_menu(menu: QMenu, commands: Sequence[Command]) -> None:
    """Show the commands as they are now. The menu names their keys and leaves them to `bind`."""
    for command in commands:
        action = menu.addAction(f"{caption(command.title)}\t{command.key}")
        action.setEnabled(command.enabled())
        action.setCheckable(command.checked is not None)
        action.setChecked(bool(command.checked and command.checked()))
        action.triggered.connect(command.attempt)
