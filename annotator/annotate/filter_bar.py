"""Choosing the scope."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from annotator.annotate.scope import ALL, FILTERS, Scope
from annotator.parts.form import database_options, refill
from annotator.widgets import choice, row
from annotator.workspace import Workspace


class FilterBar(QWidget):
    chosen = Signal(object)
    finished = Signal()
    """The keys may go back to the image."""

    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        super().__init__()
        self._workspace, self._scope = workspace, scope
        self._before_search = scope.filter
        self.database, self.filter = choice(()), choice(())
        self.filter.setMaxVisibleItems(len(FILTERS) + 1)
        self.search = QLineEdit(placeholderText="Search by name", clearButtonEnabled=True, maxLength=500)
        self.search.setFixedWidth(190)
        for box in (self.database, self.filter):
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            box.setMaximumWidth(240)
        self.setLayout(row(self.database, self.filter, self.search))
        self.database.activated.connect(lambda: self._choose(database=self.database.currentData()))
        self.filter.activated.connect(self._filter_chosen)
        self.search.textEdited.connect(self._search)
        self.search.returnPressed.connect(self.finished)
        self.show_scope(scope)

    def show_scope(self, scope: Scope) -> None:
        self._scope = scope
        refill(self.database, database_options(self._workspace))
        self.database.setCurrentIndex(max(0, self.database.findData(scope.database)))
        self.filter.clear()
        self.filter.addItems([*FILTERS, *([scope.filter] if scope.listed else [])])
        self.filter.setCurrentIndex(len(FILTERS) if scope.listed else list(FILTERS).index(scope.filter))
        if self.search.text().strip() != scope.search:
            self.search.setText(scope.search)

    def _filter_chosen(self, index: int) -> None:
        if index < len(FILTERS):
            self._before_search = list(FILTERS)[index]
            self._choose(filter=self._before_search)

    def _search(self, text: str) -> None:
        """Someone who types a name wants that image, whatever its state."""
        if not text.strip():
            self._choose(search="", filter=self._before_search)
        else:
            self._choose(search=text.strip(), filter=self._scope.filter if self._scope.search else ALL)

    def _choose(self, **changes: object) -> None:
        scope = self._scope
        if scope.listed:
            scope = replace(scope, listed=(), filter=self._before_search)
        self.chosen.emit(replace(scope, **changes))  # type: ignore[arg-type]
        if "search" not in changes:
            self.finished.emit()
