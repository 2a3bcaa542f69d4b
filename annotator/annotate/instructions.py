"""How this team draws its boxes, in words and by example."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFrame, QGridLayout, QScrollArea, QWidget

from annotator.canvas import Canvas
from annotator.widgets import STRETCH, button, column, label, row
from annotator.workspace import Workspace
from dataset import entries
from dataset.boxes import REGIONS, Region
from dataset.records import Entry
from dataset.revisions import Revision
from dataset.team.instructions import Instructions, read_instructions

_USUAL = {
    Region.IRIS: "Iris (red): around the whole iris, also where a lid hides it.",
    Region.PERIOCULAR: "Periocular (yellow, rounded): around the eye with its corners, lids and eyebrow.",
}
_ACROSS = 4


class InstructionsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._given = Instructions()
        self._regions: Sequence[Region] = REGIONS
        self.text = label(role="muted", wrap=True)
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

    def show_regions(self, regions: Sequence[Region]) -> None:
        self._regions = regions
        self._show(self._given)

    def _show(self, given: Instructions) -> None:
        self._given = given
        usual = [*(_USUAL[region] for region in self._regions), "A dashed box is only proposed."]
        self.text.setText(given.text or "\n\n".join(usual))
        self.examples.setVisible(bool(given.examples))

    def _fetch_examples(self) -> None:
        workspace, ids = self._workspace, self._given.examples

        def read() -> list[tuple[Entry, list[Revision]]]:
            histories = workspace.saver.histories(ids)
            return [(entry, histories[key]) for key, entry in entries.fetch(workspace.store, ids).items()]

        workspace.tasks.fetch((self, "examples"), read, self._show_examples)

    def _show_examples(self, examples: list[tuple[Entry, list[Revision]]]) -> None:
        dialog = QDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Examples")
        grid = QGridLayout()
        for index, (entry, history) in enumerate(examples):
            canvas = Canvas(self._workspace)
            canvas.setEnabled(False)
            canvas.show_sheet(self._workspace.sheet(entry._replace(proposal=None), history))
            grid.addWidget(canvas, *divmod(index, _ACROSS))
        dialog.setLayout(column(grid, row(STRETCH, button("Close", dialog.accept)), margin=16))
        dialog.resize(1000, 640)
        dialog.show()
