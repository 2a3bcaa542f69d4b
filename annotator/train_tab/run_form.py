"""The form that starts a run."""

from collections import Counter
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QFormLayout, QLineEdit, QSpinBox, QWidget

from annotator.parts.form import PathField, region_choice
from annotator.parts.work import attempt
from annotator.train_tab.fields import Checklist, DeviceChoice, Tuning, narrow
from annotator.widgets import STRETCH, button, choice, column, label, row
from annotator.workspace import Workspace
from dataset import entries
from dataset.boxes import REGIONS, parse_regions
from dataset.progress import Progress
from dataset.revisions import LABEL_STATES
from training import jobs
from training.catalog import MODELS, find_model
from training.manifest import prepare_run, suggest_name
from training.run import Settings
from training.runs import is_neural

_ULTRALYTICS = "ultralytics:"


class RunForm(QWidget):
    queued = Signal(str)
    """With the run's name."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.databases = Checklist()
        self.model = narrow(choice((name, name) for name in MODELS))
        self._about = label(role="muted", wrap=True)
        self.weights = QLineEdit(placeholderText="yolo26n")
        self._weights = row(self.weights, button("File…", self._browse_weights))
        self.masks = PathField()
        self.regions = narrow(region_choice())
        self.device = DeviceChoice(workspace)
        self.pretrained = QCheckBox("Download a pretrained backbone")
        self.name, self.seed = QLineEdit(), QSpinBox(maximum=2**31 - 1)
        self.train = button("Train", self._submit, "primary")
        self.problem, self._no_device = label(role="bad", wrap=True), label(role="warning", wrap=True)
        for text in (self.problem, self._no_device):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

        form = self._form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("Model", self.model)
        form.addRow(self._about)
        form.addRow("Weights", self._weights)
        form.addRow("Masks", self.masks)
        form.addRow(self.pretrained)
        form.addRow("Regions", self.regions)
        form.addRow("Device", self.device)
        self.tuning = Tuning(form)
        form.addRow("Seed", self.seed)
        form.addRow("Name", self.name)
        top = label("New run", "heading"), label("Databases, pooled into one model", "muted"), self.databases
        self.setLayout(column(*top, form, self.train, self.problem, self._no_device, STRETCH, margin=14))

        self.model.currentIndexChanged.connect(self._fit_model)
        self.weights.textChanged.connect(self._suggest_name)
        self.name.returnPressed.connect(self.train.click)
        self.device.failed.connect(self._no_device.setText)
        self.databases.offer({database.name: database.name for database in workspace.databases})
        self._fit_model()

    def count_labels(self) -> None:
        self.problem.clear()  # there may be enough by now
        store, labelled = self._workspace.store, entries.Selection(states=LABEL_STATES)
        self._workspace.tasks.fetch(self, lambda: entries.tally(store, labelled, "database_id"), self._offer)

    def _offer(self, counts: Counter[tuple[Any, ...]]) -> None:
        databases = self._workspace.databases
        self.databases.offer({db.name: f"{db.name}  ({counts[db.id,]:,} labelled)" for db in databases})

    def _model_name(self) -> str:
        name, weights = self.model.currentData(), self.weights.text().strip().strip('"')
        return _ULTRALYTICS + weights if weights and name.startswith(_ULTRALYTICS) else name

    def _fit_model(self) -> None:
        """Show only the fields that the model has a use for."""
        name = self.model.currentData()
        model = find_model(name)
        self._about.setText(f"{model.summary}.")
        self._form.setRowVisible(self._weights, name.startswith(_ULTRALYTICS))
        self._form.setRowVisible(self.masks, model.needs_masks)
        self._form.setRowVisible(self.pretrained, model.can_be_pretrained)
        self._form.setRowVisible(self.regions, model.regions == REGIONS)
        for field in (self.device, *self.tuning.fields.values()):
            self._form.setRowVisible(field, is_neural(name))
        self.problem.clear()
        self._suggest_name()

    def _suggest_name(self) -> None:
        self.name.setPlaceholderText(suggest_name(self._workspace.store, self._model_name()))

    def _browse_weights(self) -> None:
        if found := QFileDialog.getOpenFileName(self, "Choose weights", "", "Ultralytics weights (*.pt)")[0]:
            self.weights.setText(found)

    def _settings(self) -> Settings:
        name = self._model_name()
        model, masks = find_model(name), self.masks.path
        return Settings(
            name,
            parse_regions(self.regions.currentData()) if model.regions == REGIONS else model.regions,
            pretrained=model.can_be_pretrained and self.pretrained.isChecked(),
            seed=self.seed.value(),
            masks=str(Path.resolve(masks)) if masks and model.needs_masks else None,
            **{**self.tuning.chosen, "device": self.device.currentData()} if is_neural(name) else {},
        )

    def _submit(self) -> None:
        self.problem.clear()
        store, settings, databases = self._workspace.store, self._settings(), self.databases.ticked
        if not databases:
            self.problem.setText("There is no database to train on: tick one, or add a folder of images.")
            return
        name = self.name.text().strip() or suggest_name(store, settings.model)
        news: list[str] = []

        def queue(progress: Progress) -> None:
            jobs.submit(prepare_run(store, name, settings, databases, news.append, progress))

        def done(_: None) -> None:
            if news:
                self._workspace.reload()
                self._workspace.notifier.inform("\n".join(news))
            self.name.clear()
            self._suggest_name()
            self.queued.emit(name)

        self.train.setEnabled(False)
        attempt(
            self._workspace,
            f"Preparing {name}",
            queue,
            done,
            lambda error: self.problem.setText(str(error)),
            lambda: self.train.setEnabled(True),
        )
