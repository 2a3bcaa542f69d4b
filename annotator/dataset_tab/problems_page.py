"""What `check` finds, as a list that opens each image."""

from collections import Counter
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from annotator.parts.form import database_options, refill
from annotator.parts.table import Table
from annotator.parts.work import start
from annotator.widgets import STRETCH, button, choice, column, label, row
from annotator.workspace import Workspace
from dataset.checks import check
from dataset.findings import Finding
from dataset.listing import fetch_images

_ABOUT = "A check looks for misplaced and odd boxes, duplicates, leaks across the split, and missing files."


class ProblemsPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._findings: list[Finding] = []
        self._names: dict[int, str] = {}
        self.start = button("Check", self._check, "primary")
        self.thorough = QCheckBox("Read every image too: slower, and finds changed files and near duplicates")
        self.thorough.setChecked(True)
        self.kind, self.database = choice([]), choice([])
        self.open_all = button("Open all listed", lambda: self._open(*self.table.items))
        self.note = label(_ABOUT, "muted", wrap=True)
        self.table = Table(("Problem", "Database", "Image", "Detail"), self._cells)
        self.table.activated.connect(lambda index: self._open(self.table.items[index.row()]))
        for box in (self.kind, self.database):
            box.activated.connect(self._filter)
        bar = row(self.start, self.thorough, STRETCH, self.database, self.kind, self.open_all)
        self.setLayout(column(bar, self.note, self.table))
        self._offer_filters()
        workspace.databases_changed.connect(self._drop_the_gone)

    def _drop_the_gone(self) -> None:
        """Such as a forgotten subject's images."""
        store, findings = self.workspace.store, self._findings

        def left() -> list[Finding]:
            there = fetch_images(store, {image.id for finding in findings for image in finding.images})
            return [finding for finding in findings if all(image.id in there for image in finding.images)]

        def show(kept: list[Finding]) -> None:
            if self._findings is findings and len(kept) < len(findings):
                self._findings = kept
                self._offer_filters()

        self.workspace.tasks.fetch(self, left, show)

    def _check(self) -> None:
        workspace = self.workspace
        self.start.setEnabled(False)
        self._names |= {database.id: database.name for database in workspace.databases}
        work = partial(check, workspace.store, workspace.databases, self.thorough.isChecked())
        start(workspace, "Checking", work, self._list, lambda: self.start.setEnabled(True))

    def _list(self, findings: list[Finding]) -> None:
        self._findings = findings
        advice = "Double-click one, or press Enter, to open its images. Check again to see what is left."
        self.note.setText(advice if findings else "No problems found.")
        self._offer_filters()

    def _offer_filters(self) -> None:
        counts = Counter(finding.kind for finding in self._findings)
        kinds = [(f"{kind} ({count:,})", kind.value) for kind, count in counts.items()]
        refill(self.kind, [(f"All problems ({counts.total():,})", None), *kinds])
        refill(self.database, database_options(self.workspace))
        for part in (self.kind, self.database, self.open_all):
            part.setVisible(bool(self._findings))
        self._filter()

    def _filter(self) -> None:
        found = self._findings
        if kind := self.kind.currentData():
            found = [one for one in found if one.kind == kind]
        if database_id := self.database.currentData():
            found = [one for one in found if any(image.database_id == database_id for image in one.images)]
        self.table.show_items(found)
        self.open_all.setEnabled(bool(found))

    def _cells(self, finding: Finding) -> tuple[str, ...]:
        image = finding.images[0]
        return finding.kind, self._names.get(image.database_id, ""), image.path, finding.detail

    def _open(self, *findings: Finding) -> None:
        ids = dict.fromkeys(image.id for finding in findings for image in finding.images)
        first = findings[0]
        self.workspace.open_images(list(ids), "Problems" if findings[1:] else f"{first.kind}: {first.detail}")
