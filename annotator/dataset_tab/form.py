"""What the dialogs for bulk work share."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QFormLayout, QLayout, QLineEdit, QWidget

from annotator.widgets import STRETCH, button, choice, column, label, row
from annotator.workspace import Workspace
from dataset.boxes import REGIONS, Region
from dataset.errors import OcuboxError
from dataset.records import Database

_WIDTH = 620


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
        self.body = column(label(title, "heading"), self.fields, spacing=10)
        if about:
            self.body.insertWidget(1, label(about, "muted", wrap=True))
        buttons = row(STRETCH, button("Cancel", self.reject), self.action)
        self.setLayout(column(self.body, self.problem, buttons, margin=18))
        self._open = True
        self.finished.connect(lambda: setattr(self, "_open", False))
        workspace.closing.connect(self.reject)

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

    def while_open(self, call: Callable[..., object]) -> Callable[..., object]:
        return lambda *args: self._open and call(*args)

    def _attempt(self) -> None:
        self.problem.clear()
        try:
            self.submit()
        except OcuboxError as error:
            self.refuse(error)


class PathField(QWidget):
    """A path that can be typed or browsed for."""

    changed = Signal()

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
        return Path(typed).expanduser() if typed else None

    def browse(self) -> None:
        if found := QFileDialog.getExistingDirectory(self, "Choose a folder", self.text.text()):
            self.text.setText(found)

    def _browse_files(self) -> None:
        if found := QFileDialog.getOpenFileName(self, "Choose a file", self.text.text(), self._files)[0]:
            self.text.setText(found)


def database_choice(workspace: Workspace, chosen: Database | None = None) -> QComboBox:
    """Its data is a database's name, or None for all."""
    made = choice([("All databases", None), *((db.name, db.name) for db in workspace.databases)])
    made.setCurrentIndex(made.findData(chosen.name) if chosen else 0)
    return made


def chosen_names(box: QComboBox) -> tuple[str, ...]:
    """Its choice as the commands take it, where nothing means all."""
    return (box.currentData(),) if box.currentData() else ()


def region_choice(chosen: Sequence[Region] = REGIONS) -> QComboBox:
    """Its data is for `parse_regions`."""
    made = choice([("Iris and periocular", "both"), ("Iris only", "iris"), ("Periocular only", "periocular")])
    choose_regions(made, chosen)
    return made


def choose_regions(box: QComboBox, regions: Sequence[Region]) -> None:
    box.setCurrentIndex(box.findData(regions[0].value) if len(regions) == 1 else 0)
