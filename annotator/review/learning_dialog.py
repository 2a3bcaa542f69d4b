"""What a database's pre-fill has learnt, and the settings for it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from annotator.parts.form import Form
from annotator.widgets import STRETCH, button, choice, label, row
from annotator.workspace import Workspace
from dataset.errors import OcuboxError
from dataset.records import Database
from dataset.store import Store
from prefill import learnt
from prefill.calibration import describe_margins
from training import aid

_ABOUT = (
    "Proposals take on your margins after a few corrections, and the model is fine-tuned as labels come in. "
    "A few images are drawn blind, with no proposal shown, to check how good the proposals are."
)


class LearningDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget, database_id: int | None) -> None:
        super().__init__(workspace, parent, "Learning", "Save", _ABOUT)
        self.choice = choice((database.name, database.id) for database in workspace.databases)
        self.choice.setCurrentIndex(max(0, self.choice.findData(database_id)))
        self.model, self.margins, self.accepted_share, self.estimate = (label(wrap=True) for _ in range(4))
        self.blind = QDoubleSpinBox(suffix="% of images", decimals=1, maximum=100)
        self.automatic = QCheckBox("Fine-tune by itself, in the background")
        self.learn = button("Fine-tune now", partial(self._run, "Starting", aid.resume_or_begin))
        self.back = button("Go back to the model before", partial(self._run, "Going back", aid.go_back))
        self.add("Database", self.choice)
        self.add("Model", self.model)
        self.add("", row(self.learn, self.back, STRETCH))
        self.add("Margins", self.margins)
        self.add("In use", self.accepted_share)
        self.add("Blind check", self.estimate)
        self.add("Drawn blind", row(self.blind, STRETCH))
        self.add("", self.automatic)
        self.choice.activated.connect(self._show_settings)
        workspace.learning.changed.connect(self._show_facts)
        self._show_settings()

    @property
    def _database(self) -> Database | None:
        return next((each for each in self.workspace.databases if each.id == self.choice.currentData()), None)

    def submit(self) -> None:
        share, automatic = self.blind.value() / 100, self.automatic.isChecked()

        def save(store: Store, database: Database) -> None:
            learnt.set_blind_share(store, database, share)
            learnt.set_automatic(store, database, automatic)

        self._run("Saving the settings", save, self.accept)

    def _run(
        self, title: str, work: Callable[[Store, Database], object], then: Callable[[], object] = lambda: None
    ) -> None:
        workspace, database = self.workspace, self._database
        if database is None or self.busy:
            return

        def done(_: object) -> None:
            workspace.learning.wake()
            self.while_open(then)()

        self.problem.clear()
        self.run(title, lambda _: work(workspace.store, learnt.current(workspace.store, database)), done)

    def _show_settings(self) -> None:
        if database := self._database:
            self.blind.setValue(100 * learnt.blind_share(database))
            self.automatic.setChecked(learnt.is_automatic(self.workspace.store, database))
        self._show_facts()

    def _show_facts(self) -> None:
        if (database := self._database) is None:
            return
        standing = self.workspace.learning.standings.get(database.id)
        accepted, estimate, training = standing or (None, None, "")
        lines = [
            aid.model_name(database),
            (training and f"Fine-tuning: {training}") or aid.last_outcome(database),
        ]
        try:
            aid.check_installed()
        except OcuboxError as error:
            lines.append(f"Only the margins are learnt. {error}")
        self.model.setText("\n".join(str(line) for line in lines if line))
        self.accepted_share.setText(str(accepted or "Too few proposals have been judged yet."))
        self.estimate.setText(str(estimate or "No image has been drawn blind yet."))
        self.learn.setEnabled(not training and self.workspace.prefiller.enabled)
        self.back.setEnabled(aid.can_go_back(database))
        self.fetch(partial(describe_margins, self.workspace.store, database), self.margins.setText)
