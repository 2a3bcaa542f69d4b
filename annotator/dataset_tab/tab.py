"""The Dataset tab: pages that are built when they are first visited, and work on the whole project."""

from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QPushButton, QStackedWidget, QTabBar, QWidget

from annotator.commands import Command, fill_menu
from annotator.editing.undo import Step
from annotator.parts.work import start, tell
from annotator.widgets import STRETCH, button, column, row
from annotator.workspace import Workspace
from dataset.backups import back_up

PAGES = {
    "Databases": "annotator.dataset_tab.databases_page.DatabasesPage",
    "Problems": "annotator.dataset_tab.problems_page.ProblemsPage",
    "Releases": "annotator.dataset_tab.releases_page.ReleasesPage",
    "Team": "annotator.team.page.TeamPage",
}
_DIALOGS = {
    "Add a folder…": "annotator.dataset_tab.add_dialog.AddDialog",
    "Import…": "annotator.dataset_tab.import_dialog.ImportDialog",
    "Export…": "annotator.dataset_tab.export_dialog.ExportDialog",
    "Split…": "annotator.dataset_tab.project_dialogs.SplitDialog",
    "Forget a subject…": "annotator.dataset_tab.project_dialogs.ForgetDialog",
}
_BUTTONS = 4


class DatasetTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._built: dict[str, QWidget] = {}
        self._stack = QStackedWidget()
        self.pages = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        for title in PAGES:
            self.pages.addTab(title)
        self.pages.currentChanged.connect(lambda index: self.show_page(self.pages.tabText(index)))

        add, *others = _DIALOGS
        self.commands = [Command(add, (), partial(self._open, add))]
        self.commands += [
            Command(title, (), partial(self._open, title), self._has_databases) for title in others
        ]
        self.commands.append(Command("Back up now", (), self._back_up, lambda: not workspace.store.on_server))
        self._buttons = {one: button(one.title, one.attempt) for one in self.commands[:_BUTTONS]}
        more, self.menu = QPushButton("More"), QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        more.setMenu(self.menu)

        bar = row(*self._buttons.values(), more, STRETCH)  # on the left, clear of the notifier
        self.setLayout(column(bar, row(self.pages, STRETCH), self._stack, margin=12))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        workspace.databases_changed.connect(self._enable_buttons)
        workspace.stepped.connect(self._tell_of)
        self._enable_buttons()
        self.show_page("Databases")

    def show_page(self, title: str) -> QWidget:
        if title not in self._built:
            self._built[title] = resolve_name(PAGES[title])(self.workspace)
            self._stack.addWidget(self._built[title])
        self._stack.setCurrentWidget(self._built[title])
        self.pages.setCurrentIndex(list(PAGES).index(title))
        return self._built[title]

    def _has_databases(self) -> bool:
        return bool(self.workspace.databases)

    def _enable_buttons(self) -> None:
        for command, its_button in self._buttons.items():
            its_button.setEnabled(command.enabled())

    def _tell_of(self, step: Step) -> None:
        if step.tab == "Dataset":
            self.workspace.notifier.inform(step.news)

    def _fill_menu(self) -> None:
        self.menu.clear()
        fill_menu(self.menu, self.commands[_BUTTONS:])

    def _open(self, title: str) -> None:
        resolve_name(_DIALOGS[title])(self.workspace, self).open()

    def _back_up(self) -> None:
        store = self.workspace.store

        def done(file: Path | None) -> None:
            going_back = "To go back to it, close the project and run: ocubox restore PROJECT BACKUP"
            tell(self.workspace, [f"Backed up as {file}.", going_back])

        start(self.workspace, "Backing up", lambda _: back_up(store, "asked"), done)
