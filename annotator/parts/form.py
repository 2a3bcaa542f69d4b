"""What the dialogs for bulk work share."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QFormLayout, QLayout, QLineEdit, QWidget

from annotator.parts.work import all_or_nothing, attempt, tell
from annotator.tasks import Task
from annotator.widgets import STRETCH, button, choice, column, label, row
from annotator.workspace import Workspace
from dataset.boxes import Region
from dataset.errors import OcuboxError
from dataset.progress import Progress

T = TypeVar("T")

TYPING_MILLISECONDS = 200
"""A pause this long in typing is time to act on it."""
_WIDTH = 620
_ALL = "All databases"
_MOST_LINES = 6


class Form(QDialog):
    """Fields above Cancel and one action. If `submit` refuses, the dialog stays open and says why."""

    def __init__(
        self, workspace: Workspace, parent: QWidget, title: str, action: str, about: str = ""
    ) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.setMinimumWidth(_WIDTH)
        self.fields = QFormLayout()
        self.fields.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.fields.setVerticalSpacing(8)
        self.problem = label(role="bad", wrap=True)
        self.action = button(action, self._attempt, "primary")
        self.action.setDefault(True)
        self.heading = label(title, "heading")
        self.body = column(self.heading, self.fields, spacing=10)
        if about:
            self.body.insertWidget(1, label(about, "muted", wrap=True))
        self._cancel = button("Cancel", self.reject)
        buttons = row(STRETCH, self._cancel, self.action)
        self.setLayout(column(self.body, self.problem, buttons, margin=18))
        self._open = True
        self._tasks: list[Task] = []
        self.finished.connect(self._close)
        workspace.closing.connect(self.reject)

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def open(self) -> None:
        """The buttons were made before the fields, but the keys should come to them last."""
        fields = [part for part in self.findChildren(QWidget) if part.focusPolicy() & Qt.FocusPolicy.TabFocus]
        fields = [
            part for part in fields if part.window() is self and part not in (self._cancel, self.action)
        ]
        for first, second in pairwise([*fields[-1:], self._cancel, self.action]):
            self.setTabOrder(first, second)
        (self.focusWidget() or [*fields, self._cancel][0]).setFocus()
        super().open()

    def add(self, title: str, field: QWidget | QLayout) -> None:
        self.fields.addRow(title, field)

    def submit(self) -> None:
        raise NotImplementedError

    def refuse(self, error: BaseException) -> None:
        if self._open and isinstance(error, OcuboxError):
            self.problem.setText(str(error))
            self.setMinimumHeight(self.heightForWidth(self.width()))
        else:
            self.workspace.notifier.fail(error)

    def fetch(self, work: Callable[[], object], done: Callable[..., object]) -> None:
        """Short work whose answer matters only while the dialog is open, and only if nothing newer was asked."""
        self.workspace.tasks.fetch(id(self), work, self.while_open(done), self.while_open(self.refuse))

    def run(self, title: str, work: Callable[[Progress], T], done: Callable[[T], object]) -> None:
        """Work during which the dialog stays, to show a refusal beside what was typed. Closing it cancels."""

        def ended() -> None:
            self._tasks.remove(task)
            if self._open:
                self.action.setEnabled(not self.busy)

        self.action.setEnabled(False)
        self._tasks.append(task := attempt(self.workspace, title, work, done, self.refuse, ended))

    def change(self, title: str, work: Callable[[], Sequence[str]]) -> None:
        """Make one change to the store, then close, and show the lines that it returns."""
        workspace = self.workspace

        def done(lines: Sequence[str]) -> None:
            workspace.reload()
            tell(workspace, lines[:_MOST_LINES], lines if len(lines) > _MOST_LINES else ())
            if self._open:
                self.accept()

        self.run(title, all_or_nothing(workspace.store, work), done)

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def while_open(self, call: Callable[..., object]) -> Callable[..., object]:
        return lambda *args: self._open and call(*args)

    def _close(self) -> None:
        self._open = False
        self.stop()

    def _attempt(self) -> None:
        self.problem.clear()
        try:
            self.submit()
        except OcuboxError as error:
            self.refuse(error)


class PathField(QWidget):
    """A path that can be typed or browsed for."""

    changed = Signal()
    browsed = Signal()

    def __init__(self, path: Path | None = None, files: str = "") -> None:
        """With `files`, a filter for Qt's file dialog, it can be a file as well as a folder."""
        super().__init__()
        self.text = QLineEdit(str(path or ""))
        self.text.textChanged.connect(lambda: self.changed.emit())
        self._files = files
        layout = row(self.text, button("Folder…" if files else "Browse…", self.browse))
        if files:
            layout.addWidget(button("File…", self._browse_files))
        self.setLayout(layout)
        self.setFocusProxy(self.text)

    @property
    def path(self) -> Path | None:
        """File managers put quotes around a path that they copy."""
        typed = self.text.text().strip().strip('"')
        return Path(os.path.expanduser(typed)) if typed else None  # noqa: PTH111 - Path raises on "~nobody-here"

    def browse(self) -> None:
        if found := QFileDialog.getExistingDirectory(self, "Choose a folder", self.text.text()):
            self._take(found)

    def _browse_files(self) -> None:
        if found := QFileDialog.getOpenFileName(self, "Choose a file", self.text.text(), self._files)[0]:
            self._take(found)

    def _take(self, path: str) -> None:
        self.text.setText(path)
        self.browsed.emit()


def refill(box: QComboBox, options: Iterable[tuple[str, object]]) -> None:
    """With other options, as `choice` takes them."""
    box.clear()
    for title, value in options:
        box.addItem(title, value)


def database_options(workspace: Workspace) -> list[tuple[str, int | None]]:
    """By id, for a choice that outlives a renaming."""
    return [(_ALL, None), *((database.name, database.id) for database in workspace.databases)]


def database_choice(workspace: Workspace) -> QComboBox:
    """Its data is a database's name, or None for all."""
    return choice([(_ALL, None), *((database.name, database.name) for database in workspace.databases)])


def chosen_names(box: QComboBox) -> tuple[str, ...]:
    """Its choice as the commands take it, where nothing means all."""
    return (box.currentData(),) if box.currentData() else ()


def region_choice() -> QComboBox:
    """Its data is for `parse_regions`."""
    return choice([("Iris and periocular", "both"), ("Iris only", "iris"), ("Periocular only", "periocular")])


def choose_regions(box: QComboBox, regions: Sequence[Region]) -> None:
    box.setCurrentIndex(box.findData(regions[0].value) if len(regions) == 1 else 0)
