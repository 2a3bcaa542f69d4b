"""The row that chooses what the pages show: proposals to accept, or finished labels to audit."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from annotator.parts.form import database_options, refill
from annotator.review.sources import Disagreements, Labels, Proposals, Source
from annotator.tasks import Task
from annotator.widgets import choice, row
from annotator.workspace import Workspace
from dataset import entries
from dataset.boxes import Origin
from dataset.databases import portable_path
from dataset.entries import Selection
from dataset.labels import IMPORTER
from dataset.revisions import LABEL_STATES
from dataset.store import Store
from training.audit import disagreements
from training.runs import runs_with_models

Options = list[tuple[str, object]]

PROPOSALS, VOLUNTEER, ORIGIN, DISAGREEMENT = (
    "Proposals",
    "Audit by volunteer",
    "Audit by origin",
    "Audit by disagreement",
)
_ORIGINS: Options = [
    ("Accepted on a page", Origin.PAGE.value),
    ("Accepted one by one", Origin.ACCEPTED.value),
    ("Corrected", Origin.CORRECTED.value),
    ("Drawn", Origin.DRAWN.value),
    ("Imported", Origin.IMPORTED.value),
]


class Chooser(QWidget):
    chosen = Signal(object, str)
    """A `Source`, or None with the reason why there is none."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._search: Task | None = None
        self.database = choice([])
        self.kind = choice((title, title) for title in (PROPOSALS, VOLUNTEER, ORIGIN, DISAGREEMENT))
        self.detail = choice([])
        self.detail.hide()
        for box in (self.database, self.kind, self.detail):
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.database.activated.connect(self.choose)
        self.kind.activated.connect(self._list_details)
        self.detail.activated.connect(self.choose)
        self.setLayout(row(self.kind, self.detail, self.database))
        workspace.databases_changed.connect(self._list_databases)
        self._list_databases()

    @property
    def audits(self) -> bool:
        return self.kind.currentData() != PROPOSALS

    @property
    def databases(self) -> tuple[int, ...]:
        return () if self.database.currentData() is None else (self.database.currentData(),)

    def choose(self) -> None:
        workspace, kind, detail = self._workspace, self.kind.currentData(), self.detail.currentData()
        self._stop_search()
        if kind == PROPOSALS:
            self.chosen.emit(Proposals(self.databases, workspace.author, workspace.prefiller.enabled), "")
        elif kind == ORIGIN:
            self.chosen.emit(Labels(Selection(self.databases, origins=(detail,))), "")
        elif kind == VOLUNTEER:
            self.chosen.emit(Labels(Selection(self.databases, author=detail)), "")
        else:
            self._compare(detail)

    def _compare(self, model: str | None) -> None:
        workspace = self._workspace
        databases = [each for each in workspace.databases if not self.databases or each.id in self.databases]
        self.chosen.emit(None, "Comparing the labels with the model's boxes…")

        def tell(source: Source | None, why: str = "") -> None:
            if self._search is search:
                self.chosen.emit(source, why)

        search = self._search = workspace.tasks.start(
            "Comparing labels with the model",
            partial(disagreements, workspace.store, databases, model),
            lambda found: tell(Disagreements(found)),
            lambda: tell(None, "The comparison was stopped. Choose a model to start it again."),
        )

    def _stop_search(self) -> None:
        if self._search:
            self._search.cancel()
        self._search = None

    def _list_databases(self) -> None:
        databases, before = self._workspace.databases, self.database.currentData()
        refill(self.database, database_options(self._workspace))
        self.database.setCurrentIndex(max(0, self.database.findData(before)))
        self.database.setVisible(len(databases) > 1)
        if self.database.currentData() != before:  # it was removed
            self.choose()

    def _list_details(self) -> None:
        def done(options: Options) -> None:
            refill(self.detail, options)
            self.detail.setVisible(bool(options))
            self.choose()

        self._stop_search()
        self.detail.hide()
        self.chosen.emit(None, "")
        self._workspace.tasks.fetch(
            self, partial(_details, self._workspace.store, self.kind.currentData()), done
        )


def _details(store: Store, kind: str) -> Options:
    if kind == VOLUNTEER:
        names = sorted(entries.authors(store), key=lambda name: name == IMPORTER)
        theirs = (Selection(states=LABEL_STATES, author=name) for name in names)
        return [(str(one.author), one.author) for one in theirs if entries.some_ids(store, one, 1)]
    if kind == DISAGREEMENT:
        runs = [(f"With {run.name}", portable_path(store, run.folder)) for run in runs_with_models(store)]
        return [("With the bundled model", None), *runs]
    return _ORIGINS if kind == ORIGIN else []
