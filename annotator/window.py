"""The main window: the first screen or an open project, and going from one to the other."""

import getpass
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QMimeData, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMainWindow

from annotator.menus import Menus
from annotator.notifier import Notifier
from annotator.places import demo_project, project_for
from annotator.preferences import Preferences, home
from annotator.project_view import ProjectView
from annotator.task_bar import TaskBar
from annotator.tasks import Task, Tasks
from annotator.welcome import QUESTION, Welcome, tidy_name
from annotator.widgets import ask, button, label
from annotator.workspace import Workspace
from dataset.errors import OcuboxError
from dataset.project import create_project, is_project, open_at_once
from dataset.saver import Safety
from dataset.store import HANDOUT, Store

_MOST_RECENT = 6
_SIZE = QSize(1280, 820)
_FRAME = QSize(16, 48)  # room for the border and title bar, whose size is known only once they are shown


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.notifier = Notifier(self)
        self.tasks = Tasks(self.notifier.fail)
        self.task_bar = TaskBar(self.tasks)
        self.statusBar().setContentsMargins(12, 0, 12, 0)
        self.statusBar().addWidget(self.task_bar, 1)
        self.statusBar().hide()
        self.tasks.changed.connect(lambda: self.statusBar().setVisible(bool(self.tasks.shown)))
        self._opening: Task | None = None
        self.view: ProjectView | None = None
        self.welcome: Welcome | None = None
        self.menus = Menus(self)
        self.setAcceptDrops(True)
        self.setWindowTitle("Ocubox")
        self.resize(_SIZE.boundedTo(self.screen().availableSize() - _FRAME))
        self.restoreGeometry(QByteArray.fromBase64(preferences.get("geometry", "").encode()))

    @property
    def workspace(self) -> Workspace:
        """Of the open project."""
        assert self.view is not None
        return self.view.workspace

    @property
    def recent(self) -> list[Path]:
        return [Path(folder) for folder in self.preferences.get("recent", [])]

    def show_welcome(self) -> None:
        if not self._close_project():
            return
        self.welcome = Welcome(
            self._author(), self.menus.add, self.menus.starts, self.recent, self.open_project
        )
        self.setCentralWidget(self.welcome)
        self.welcome.show()
        self.setWindowTitle("Ocubox")
        self.welcome.setFocus()
        self.welcome.name.selectAll()
        self.menus.refresh()
        self.notifier.raise_()

    def show_project(self, store: Store) -> None:
        """Take over an open store."""
        author = store.setting(HANDOUT) or self._author()
        if store.on_server and not self.preferences.get("author"):  # two laptops may have one login name
            author = self._ask_name("")
        if not author:
            store.close()
            self.show_welcome()
            self.notifier.inform(
                "A project on a server needs your name. Type it here, and open the project again."
            )
            return
        workspace = Workspace(store, author, self.preferences, self.notifier)
        if not self._close_project():
            workspace.close()
            return
        self.view, self.welcome = ProjectView(workspace), None
        self.setCentralWidget(self.view)
        self.view.show()  # now, or the image could not take the focus
        self.setWindowTitle(f"{store.folder.name} – Ocubox")
        who = button(f"Labelling as {author}", self.ask_name, "quiet")
        who.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.tabs.setCornerWidget(who)
        who.show()
        self.view.show_tab("Annotate")
        self.view.tabs.currentChanged.connect(self.menus.refresh)
        self.menus.refresh()
        self.notifier.raise_()
        recent = dict.fromkeys(map(str, (store.folder, *self.recent)))
        self.preferences.set("recent", list(recent)[:_MOST_RECENT])

    def open_project(self, folder: Path) -> None:
        self._open(partial(open_at_once, folder))

    def new_project(self, folder: Path) -> None:
        self._open(partial(create_project, folder))

    def open_demo(self) -> None:
        self._open(demo_project)

    def add_folder(self, folder: Path) -> None:
        """To the open project, or else to a new one."""
        if self.view:
            self.workspace.add_folder(folder)
        else:
            self._open(partial(project_for, folder), lambda: self.workspace.add_folder(folder))

    def ask_name(self) -> None:
        """The project opens afresh, since each person has their own queue and their own undo."""
        workspace = self.workspace
        if workspace.is_handout:
            self.notifier.inform(f"This hand-out was made for {workspace.author}; ask the lead for your own.")
            return
        if self._ask_name(workspace.author) not in ("", workspace.author):
            self.open_project(workspace.store.folder)

    def choose_folder(self, title: str, then: Callable[[Path], object], projects: bool = False) -> None:
        start = home() if projects and home().is_dir() else Path.home()
        if chosen := QFileDialog.getExistingDirectory(self, title, str(start)):
            then(Path(chosen))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source would delete the images
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        first, *others = _dropped(event.mimeData())
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if is_project(first):
            self.open_project(first)
        elif not all(path.is_dir() for path in (first, *others)):
            self.notifier.inform("Drop the folder that holds the images, and not the files in it.")
        elif others and not self.view:
            self.notifier.inform("Drop one folder to start a project, and then the others.")
        else:
            for folder in (first, *others):
                self.add_folder(folder)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.view:
            self.workspace.catch_up()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._close_project():
            event.ignore()
            return
        self.tasks.close()
        self.preferences.set("geometry", bytes(self.saveGeometry().toBase64().data()).decode())
        self.preferences.flush()

    def _ask_name(self, now: str) -> str:
        typed, agreed = QInputDialog.getText(self, "Ocubox", QUESTION, text=now)
        name = tidy_name(typed) if agreed else ""
        if name:
            self.preferences.set("author", name)
        return name

    def _author(self) -> str:
        if self.welcome and self.welcome.author:
            self.preferences.set("author", self.welcome.author)
        return self.preferences.get("author") or getpass.getuser()

    def _open(self, opener: Callable[[], Store], then: Callable[[], object] = lambda: None) -> None:
        """Off the UI thread, since an upgrade may be long. If it fails, what was open stays open."""

        def opened(store: Store) -> None:
            if task.cancelled:
                store.close()
                stopped()
                return
            self.unsetCursor()
            self.notifier.hide()
            try:
                self.show_project(store)
            except OcuboxError as error:
                store.close()
                stopped()
                self.notifier.fail(error)
            if self.view and self.workspace.store is store:
                then()

        def stopped() -> None:
            if task is self._opening:
                self.unsetCursor()
                if not (self.view or self.welcome):
                    self.show_welcome()

        if not (self.view or self.welcome):
            self.setCentralWidget(label())
        self.setCursor(Qt.CursorShape.BusyCursor)
        if self._opening:
            self._opening.cancel()
        task = self.tasks.start(
            "Opening the project", lambda _: opener(), opened, stopped=stopped, modest=True
        )
        self._opening = task

    def _close_project(self) -> bool:
        """False if the user would rather keep it open."""
        if not self.view:
            return True
        status, running = self.workspace.saver.settle(), self.workspace.tasks.running
        if status.safety == Safety.FAILED:
            if not ask(
                self, "Your latest edits are not saved. Close, and lose them?", "Lose them", status.reason
            ):
                return False
        elif running and not ask(self, f"{running[-1].title} has not finished. Stop it?", "Stop and close"):
            return False
        self.workspace.close()
        self.view = None
        return True


def _dropped(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
