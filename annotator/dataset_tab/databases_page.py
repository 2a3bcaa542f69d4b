"""Every database's counts, and the facts, plots and actions of the one that is selected."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QSizePolicy, QWidget

from annotator.dataset_tab.add_dialog import AddDialog
from annotator.dataset_tab.database_dialogs import PrefillDialog, RelinkDialog, RemoveDialog, RenameDialog
from annotator.dataset_tab.facts import HEADER, cells, facts
from annotator.parts.live_page import NOT_COUNTED, LivePage
from annotator.parts.table import Table
from annotator.widgets import STRETCH, button, column, label, row, set_role, tooltip
from annotator.workspace import Workspace
from dataset.databases import list_databases
from dataset.records import Database
from dataset.statistics import Summary, sample_boxes, summarise

if TYPE_CHECKING:
    from annotator.dataset_tab.box_plots import BoxPlots, Sample

_FACTS_WIDTH = 380


class DatabasesPage(LivePage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Counting images")
        self._gone: set[int] = set()
        self.table = Table(HEADER, lambda summary: cells(summary, summary.database.id not in self._gone))
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.table.horizontalScrollBar().rangeChanged.connect(self._fit_table)
        self.note = label("Counting…", "muted")
        self.name, self.folder = label(role="heading"), label(role="muted")
        for part in (self.name, self.folder):  # however long, they never widen the window
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.facts = {
            title: label(wrap=True) for title in facts(Summary(Database(0, "", workspace.store.folder, ())))
        }
        self.plots: BoxPlots | None = None
        actions: dict[str, Callable[[Database], object]] = {
            "Add again": lambda database: workspace.add_folder(database.root),
            "Settings…": lambda database: AddDialog(workspace, self, database.root).open(),
            "Pre-fill…": lambda database: PrefillDialog(workspace, self, database).open(),
            "Relink…": lambda database: RelinkDialog(workspace, self, database).open(),
            "Rename…": lambda database: RenameDialog(workspace, self, database).open(),
            "Remove…": lambda database: RemoveDialog(workspace, self, database).open(),
        }
        buttons = [button(title, partial(self._act, action)) for title, action in actions.items()]
        buttons[0].setToolTip("Pick up new, moved, changed and missing files")

        listing = QWidget()
        listing.setFixedWidth(_FACTS_WIDTH)
        form = QFormLayout(listing, horizontalSpacing=14, verticalSpacing=8)
        form.setContentsMargins(0, 0, 8, 0)
        for title, value in self.facts.items():
            heading = label(title, "muted")
            for part in (heading, value):
                part.setAlignment(Qt.AlignmentFlag.AlignTop)
            form.addRow(heading, value)
        self._beside = row(listing, STRETCH)
        self.details = QWidget()
        bar = row(self.name, *buttons)
        bar.setStretch(0, 1)
        layout = column(bar, self.folder, self._beside)
        layout.setStretch(2, 1)
        self.details.setLayout(layout)
        self.details.hide()
        page = column(self.table, self.note, self.details, spacing=12)
        page.setStretch(0, 5)
        page.setStretch(2, 6)
        page.addStretch(0)
        self.setLayout(page)
        self._fit_table()

    def read(self) -> tuple[list[Summary], set[int]]:
        databases = list_databases(store := self.workspace.store)
        return summarise(store, databases), {db.id for db in databases if not db.root.is_dir()}

    def stopped(self) -> None:
        self.note.setText(NOT_COUNTED)
        self.note.show()

    def present(self, found: tuple[list[Summary], set[int]]) -> None:
        summaries, self._gone = found
        self.table.viewport().update()
        if summaries != self.table.items:
            before, listed = self.table.current, {summary.database.id for summary in self.table.items}
            ids = [summary.database.id for summary in summaries]
            self.table.show_items(summaries)
            self._fit_table()
            wanted = max(set(ids) - listed, default=before.database.id) if before else None  # a new one first
            self.table.selectRow(ids.index(wanted) if wanted in ids else 0)
        else:
            self._show_selected()
        self.note.setText("The project has no images yet. Add a folder to begin.")
        self.note.setVisible(not summaries)
        self.details.setVisible(bool(summaries))

    def _fit_table(self) -> None:
        """No taller than its rows, so that the details get the rest."""
        table, rows = self.table, max(len(self.workspace.databases), len(self.table.items))
        edges = table.horizontalHeader().sizeHint().height() + 2 * table.frameWidth()
        if (bar := table.horizontalScrollBar()).maximum():
            edges += bar.sizeHint().height()
        table.setMaximumHeight(edges + rows * table.verticalHeader().defaultSectionSize())

    def _show_selected(self) -> None:
        if not (summary := self.table.current):
            return
        self.name.setText(summary.database.name)
        for title, text in facts(summary).items():
            self.facts[title].setText(text)
        store, root, gone = self.workspace.store, summary.database.root, summary.database.id in self._gone
        self.folder.setText("This folder is not there. Plug in its drive, or relink it: " * gone + str(root))
        self.folder.setToolTip(tooltip(str(root)))
        set_role(self.folder, "bad" if gone else "muted")

        def work() -> "Sample":
            import_module("pyqtgraph")  # slow, so not on the UI thread
            return sample_boxes(store, summary)

        self.workspace.tasks.fetch("box sample", work, lambda sample: self._plots().show_boxes(sample))

    def _plots(self) -> "BoxPlots":
        if self.plots is None:
            from annotator.dataset_tab.box_plots import BoxPlots

            self.plots = BoxPlots()
            self.plots.picked.connect(lambda ids: self.workspace.open_images(ids, "From the plot"))
            self._beside.setStretch(1, 0)
            self._beside.insertWidget(1, self.plots, 1)
        return self.plots

    def _act(self, action: Callable[[Database], object]) -> None:
        if summary := self.table.current:
            action(self.workspace.database(summary.database.id))
