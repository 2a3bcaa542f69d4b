"""Importing labels: first a preview, in which classes can be mapped, and then the import itself."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QPlainTextEdit, QWidget

from annotator.parts.form import Form, PathField, chosen_names, database_choice
from annotator.parts.work import start_change, tell
from annotator.widgets import choice, label
from annotator.workspace import Workspace
from dataset.boxes import REGIONS, Region
from dataset.errors import OcuboxError
from exports.import_report import ImportReport
from exports.importing import import_labels
from exports.options import FORMAT_TITLES, IMPORT_FORMATS, ImportOptions

_FILES = "Labels (*.csv *.tsv *.json *.xml *.txt *.yaml *.yml);;All files (*)"
_MOST_CLASSES = 18
_CLASSES_IN_A_ROW = 3
_MOST_PROBLEMS = 1000


class ImportDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = "For images that the project has. Nothing is written until you have seen the preview."
        super().__init__(workspace, parent, "Import labels", "Preview", about)
        self.source = PathField(files=_FILES)
        self.format = choice(
            [("Recognise it", None), *((FORMAT_TITLES[name], name) for name in IMPORT_FORMATS)]
        )
        self.database = database_choice(workspace)
        self.origin = choice(
            [("Tell from the files", None), ("1, the standard", 1), ("0, as in labelImg", 0)]
        )
        self.replace = QCheckBox("Replace labels made in the app too; they stay in the history")
        self.skip_empty = QCheckBox("Leave an image that is listed with no box unlabelled")
        self.classes: dict[str, QComboBox] = {}
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(10)
        self.report = QPlainTextEdit(readOnly=True)
        self.add("Labels", self.source)
        self.add("Format", self.format)
        self.add("Database", self.database)
        self.add("First pixel", self.origin)
        self.add("", self.replace)
        self.add("", self.skip_empty)
        self.add("Classes", self._grid)
        self.body.addWidget(self.report, 1)
        self.resize(760, 560)

        self._mapped: dict[str, Region | None] = {}
        self._previewed: ImportOptions | None = None
        self.source.changed.connect(self._start_over)
        self.source.browsed.connect(self._preview)
        for box in (self.format, self.database, self.origin):
            box.currentIndexChanged.connect(self._preview)
        for tick in (self.replace, self.skip_empty):
            tick.toggled.connect(self._preview)
        self._start_over()

    def submit(self) -> None:
        if not (path := self.source.path):
            raise OcuboxError("There is nothing to import yet; choose a file or a folder of labels.")
        if not self._previewed:
            self._preview()
            return
        workspace = self.workspace
        start_change(
            workspace,
            f"Importing {path.name}",
            partial(import_labels, workspace.store, path, replace(self._previewed, preview=False)),
            lambda report: tell(workspace, report.summary(), report.problems()[:_MOST_PROBLEMS]),
        )
        self.accept()

    def refuse(self, error: BaseException) -> None:
        self.while_open(self.report.setPlaceholderText)("")
        super().refuse(error)

    def _start_over(self) -> None:
        self._mapped.clear()
        self._offer_classes({})
        self.fields.setRowVisible(self.origin, False)
        self._drop_preview()

    def _drop_preview(self) -> None:
        self.stop()
        self._previewed = None
        self.action.setText("Preview")
        self.problem.clear()
        self.report.clear()
        self.report.setPlaceholderText("The preview appears here.")

    def _preview(self) -> None:
        self._drop_preview()
        if path := self.source.path:
            self.report.setPlaceholderText("Reading…")
            options = self._options()
            work = partial(import_labels, self.workspace.store, path, options)

            def done(report: ImportReport) -> None:
                if (path, options) == (self.source.path, self._options()):
                    self._show(report)

            self.run(f"Reading {path.name}", work, self.while_open(done))

    def _options(self) -> ImportOptions:
        return ImportOptions(
            self.format.currentData(),
            chosen_names(self.database),
            dict(self._mapped),
            self.replace.isChecked(),
            preview=True,
            skip_empty=self.skip_empty.isChecked(),
            voc_origin=self.origin.currentData(),
        )

    def _show(self, report: ImportReport) -> None:
        self.report.setPlainText("\n".join([*report.summary(), "", *report.problems()[:_MOST_PROBLEMS]]))
        self.fields.setRowVisible(self.origin, report.format == "voc")
        if list(self.classes) != list(report.classes)[:_MOST_CLASSES]:
            self._offer_classes(report.classes)
        self._previewed = self._options()
        self.action.setText("Import")
        self.action.setEnabled(report.changes_anything)

    def _offer_classes(self, found: Mapping[str, Region | None]) -> None:
        while item := self._grid.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        self.classes = {}
        for number, (name, region) in enumerate(list(found.items())[:_MOST_CLASSES]):
            box = self.classes[name] = choice([("left out", None), *((one, one.value) for one in REGIONS)])
            box.setCurrentIndex(box.findData(region.value) if region else 0)
            box.currentIndexChanged.connect(partial(self._map, name))
            line, place = divmod(number, _CLASSES_IN_A_ROW)
            self._grid.addWidget(label(f"“{name:.20}” is"), line, 2 * place)
            self._grid.addWidget(box, line, 2 * place + 1)
        self._grid.setColumnStretch(2 * _CLASSES_IN_A_ROW, 1)
        self.fields.setRowVisible(self._grid, bool(found))

    def _map(self, name: str, index: int) -> None:
        self._mapped[name] = (None, *REGIONS)[index]
        self._preview()
