"""An open project: its tabs, each built when it is first visited."""

from importlib import import_module

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QTabWidget, QWidget

from annotator.chores import Chores
from annotator.commands import Command
from annotator.status_bar import StatusBar
from annotator.widgets import column
from annotator.workspace import Workspace

TABS = {
    "Annotate": ("annotator.annotate.tab", "AnnotateTab"),
    "Review": ("annotator.review.tab", "ReviewTab"),
    "Dataset": ("annotator.dataset_tab.tab", "DatasetTab"),
    "Train": ("annotator.train_tab.tab", "TrainTab"),
}
"""Each is a widget made from the workspace. The menus and the help list any `commands` and `pointer_help` it has."""

_IMPORT_MILLISECONDS = 800


class ProjectView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.chores = Chores(workspace)
        self._built: dict[str, QWidget] = {}
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title in TABS:
            holder = QWidget()
            holder.setLayout(column())
            self.tabs.addTab(holder, title)
        self.status = StatusBar(workspace)
        self.setLayout(column(self.tabs, self.status, spacing=0))
        self.tabs.currentChanged.connect(self._visit)
        workspace.tab_requested.connect(self.show_tab)
        QTimer.singleShot(_IMPORT_MILLISECONDS, self, self._import_tabs)

    @property
    def commands(self) -> list[Command]:
        """Those of the tab in front."""
        return list(getattr(self._built.get(self.workspace.tab), "commands", ()))

    @property
    def pointer_help(self) -> list[tuple[str, str]]:
        return list(getattr(self._built.get(self.workspace.tab), "pointer_help", ()))

    def show_tab(self, title: str) -> QWidget:
        index = list(TABS).index(title)
        self.tabs.setCurrentIndex(index)
        if title not in self._built:
            self._visit(index)
        return self._built[title]

    def _import_tabs(self) -> None:
        """Once the first image is up, so that neither the launch nor a first visit waits for them."""
        self.workspace.tasks.fetch(self, lambda: [import_module(module) for module, _ in TABS.values()], list)

    def _visit(self, index: int) -> None:
        title = self.workspace.tab = list(TABS)[index]
        if title not in self._built:
            module, name = TABS[title]
            self._built[title] = getattr(import_module(module), name)(self.workspace)
            holder = self.tabs.widget(index)
            layout = holder.layout() if holder else None
            assert layout is not None
            layout.addWidget(self._built[title])
            self._built[title].show()
        self._built[title].setFocus()
