"""A table of text that costs the same with ten rows or a million."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QHeaderView, QTableView

from annotator.widgets import tooltip

_Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_ROLE = Qt.ItemDataRole
_WIDEST = 360


class _Rows(QAbstractTableModel):
    def __init__(self, header: Sequence[str], cells: Callable[[Any], Sequence[object]]) -> None:
        super().__init__()
        self.header, self.cells = header, cells
        self.items: Sequence[Any] = ()

    def rowCount(self, parent: _Index = _TOP) -> int:
        return len(self.items)

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(self.header)

    def data(self, index: _Index, role: int = _ROLE.DisplayRole) -> str | None:
        if role != _ROLE.DisplayRole and role != _ROLE.ToolTipRole:
            return None
        cell = self.cells(self.items[index.row()])[index.column()]
        text = f"{cell:,}" if isinstance(cell, int) else str(cell)
        return text if role == _ROLE.DisplayRole else tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        shown = role == _ROLE.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.header[section] if shown else None


class Table(QTableView):
    """One row for each item. `cells` is asked only about the rows in sight."""

    def __init__(self, header: Sequence[str], cells: Callable[[Any], Sequence[object]] = tuple) -> None:
        super().__init__()
        self._rows = _Rows(header, cells)
        self.setModel(self._rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        across = self.horizontalHeader()
        across.setStretchLastSection(True)
        across.setHighlightSections(False)
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.show_items(())

    @property
    def items(self) -> Sequence[Any]:
        return self._rows.items

    @property
    def current(self) -> Any:
        """The selected item, or None."""
        rows = self.selectionModel().selectedRows()
        return self.items[rows[0].row()] if rows else None

    def show_items(self, items: Sequence[Any]) -> None:
        self._rows.beginResetModel()
        self._rows.items = items
        self._rows.endResetModel()
        first = [self._rows.header, *map(self._rows.cells, items[:30])]
        for index in range(len(self._rows.header) - 1):
            widest = max(self.fontMetrics().horizontalAdvance(str(cells[index])) for cells in first)
            self.setColumnWidth(index, min(widest + 32, _WIDEST))
