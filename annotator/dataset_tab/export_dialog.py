"""Choosing what to export, and where."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from annotator.parts.form import Form, PathField, chosen_names, database_choice, region_choice
from annotator.parts.work import start, tell
from annotator.widgets import choice
from annotator.workspace import Workspace
from dataset.boxes import parse_regions
from dataset.databases import usable_name
from dataset.errors import OcuboxError
from dataset.records import Split
from dataset.releases import Release, list_releases
from exports.exporting import ExportReport, export
from exports.options import EXPORT_FORMATS, FORMAT_TITLES, ExportOptions


class ExportDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget, release: str | None = None) -> None:
        about = "It replaces an earlier export in the same folder, and never any other file."
        super().__init__(workspace, parent, "Export labels", "Export", about)
        self.format = choice((FORMAT_TITLES[name], name) for name in EXPORT_FORMATS)
        self.format.setCurrentIndex(max(0, self.format.findData(workspace.preferences.get("export format"))))
        self.release = choice([("As they are now", None)])
        self.database = database_choice(workspace)
        self.split = choice([("All", None), *((side.value, side.value) for side in Split)])
        self.regions = region_choice()
        self.images = QCheckBox("Add upright copies of the images")
        self.proposals = QCheckBox("Add proposals, marked as such, for images with no label")
        self.out = PathField()
        self.add("Format", self.format)
        self.add("Labels", self.release)
        self.add("Database", self.database)
        self.add("Split", self.split)
        self.add("Regions", self.regions)
        self.add("", self.images)
        self.add("", self.proposals)
        self.add("To folder", self.out)

        self._suggested: Path | None = None
        if release:
            self.release.addItem(f"Release {release}", release)
            self.release.setCurrentIndex(1)
        else:
            self.fetch(partial(list_releases, workspace.store), self._offer_releases)
        for box in (self.format, self.release, self.database, self.split):
            box.currentIndexChanged.connect(self._follow_choices)
        self._follow_choices()

    def submit(self) -> None:
        if not (out := self.out.path):
            raise OcuboxError("There is no folder to export to; choose one.")
        workspace = self.workspace
        options = ExportOptions(
            self.format.currentData(),
            chosen_names(self.database),
            chosen_names(self.split),
            parse_regions(self.regions.currentData()),
            self.release.currentData(),
            self.proposals.isEnabled() and self.proposals.isChecked(),
            self.images.isChecked(),
        )

        def done(report: ExportReport) -> None:
            lines = report.summary()
            tell(workspace, lines, lines if report.left_out or report.notes else ())  # with details, it stays

        workspace.preferences.set("export format", options.format)
        start(workspace, "Exporting", partial(export, workspace.store, out, options), done)
        self.accept()

    def _offer_releases(self, releases: list[Release]) -> None:
        for release in reversed(releases):
            self.release.addItem(f"Release {release.name}", release.name)

    def _follow_choices(self) -> None:
        """Each choice gets a folder of its own, until the user names one."""
        self.proposals.setEnabled(not self.release.currentData())
        if self.out.path == self._suggested:
            parts = (box.currentData() for box in (self.release, self.database, self.split, self.format))
            name = usable_name("-".join(filter(None, parts)))
            self._suggested = self.workspace.store.folder / "exports" / name
            self.out.text.setText(str(self._suggested))
