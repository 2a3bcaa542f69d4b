"""The Annotate tab."""

from PySide6.QtWidgets import QWidget

from annotator.canvas import Canvas
from annotator.widgets import column
from annotator.workspace import Workspace


class AnnotateTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.canvas = Canvas(workspace)
        self.setLayout(column(self.canvas))
