"""The table of runs, which is also the queue."""

from collections.abc import Collection

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from annotator.parts.table import Table
from annotator.theme import colours
from annotator.train_tab.watching import Snapshot
from training.report import fraction
from training.run import Status
from training.runs import best_iou

_HEADER = ("Run", "Model", "Regions", "Validation IoU", "State")


def _cells(snapshot: Snapshot) -> tuple[str, ...]:
    settings = snapshot.run.settings
    model = settings.model + ", pretrained" * settings.pretrained + ", labelling aid" * settings.quick
    return (
        snapshot.run.name,
        model,
        snapshot.regions,
        fraction(best_iou(snapshot.history)),
        snapshot.describe(),
    )


class RunList(Table):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__(_HEADER, _cells)
        self.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.setMinimumHeight(4 * self.verticalHeader().defaultSectionSize() + 10)
        self.setItemDelegateForColumn(len(_HEADER) - 1, _ProgressLine(self))
        self.selectionModel().selectionChanged.connect(lambda: self.chosen.emit())

    @property
    def selected(self) -> list[Snapshot]:
        return [
            self.items[row] for row in sorted(index.row() for index in self.selectionModel().selectedRows())
        ]

    def show_runs(self, snapshots: list[Snapshot]) -> None:
        """The selection stays with its runs."""
        if isinstance(self.items, list) and [s.run.key for s in self.items] == [s.run.key for s in snapshots]:
            self.items[:] = snapshots
            self.viewport().update()
            return
        names = {snapshot.run.name for snapshot in self.selected}
        self.show_items(list(snapshots))
        if names.isdisjoint(snapshot.run.name for snapshot in snapshots):
            names = {snapshot.run.name for snapshot in snapshots[:1]}
        self.select(names)

    def select(self, names: Collection[str]) -> None:
        selection, flag = QItemSelection(), QItemSelectionModel.SelectionFlag
        rows = [self.model().index(row, 0) for row, seen in enumerate(self.items) if seen.run.name in names]
        for index in rows:
            selection.select(index, index)
        self.selectionModel().select(selection, flag.ClearAndSelect | flag.Rows)
        if rows:
            self.selectionModel().setCurrentIndex(rows[0], flag.NoUpdate)


class _ProgressLine(QStyledItemDelegate):
    """Underlines a running run's state as far as it has come."""

    def __init__(self, table: RunList) -> None:
        super().__init__(table)
        self._table = table

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        state = self._table.items[index.row()].state
        if state.status == Status.RUNNING and state.total:
            line, theme = option.rect.adjusted(4, option.rect.height() - 4, -8, -1), colours()
            selected = self._table.selectionModel().isSelected(index)
            colour = QColor(theme.on_accent if selected else theme.accent)
            painter.fillRect(line, QColor(colour.red(), colour.green(), colour.blue(), 70))
            line.setWidth(line.width() * state.done // state.total)
            painter.fillRect(line, colour)
