"""The Train tab: the form, the queue, and the pages about the selected runs."""

from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSplitter, QWidget

from annotator.commands import Command, bind
from annotator.train_tab.run_actions import RunActions
from annotator.train_tab.run_form import RunForm
from annotator.train_tab.run_list import RunList
from annotator.train_tab.watching import Snapshot, look
from annotator.widgets import STRETCH, button, column, label, row
from annotator.workspace import Workspace
from training import jobs
from training.run import Status

if TYPE_CHECKING:
    from annotator.train_tab.details import Details

_LOOK_MILLISECONDS = 500
_FORM_CHARACTERS = 44
_EMPTY = (
    "No runs yet. Tick the databases, pick a model and press Train.\n"
    "A run goes on if you close the window, and is scored on the test split when it ends."
)


class TrainTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._looking = False
        self._wanted: str | None = None
        """A run to select as soon as it is seen."""
        self.form, self.runs = RunForm(workspace), RunList()
        self.details: Details | None = None
        actions = RunActions(workspace, self, self.runs, self._look).commands
        self.commands = [
            Command("Train", ("Ctrl+Return",), self.form.train.click),
            Command("Experiments…", (), self.open_experiments),
            *actions,
        ]
        self.buttons = {
            command.title: button(command.title, command.attempt) for command in self.commands[1:]
        }
        self.problem = label(role="bad", wrap=True)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._empty = label(_EMPTY, "muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._lay_out(actions)
        bind(self, self.commands)

        self.form.queued.connect(self._follow)
        self.runs.chosen.connect(self._show_selection)
        workspace.databases_changed.connect(self.form.count_labels)
        self._timer = QTimer(self, interval=_LOOK_MILLISECONDS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        workspace.closing.connect(self._timer.stop)
        self._show_selection()

    def open_experiments(self) -> None:
        from annotator.train_tab.experiment_form import ExperimentForm

        ExperimentForm(self._workspace, self).open()

    def showEvent(self, event: QShowEvent) -> None:
        self.form.count_labels()
        self._workspace.tasks.fetch(jobs.wake, lambda: jobs.wake(self._workspace.store.runs), lambda _: None)
        self._look()

    def _lay_out(self, actions: list[Command]) -> None:
        side = QScrollArea(widgetResizable=True)
        side.setFrameShape(QFrame.Shape.NoFrame)
        side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        side.setWidget(self.form)
        side.setFixedWidth(_FORM_CHARACTERS * self.fontMetrics().averageCharWidth() + 28)
        heading = row(label("Runs", "heading"), STRETCH, self.buttons["Experiments…"])
        buttons = row(*(self.buttons[command.title] for command in actions), STRETCH)
        queue = QWidget()
        queue.setLayout(column(heading, self.runs, self.problem, buttons))
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=10)
        self._splitter.addWidget(queue)
        self._splitter.addWidget(self._empty)
        self._splitter.setSizes([290, 710])
        self.setLayout(row(side, column(self._splitter, margin=12), spacing=0))

    def _tick(self) -> None:
        if self.isVisible() or any(seen.active for seen in self.runs.items):
            self._look()

    def _look(self) -> None:
        def failed(error: BaseException) -> None:
            self._timer.stop()  # or it would say so twice a second
            self._looking = False
            self._workspace.notifier.fail(error)

        def work() -> list[Snapshot]:
            if snapshots := look(self._workspace.store, before):
                import_module("annotator.train_tab.details")  # pyqtgraph is too slow for the UI thread
            return snapshots

        if not self._looking:
            self._looking, before = True, list(self.runs.items)
            self._workspace.tasks.fetch(self, work, self._seen, failed)

    def _seen(self, snapshots: list[Snapshot]) -> None:
        self._looking = False
        if not self._timer.isActive():
            self._timer.start()
        was_active = {seen.run.key for seen in self.runs.items if seen.active}
        self.runs.show_runs(snapshots)
        if new := [seen for seen in snapshots if seen.run.name == self._wanted]:
            self.runs.select({new[0].run.name})
            was_active.add(new[0].run.key)
            self._wanted = None
        self._show_selection()
        for seen in snapshots:
            if seen.run.key in was_active and not seen.active and not seen.run.settings.quick:
                self._ended(seen)

    def _ended(self, seen: Snapshot) -> None:
        """Someone who was watching its curves gets its results, and anyone else the news."""
        watched = self.isVisible() and [other.run.key for other in self.runs.selected] == [seen.run.key]
        if watched:
            if seen.finished and self.details and self.details.page is self.details.curves:
                self.details.turn_to(self.details.results)
        elif seen.finished:
            self._workspace.notifier.inform(f"{seen.run.name} has finished.")
        elif seen.state.status != Status.CANCELLED:
            self._workspace.notifier.fail(f"{seen.run.name}: {jobs.why_stopped(seen.run, seen.state)}")

    def _follow(self, name: str) -> None:
        self._wanted = name
        if self.details:
            self.details.turn_to(self.details.curves)
        self._look()

    def _show_selection(self) -> None:
        selected = self.runs.selected
        for command in self.commands[1:]:
            self.buttons[command.title].setEnabled(command.enabled())
        broken = [seen for seen in selected if seen.state.status in (Status.FAILED, Status.KILLED)]
        self.problem.setText(jobs.why_stopped(broken[0].run, broken[0].state) if broken else "")
        self.problem.setVisible(bool(broken))
        if selected and not self.details:
            from annotator.train_tab.details import Details

            self.details = Details(self._workspace)
            self._splitter.replaceWidget(1, self.details)
            self.details.show()
            self.details.turn_to(self.details.results if selected[0].finished else self.details.curves)
        if self.details:
            self.details.show_runs(selected)
