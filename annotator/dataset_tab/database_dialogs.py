"""Small dialogs that change one database: its name, its folder, its pre-fill, and removing it."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from annotator.parts.form import Form, PathField
from annotator.parts.work import start, tell
from annotator.widgets import button, choice, label, row
from annotator.workspace import Workspace
from dataset.databases import update_database
from dataset.errors import OcuboxError
from dataset.maintenance import relink, remove_database, work_in
from dataset.progress import Progress
from dataset.records import Database
from dataset.words import counted
from prefill.calibration import follow_model
from prefill.detector import BUNDLED, DAUGMAN
from prefill.fill import FillReport, prefill
from prefill.styles import Style
from training.aid import model_name
from training.run import Run
from training.runs import runs_with_models

_STYLES = {
    Style.COARSE: "Coarse: the whole iris, with a margin",
    Style.FINE: "Fine: the square around the whole iris",
    Style.TIGHT: "Tight: only the iris that is visible",
}


class RenameDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget, database: Database) -> None:
        super().__init__(workspace, parent, f"Rename {database.name}", "Rename")
        self._database, self.name = database, QLineEdit(database.name)
        self.name.selectAll()
        self.add("Name", self.name)

    def submit(self) -> None:
        database = self._database
        rename = partial(update_database, self.workspace.store, database, name=self.name.text().strip())
        self.change("Renaming", lambda: [f"{database.name} is now called {rename().name}."])


class RelinkDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget, database: Database) -> None:
        about = f"They were in {database.root}. They are known by their content, and keep their labels."
        super().__init__(workspace, parent, f"Where are the images of {database.name} now?", "Relink", about)
        self._database, self.folder = database, PathField()
        self.add("Folder", self.folder)

    def submit(self) -> None:
        if not (folder := self.folder.path) or not folder.is_dir():
            raise OcuboxError("That is not a folder; choose the one that the images moved to.")
        self.workspace.scan("Relinking", partial(relink, self.workspace.store, [self._database], folder))
        self.accept()


class RemoveDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget, database: Database) -> None:
        about = "Its image files stay, and so does what releases hold of it."
        super().__init__(workspace, parent, f"Remove {database.name} from the project?", "Remove", about)
        self._database, self._worked = database, 0
        self.loss = label(role="warning", wrap=True)
        self.body.addWidget(self.loss)
        self.action.setDefault(False)
        self.run("Counting labels", lambda _: work_in(workspace.store, database), self.while_open(self._warn))

    def submit(self) -> None:
        store, database, with_labels = self.workspace.store, self._database, bool(self._worked)

        def work() -> list[str]:
            remove_database(store, database, with_labels)
            return [f"Removed {database.name}."]

        self.change("Removing", work)

    def _warn(self, worked: int) -> None:
        self._worked = worked
        if worked:
            backup = "" if self.workspace.store.on_server else " A backup is made first."
            self.loss.setText(f"The labels and history of {counted(worked, 'image')} go with it.{backup}")
            self.action.setText("Remove, with its labels")


class PrefillDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget, database: Database) -> None:
        about = "It proposes boxes on every image that waits for a label, and never touches a person's work."
        super().__init__(workspace, parent, f"Pre-fill {database.name}", "Pre-fill", about)
        self._database = database
        self.model = choice([(f"As now: {model_name(database)}", None), ("Daugman's operator", DAUGMAN)])
        if database.model:
            self.model.insertItem(1, "The bundled model", BUNDLED)
        self.box_style = choice((title, style.value) for style, title in _STYLES.items())
        self.box_style.setCurrentIndex(self.box_style.findData(database.style))
        models = row(self.model, button("ONNX file…", self._browse))
        models.setStretch(0, 1)
        self.add("Model", models)
        self.add("Iris box", self.box_style)
        self.add("", label("A model that was trained on boxes keeps their style.", "muted"))
        self.fetch(partial(runs_with_models, workspace.store), self._offer_runs)

    def submit(self) -> None:
        workspace, database = self.workspace, self._database
        chosen = self.model.currentData(), self.box_style.currentData()

        def ended() -> None:
            workspace.prefiller.enable(workspace.preferences.get("prefill", True))
            workspace.reload()

        def work(progress: Progress) -> FillReport:
            (report,) = prefill(workspace.store, [database], *chosen, progress)
            follow_model(workspace.store, report.database)
            return report

        def done(report: FillReport) -> None:
            tell(workspace, report.summary(), [f"{path}: {why}" for path, why in report.unreadable])

        workspace.prefiller.enable(False)  # it would do the same images, with the former model
        start(workspace, "Pre-filling", work, done, ended)
        self.accept()

    def _offer_runs(self, runs: list[Run]) -> None:
        for run in runs:
            self.model.addItem(f"Run {run.name}", run.folder)

    def _browse(self) -> None:
        if file := QFileDialog.getOpenFileName(self, "Choose a model", "", "ONNX models (*.onnx)")[0]:
            self.model.addItem(Path(file).name, Path(file))
            self.model.setCurrentIndex(self.model.count() - 1)
