"""The pages about the selected runs: curves, results, worst images and log."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QTabBar, QWidget

from annotator.train_tab.plots import Curves
from annotator.train_tab.results import Results
from annotator.train_tab.scorer import Scorer
from annotator.train_tab.watching import Snapshot, read_log
from annotator.train_tab.worst import Worst
from annotator.widgets import STRETCH, button, choice, column, label, row, tooltip
from annotator.workspace import Workspace
from dataset.records import Split
from training.evaluation import EVERY_SPLIT

_MOST_NOTES = 3


class Details(QWidget):
    """Only the page in front is kept up to date, and only while the tab is."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._snapshots: Sequence[Snapshot] = ()
        self._drawn: dict[QWidget, object] = {}
        self._scorer = Scorer(workspace)
        self.curves, self.results, self.worst = Curves(), Results(), Worst(workspace)
        self.log = QPlainTextEdit(readOnly=True)
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.pages, self._stack = QTabBar(drawBase=False, expanding=False), QStackedWidget()
        pages = {"Curves": self.curves, "Results": self.results, "Worst images": self.worst, "Log": self.log}
        self._pages = list(pages.values())
        for title, page in pages.items():
            self.pages.addTab(title)
            self._stack.addWidget(page)

        self.split = choice(
            [("Test split", Split.TEST), ("Validation split", Split.VAL), ("Any split", EVERY_SPLIT)]
        )
        self.scope = choice([("Its own databases", False), ("All databases", True)])
        self.notes = label(role="warning", wrap=True)
        again = button("Score again", self._score_again, "quiet")
        self._copy = button("Copy", self.results.copy, "quiet")
        self._scoring = QWidget()
        self._scoring.setLayout(column(row(self.split, self.scope, again, self._copy, STRETCH), self.notes))
        self.setLayout(column(row(self.pages, STRETCH), self._scoring, self._stack))

        self.pages.currentChanged.connect(self._stack.setCurrentIndex)
        for signal in (self._stack.currentChanged, self.split.activated, self.scope.activated):
            signal.connect(lambda: self._refresh())
        self._scorer.changed.connect(self._refresh)
        workspace.labels_changed.connect(self._scorer.outdate)

    def turn_to(self, page: QWidget) -> None:
        self.pages.setCurrentIndex(self._stack.indexOf(page))

    @property
    def page(self) -> QWidget:
        return self._pages[self.pages.currentIndex()]

    def show_runs(self, snapshots: Sequence[Snapshot]) -> None:
        self._snapshots = snapshots
        self._refresh()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._drawn.clear()

    def _score_again(self) -> None:
        self._scorer.outdate()
        self._refresh()

    def _refresh(self) -> None:
        page, snapshots = self.page, self._snapshots
        self._scoring.setVisible(page in (self.results, self.worst))
        self._copy.setVisible(page is self.results)
        if not self.isVisible():
            return
        if page is self.log:
            runs = [seen.run for seen in snapshots[:1]]
            self._workspace.tasks.fetch(self.log, lambda: "".join(map(read_log, runs)), self._show_log)
        elif page is self.curves:
            if self._is_new([(seen.run.key, seen.history, seen.active) for seen in snapshots]):
                self.curves.show_runs(snapshots)
        else:
            self._show_scores()

    def _show_scores(self) -> None:
        lines, notes = self._scorer.scores(
            self._snapshots, self.split.currentData(), self.scope.currentData()
        )
        more = [f"… and {len(notes) - _MOST_NOTES} more notes."] * (len(notes) > _MOST_NOTES)
        self.notes.setText("\n".join(notes[:_MOST_NOTES] + more))
        self.notes.setToolTip(tooltip("\n".join(notes)) if more else "")
        self.notes.setVisible(bool(notes))
        runs = [seen.run.name for seen in self._snapshots]
        if not self._is_new((lines, runs)):
            return
        if self.page is self.results:
            self.results.show_lines(lines, runs)
        else:
            self.worst.show_lines(lines)

    def _show_log(self, text: str) -> None:
        """It follows the end, unless the reader has scrolled away from it."""
        if text != self._drawn.get(self.log):
            self._drawn[self.log], bar = text, self.log.verticalScrollBar()
            place, following = bar.value(), bar.value() == bar.maximum()
            self.log.setPlainText(text)
            bar.setValue(bar.maximum() if following else place)

    def _is_new(self, content: object) -> bool:
        before, self._drawn[self.page] = self._drawn.get(self.page), content
        return content != before
