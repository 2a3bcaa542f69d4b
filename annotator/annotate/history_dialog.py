"""Everything that was said about an image, and going back to any of it."""

from datetime import datetime

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from annotator.canvas import Canvas
from annotator.editing.sheet import Sheet
from annotator.parts.table import Table
from annotator.widgets import STRETCH, button, column, label, row
from annotator.workspace import Workspace
from dataset.history import Step, can_restore, describe, restoring


class HistoryDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, sheet: Sheet) -> None:
        super().__init__(parent)
        self._workspace, self._sheet = workspace, sheet
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("History")
        self.table = Table(("No.", "When", "Who", "What"), _cells)
        self.table.show_items(describe(sheet.history)[::-1])
        self.preview = Canvas(workspace)
        self.preview.setEnabled(False)
        self.preview.show_sheet(workspace.sheet(sheet.entry._replace(proposal=None), ()))
        self.restore = button("Make this the label", self._restore, "primary")
        parts = row(self.table, self.preview)
        parts.setStretch(0, 1)
        parts.setStretch(1, 1)
        foot = row(label("Restoring erases nothing, and can be undone.", "muted"), STRETCH)
        foot.addLayout(row(button("Close", self.reject), self.restore))
        self.setLayout(
            column(label(f"{sheet.database.name}: {sheet.image.path}", wrap=True), parts, foot, margin=16)
        )
        self.resize(1000, 480)
        self.table.selectionModel().selectionChanged.connect(self._show_step)
        self.table.selectRow(0)

    def _show_step(self) -> None:
        step: Step | None = self.table.current
        self.restore.setEnabled(bool(step and can_restore(step.revision)))
        if step and self.preview.sheet:
            self.preview.sheet.marks = step.revision.marks
            self.preview.update()

    def _restore(self) -> None:
        sheet, workspace = self._sheet, self._workspace
        revision = restoring(sheet.image, sheet.history, self.table.current.number, workspace.author)
        workspace.record("Restore", [revision])
        self.accept()


def _cells(step: Step) -> tuple[object, ...]:
    return (
        step.number,
        f"{datetime.fromtimestamp(step.revision.time):%Y-%m-%d %H:%M}",
        step.revision.author,
        step.what,
    )
