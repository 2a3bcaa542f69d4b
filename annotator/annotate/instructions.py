"""How this team draws its boxes, in words and by example."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFrame, QGridLayout, QScrollArea, QWidget

from annotator.canvas import Canvas
from annotator.editing.sheet import Sheet
from annotator.widgets import STRETCH, button, column, label, row
from annotator.workspace import Workspace
from dataset import entries
from dataset.team.instructions import Instructions, read_instructions

_USUAL = (
    "Iris (red): around the whole iris, also where a lid hides it.\n\n"
    "Periocular (yellow, rounded): around the eye with its corners, lids and eyebrow.\n\n"
    "A dashed box is only proposed."
)
_ACROSS = 4


class InstructionsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._examples: tuple[int, ...] = ()
        self.text = label(_USUAL, "muted", wrap=True)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(self.text)
        self.examples = button("Examples", self._fetch_examples, "quiet")
        self.examples.hide()
        for part in (scroll, self.examples):
            part.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(
            column(row(label("How to draw", "heading"), STRETCH, self.examples), scroll, spacing=4)
        )
        self.setFixedHeight(11 * self.fontMetrics().height() + 20)

    def showEvent(self, event: object) -> None:
        store = self._workspace.store
        self._workspace.tasks.fetch(self, lambda: read_instructions(store), self._show, lambda error: None)

    def _show(self, instructions: Instructions) -> None:
        self._examples = instructions.examples
        self.text.setText(instructions.text or _USUAL)
        self.examples.setVisible(bool(self._examples))

    def _fetch_examples(self) -> None:
        workspace, ids = self._workspace, self._examples

        def show(found: tuple[dict, dict]) -> None:
            self._show_examples(
                [workspace.sheet(entry, found[1][key], blind=True) for key, entry in found[0].items()]
            )

        workspace.tasks.fetch(
            self, lambda: (entries.fetch(workspace.store, ids), workspace.saver.histories(ids)), show
        )

    def _show_examples(self, sheets: list[Sheet]) -> None:
        dialog = QDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Examples")
        grid = QGridLayout()
        for index, sheet in enumerate(sheets):
            canvas = Canvas(self._workspace)
            canvas.setEnabled(False)
            canvas.show_sheet(sheet)
            grid.addWidget(canvas, *divmod(index, _ACROSS))
        dialog.setLayout(column(grid, row(STRETCH, button("Close", dialog.accept)), margin=16))
        dialog.resize(1000, 640)
        dialog.show()
