"""The dialog that lists an experiment's runs, starts it, and goes on with an earlier one."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from annotator.parts.form import TYPING_MILLISECONDS, Form, PathField
from annotator.parts.table import Table
from annotator.parts.work import start
from annotator.tasks import one_shot
from annotator.train_tab.fields import Checklist, Tuning
from annotator.widgets import STRETCH, button, choice, column, label, row
from annotator.workspace import Workspace
from dataset.errors import OcuboxError
from dataset.progress import Progress
from dataset.words import counted
from training.catalog import MODELS, find_model
from training.experiments import PROTOCOLS, REPORT, experiments_folder
from training.experiments.conducting import conduct, stop
from training.experiments.design import Design, draft_design, list_designs
from training.experiments.measuring import Outcome
from training.experiments.plan import LISTING, Plan, listing, make_plan
from training.experiments.reporting import write_report

_ABOUT = (
    "Trains a paper's grid of runs on a frozen release of the labels, and writes its tables and a report."
)
_PROTOCOLS = (
    ("Regions: both at once, against each alone", "regions"),
    ("Sensors: within and across", "sensors"),
)


class ExperimentForm(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(workspace, parent, "Experiments", "Start", _ABOUT)
        self._designs = {design.name: design for design in list_designs(workspace.store)}
        self._plan: Plan | None = None
        self.protocol, self.name = choice(_PROTOCOLS), QComboBox(editable=True)
        self.name.addItems(list(self._designs))
        self.models, self.databases = Checklist(), Checklist()
        own = [model for design in self._designs.values() for model in design.models]
        self.models.offer({name: name for name in [*MODELS, *own]})
        self.databases.offer({database.name: database.name for database in workspace.databases})
        self.masks, self.seeds = PathField(), QSpinBox(minimum=1, maximum=20)
        self.scheduler = QLineEdit(placeholderText="This machine, or a Dask scheduler's tcp://HOST:8786")
        self.eyes = QCheckBox("Show the worst images themselves in the report")
        self.runs, self._summary = Table(LISTING), label(role="muted")
        self.report = button("Open report", lambda: _show(self._report_file()), "quiet")

        numbers = QFormLayout()
        self.tuning = Tuning(numbers)
        numbers.addRow("Seeds", self.seeds)
        lists = (
            column(label(title), box, STRETCH)
            for title, box in (("Models", self.models), ("Databases", self.databases))
        )
        self.add("Protocol", self.protocol)
        self.add("Name", self.name)
        self.fields.addRow(row(*lists, numbers, spacing=18))
        self.add("Masks", self.masks)
        self.add("Train on", self.scheduler)
        self.add("", self.eyes)
        self.body.addLayout(row(self._summary, STRETCH, self.report))
        self.body.addWidget(self.runs, 1)
        self.resize(940, 640)

        self._timer = one_shot(self, self._list, TYPING_MILLISECONDS)
        self.protocol.activated.connect(self._choose_protocol)
        self.name.editTextChanged.connect(self._choose_name)
        numbers_changed = (
            self.seeds.valueChanged,
            self.tuning.epochs.textChanged,
            self.tuning.batch.textChanged,
        )
        others = self.models.changed, self.databases.changed, self.masks.changed, self.tuning.size.activated
        for signal in (*numbers_changed, *others):
            signal.connect(lambda: self._changed())
        self._choose_protocol()

    def submit(self) -> None:
        if self._plan:
            _carry_out(
                self.workspace, self._plan, self.scheduler.text().strip() or None, self.eyes.isChecked()
            )
            self.accept()

    def refuse(self, error: BaseException) -> None:
        self.while_open(self._summary.clear)()
        super().refuse(error)

    def _begun(self) -> Design | None:
        return self._designs.get(self.name.currentText().strip())

    def _report_file(self) -> Path:
        return experiments_folder(self.workspace.store) / self.name.currentText().strip() / REPORT

    def _choose_protocol(self) -> None:
        self.models.tick_only(PROTOCOLS[self.protocol.currentData()])
        self.name.setEditText(self.protocol.currentData())
        self._choose_name()

    def _choose_name(self) -> None:
        """An experiment that has begun shows its own choices. Only its models and seeds can change."""
        if design := self._begun():
            self.protocol.setCurrentIndex(self.protocol.findData(design.protocol))
            self.models.tick_only(design.models)
            self.databases.tick_only(design.databases)
            self.seeds.setValue(len(design.seeds))
            self.masks.text.setText(design.masks or "")
            self.tuning.show(design.epochs, design.size, design.batch)
        for field in (self.databases, self.masks, *self.tuning.fields.values()):
            field.setEnabled(design is None)
        self.action.setText("Go on" if design else "Start")
        self.report.setVisible(design is not None and self._report_file().is_file())
        self._changed()

    def _changed(self) -> None:
        self._plan = None
        self.action.setEnabled(False)
        self.fields.setRowVisible(
            self.masks, any(find_model(name).needs_masks for name in self.models.ticked)
        )
        self._timer.start()

    def _given(self) -> dict[str, Any]:
        design, masks = self._begun(), self.masks.path
        given: dict[str, Any] = {"models": self.models.ticked}
        if design is None or len(design.seeds) != self.seeds.value():
            given["seeds"] = range(self.seeds.value())
        if design is None:
            given |= {"databases": self.databases.ticked, "masks": masks and str(masks.resolve())}
            given |= self.tuning.chosen
        return given

    def _list(self) -> None:
        store, protocol, name = (
            self.workspace.store,
            self.protocol.currentData(),
            self.name.currentText().strip(),
        )
        given = self._given()

        def plan() -> tuple[Plan, list[tuple[str, ...]]]:
            if () in (given["models"], given.get("databases")):
                raise OcuboxError("There is nothing to train: tick a model and a database.")
            made = make_plan(store, draft_design(store, protocol, name, given))
            return made, listing(store, made)

        def show(found: tuple[Plan, list[tuple[str, ...]]]) -> None:
            if self._timer.isActive():
                return  # the form has changed since
            self._plan, rows = found
            release = self._plan.design.release
            labels = f"the release {release}" if release else "today's labels"
            self._summary.setText(f"{counted(len(rows), 'run')} on {labels}. Finished ones are skipped.")
            self.runs.show_items(rows)
            self.action.setEnabled(True)

        self.problem.clear()
        self._summary.setText("Listing the runs…")
        self.runs.show_items([])
        self.fetch(plan, show)


def _carry_out(workspace: Workspace, plan: Plan, scheduler: str | None, eyes: bool) -> None:
    """Cancel stops the runs. Closing the window leaves those in this machine's queue training."""
    store, title = workspace.store, f"Experiment {plan.design.name}"
    if any(other.title == title for other in workspace.tasks.running):
        raise OcuboxError(f"{title} is running already: wait for it, or cancel it at the foot of the window.")
    folder, lines = plan.design.folder(store), list[str]()

    def work(progress: Progress) -> list[Outcome]:
        frozen, outcomes = conduct(store, plan, scheduler, progress, lines.append)
        write_report(folder, frozen, outcomes, eyes)
        return outcomes

    def done(outcomes: list[Outcome]) -> None:
        failed = sum(bool(outcome.problem) for outcome in outcomes)
        news = f"{title} has ended" + (f", and {counted(failed, 'run')} failed" if failed else "")
        workspace.notifier.inform(f"{news}. Its report is {folder / REPORT}", "\n".join(lines))
        if workspace.tab == "Train":
            _show(folder / REPORT)

    def ended() -> None:
        if task.cancelled:
            workspace.tasks.start(f"Stopping {plan.design.name}", lambda progress: stop(store, plan))
        workspace.reload()

    task = start(workspace, title, work, done, ended)


def _show(report: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(report))
