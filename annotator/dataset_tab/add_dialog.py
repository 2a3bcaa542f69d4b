"""Adding a folder of images, with a preview of what its paths say."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from annotator.parts.form import TYPING_MILLISECONDS, Form, PathField, choose_regions, region_choice
from annotator.parts.table import Table
from annotator.tasks import one_shot
from annotator.widgets import choice, label, set_role
from annotator.workspace import Workspace
from dataset.adding import sample_paths
from dataset.boxes import REGIONS, parse_regions
from dataset.databases import usable_name
from dataset.errors import OcuboxError
from dataset.layouts import Traits, known_layouts, parse_layout, recognise
from dataset.records import Database


class AddDialog(Form):
    """For a database's own folder, it changes that database's settings and picks up what is new."""

    def __init__(self, workspace: Workspace, parent: QWidget, folder: Path | None = None) -> None:
        about = "The images stay where they are, and are never written. Subfolders are included."
        super().__init__(workspace, parent, "Add a folder of images", "Add", about)
        self.folder = PathField(folder)
        self.name = QLineEdit()
        self.pattern = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.pattern.addItems(["", *(layout.name for layout in known_layouts())])
        if typed := self.pattern.lineEdit():
            typed.setPlaceholderText("Recognise it, or type a pattern such as {subject}_{side}_*.png")
        self.regions = region_choice()
        self.spectrum = choice([("As the layout says", None), ("Near infrared", "nir"), ("Visible", "vis")])
        self.verdict = label(wrap=True)
        self.preview = Table(("Image", "Subject", "Side", "Sensor", "Spectrum"))
        self.preview.setMinimumHeight(190)
        self.add("Folder", self.folder)
        self.add("Name", self.name)
        self.add("Label", self.regions)
        self.add("Spectrum", self.spectrum)
        self.add("Layout", self.pattern)
        self.add("", label("Fields: {subject} {side} {sensor} {spectrum}. Wildcards: * ? **/", "muted"))
        self.body.addWidget(self.verdict)
        self.body.addWidget(self.preview, 1)
        self.resize(720, 560)

        self._paths: list[str] = []
        self._known: Database | None = None
        self._typing = one_shot(self, self._look, TYPING_MILLISECONDS)
        self.folder.changed.connect(self._typing.start)
        self.pattern.editTextChanged.connect(self._read_paths)
        self._look()

    def submit(self) -> None:
        if not (folder := self.folder.path) or not folder.is_dir():
            raise OcuboxError("That is not a folder; choose the one that holds the images.")
        if layout := self.pattern.currentText().strip():
            parse_layout(layout)
        # Enter can come before the folder is known as a database's, whose regions must then stay.
        chosen = parse_regions(self.regions.currentData())
        self.workspace.add_folder(
            folder,
            self.name.text().strip() or None,
            spectrum=self.spectrum.currentData(),
            layout=layout or None,
            regions=chosen if self._known or chosen != REGIONS else None,
        )
        self.accept()

    def _look(self) -> None:
        self._paths = []
        self._show_known(None)
        self._read_paths()
        if folder := self.folder.path:
            databases = self.workspace.databases

            def work() -> tuple[list[str], Database | None]:
                root = folder.resolve()
                return sample_paths(root), next((db for db in databases if db.lies_at(root)), None)

            self.fetch(work, lambda found: self._found(folder, *found))

    def _found(self, folder: Path, paths: list[str], known: Database | None) -> None:
        self._paths = paths
        self.name.setPlaceholderText(known.name if known else usable_name(folder.name))
        self._show_known(known)
        if known:
            self.name.clear()
            choose_regions(self.regions, known.regions)
            self.spectrum.setCurrentIndex(max(0, self.spectrum.findData(known.spectrum)))
            self.pattern.setEditText(known.layout or "")
        self._read_paths()

    def _show_known(self, known: Database | None) -> None:
        self._known = known
        self.name.setEnabled(not known)
        self.heading.setText(f"Settings of {known.name}" if known else self.windowTitle())
        self.action.setText("Save, and add again" if known else "Add")

    def _read_paths(self) -> None:
        self.problem.clear()
        root, text = (self.folder.path or Path()).absolute(), self.pattern.currentText().strip()
        layout = None
        with suppress(OcuboxError):  # it is being typed; `submit` says what is wrong with it
            layout = parse_layout(text) if text else recognise(root, self._paths)
        read = [(layout and layout.read(root, path)) or Traits() for path in self._paths]
        rows = [
            (path, *(fact or "?" for fact in traits)) for path, traits in zip(self._paths, read, strict=True)
        ]
        self.preview.show_items(rows)
        named = [traits.subject for traits in read if traits.subject]
        if not read:
            verdict = "Choose a folder to see what its paths say."
        elif text and not layout:
            verdict = "That is not a pattern yet."
        elif text and not any(map(any, read)):
            verdict = "The pattern fits none of these paths. It has to match to their end, suffix included."
        elif layout and named:
            verdict = f"{layout.name} gives a subject for {len(named)} of the first {len(read)} images"
            verdict += f"; {layout.inferred}." if layout.inferred else "."
        else:
            verdict = (
                "Subjects are unknown. You can add the images, but a split cannot keep a person on one side."
            )
        self.verdict.setText(verdict)
        set_role(self.verdict, "muted" if not read else "good" if len(named) == len(read) else "warning")
