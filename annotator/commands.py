"""Commands as data. Keys, menus, hints and the help all come from tables of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

from annotator.widgets import caption


@dataclass(frozen=True, eq=False)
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

    @cached_property
    def key(self) -> str:
        keys = QKeySequence(self.keys[0] if self.keys else "")
        return keys.toString(QKeySequence.SequenceFormat.NativeText).replace("Return", "Enter")

    def attempt(self) -> None:
        if self.enabled():
            self.run()


def bind(widget: QWidget, commands: Sequence[Command]) -> None:
    """Make the keys work while the focus is in this widget. Of commands that share a key, the first that is
    enabled runs."""

    def run_first(rivals: Sequence[Command]) -> None:
        if command := next((command for command in rivals if command.enabled()), None):
            command.run()

    contexts = Qt.ShortcutContext
    context = (
        contexts.WindowShortcut if isinstance(widget, QMainWindow) else contexts.WidgetWithChildrenShortcut
    )
    for key in dict.fromkeys(key for command in commands for key in command.keys):
        rivals = [command for command in commands if key in command.keys]
        shortcut = QShortcut(QKeySequence(key), widget)
        shortcut.setContext(context)
        shortcut.setAutoRepeat(all(command.repeats for command in rivals))
        shortcut.activated.connect(partial(run_first, rivals))


def fill_menu(menu: QMenu, commands: Sequence[Command]) -> None:
    """Show the commands as they are now. The menu names their keys and leaves them to `bind`."""
    for command in commands:
        action = menu.addAction(f"{caption(command.title)}\t{command.key}")
        action.setEnabled(command.enabled())
        action.setCheckable(command.checked is not None)
        action.setChecked(bool(command.checked and command.checked()))
        action.triggered.connect(command.attempt)
