"""Small dialogs that change the project: split it, freeze a release, forget a subject."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QWidget

from annotator.notifier import show_text
from annotator.parts.form import Form, chosen_names, database_choice
from annotator.parts.work import start_change
from annotator.widgets import ask, choice
from annotator.workspace import Workspace
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.forgetting import Erasure, find_subject
from dataset.releases import freeze
from dataset.splits import DEFAULT_RATIOS, split
from dataset.words import counted
from training.consent import withdraw


class SplitDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = "Each database is split by itself. Exact duplicates always stay on one side."
        super().__init__(workspace, parent, "Split into train, test and validation", "Split", about)
        self.database = database_choice(workspace)
        self.ratios = QLineEdit(DEFAULT_RATIOS)
        self.by = choice([("Subject: a person stays on one side", True), ("Image, as in the paper", False)])
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.reset = QCheckBox("Also move the images that have a side")
        self.add("Database", self.database)
        self.add("Train/test/val", self.ratios)
        self.add("By", self.by)
        self.add("Seed", self.seed)
        self.add("", self.reset)

    def submit(self) -> None:
        store, names, reset = self.workspace.store, chosen_names(self.database), self.reset.isChecked()
        settings = self.ratios.text().replace(" ", ""), self.seed.value(), self.by.currentData(), reset
        why = "Models that are trained already may then be tested on images that they saw."
        if reset and not ask(self, "Give every image a new side?", "Split again", why):
            return

        def work() -> list[str]:
            report = split(store, list_databases(store, names), *settings)
            return [*report.summary(), *report.warnings()]

        self.change("Splitting", work)


class FreezeDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = "A release exports the labels and split of this moment, whatever is edited later."
        super().__init__(workspace, parent, "Freeze a release", "Freeze", about)
        self.name = QLineEdit(placeholderText="Such as v1")
        self.add("Name", self.name)

    def submit(self) -> None:
        self.change("Freezing", partial(freeze, self.workspace.store, self.name.text()))


class ForgetDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = (
            "For someone who has withdrawn consent. You see how many images it is before anything is erased."
        )
        super().__init__(workspace, parent, "Forget a subject", "Find", about)
        self.subject = QLineEdit(placeholderText="As the paths have it, such as 007")
        self.database = database_choice(workspace)
        self.add("Subject", self.subject)
        self.add("Database", self.database)

    def submit(self) -> None:
        wanted = self.subject.text().strip(), self.database.currentData()
        if not wanted[0]:
            raise OcuboxError("Say which subject is to be forgotten.")
        self.run(
            "Finding", lambda _: find_subject(self.workspace.store, *wanted), self.while_open(self._confirm)
        )

    def _confirm(self, erasure: Erasure) -> None:
        workspace, window = self.workspace, self.parentWidget()
        question = f"Erase subject {erasure.subject} of {erasure.database} for good?"
        records = f"The records of {counted(len(erasure.image_ids), 'image')}"
        if window and ask(
            self, question, "Erase", f"{records} go from the store, its releases and its backups."
        ):
            start_change(
                workspace,
                "Forgetting",
                partial(withdraw, workspace.store, erasure),
                lambda lines: show_text(window, "The subject is forgotten.", "\n\n".join(lines)),
            )
            self.accept()
