"""The table and the chart of the selected runs' scores."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from annotator.parts.table import Table
from annotator.train_tab.plots import Bars
from annotator.train_tab.scores import HEADER, Line
from annotator.widgets import column
from exports.csv_format import as_text
from training.report import NOTHING


class Results(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.table = Table(HEADER, lambda line: [line.cells[title] for title in HEADER])
        self.table.horizontalHeader().setStretchLastSection(False)
        self.table.setHorizontalScrollMode(Table.ScrollMode.ScrollPerPixel)
        self.bars = Bars()
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.table)
        splitter.addWidget(self.bars)
        splitter.setSizes([400, 500])
        self.setLayout(column(splitter))

    def show_lines(self, lines: Sequence[Line], runs: Sequence[str]) -> None:
        """Rivals stand together, and a column with nothing in it is hidden."""
        self.table.show_items(sorted(lines, key=lambda line: (line.database.id, line.region)))
        for index, title in enumerate(HEADER):
            self.table.setColumnHidden(
                index, bool(lines) and all(line.cells[title] == NOTHING for line in lines)
            )
            self.table.resizeColumnToContents(index)
            self.table.setColumnWidth(index, self.table.columnWidth(index) + 6)
        self.bars.show_lines(lines, runs)

    def copy(self) -> None:
        """For pasting into a spreadsheet."""
        cells = ([line.cells[title] for title in HEADER] for line in self.table.items)
        rows = [HEADER, *(["" if cell == NOTHING else as_text(cell) for cell in row] for row in cells)]
        QApplication.clipboard().setText("".join("\t".join(row) + "\n" for row in rows))
