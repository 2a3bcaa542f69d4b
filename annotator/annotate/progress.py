"""How much is done, and how fast it goes."""

import time
from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from annotator.annotate.scope import Scope
from annotator.editing.pace import Pace
from annotator.tasks import one_shot
from annotator.widgets import label, row
from annotator.workspace import Workspace
from dataset import entries
from dataset.entries import Selection
from dataset.revisions import DONE_STATES, LABEL_VERDICTS, OPEN_STATES, Revision, State, Verdict

_PAUSE = 120  # milliseconds between counts, at least
_REST = 20  # and this many times as long as a count takes, which is long among a million images
_UNFINISHED = (*OPEN_STATES, State.CONFLICT)


class ProgressLine(QWidget):
    counted = Signal()

    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        super().__init__()
        self._workspace, self._scope = workspace, scope
        self.total = 0
        self._pace = Pace()
        self._rest = _PAUSE
        self.text = label(role="muted")
        self.text.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._bar.setFixedWidth(120)
        self.setLayout(row(self.text, self._bar, spacing=12))
        self._timer = one_shot(self, self._count)
        workspace.edited.connect(self._note)
        workspace.labels_changed.connect(self._count_soon)
        workspace.images_arrived.connect(self._count_soon)

    def show_scope(self, scope: Scope) -> None:
        before, self._scope = self._scope, scope
        if scope.databases != before.databases:
            self._timer.start(_PAUSE)

    def showEvent(self, event: object) -> None:
        self._timer.start(_PAUSE)

    def _note(self, revisions: Sequence[Revision]) -> None:
        if self.isVisible() and revisions[-1].verdict in (*LABEL_VERDICTS, Verdict.SECOND_OPINION):
            self._pace.note(time.monotonic())

    def _count_soon(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(self._rest)

    def _count(self) -> None:
        store, readable = self._workspace.store, Selection(self._scope.databases, readable=True)
        own = replace(readable, to_do=True, volunteer=self._scope.author)
        opinions = replace(own, states=DONE_STATES, drafted=False, asking=True)

        def count() -> tuple[int, int, float]:
            began = time.monotonic()
            tally = entries.tally(store, readable, "database_id", "state", "drafted")
            done = sum(n for (_, state, drafted), n in tally.items() if not (drafted or state in _UNFINISHED))
            return done - len(entries.some_ids(store, opinions)), tally.total(), time.monotonic() - began

        self._workspace.tasks.fetch(self, count, lambda result: self._show(*result), lambda error: None)

    def _show(self, done: int, total: int, seconds: float) -> None:
        self.total, self._rest = total, max(_PAUSE, round(1000 * _REST * min(seconds, 0.25)))
        text = f"{done:,} of {total:,} done" if total else ""
        if pace := self._pace.per_minute:
            text += f"  ·  {pace:.{0 if pace >= 3 else 1}f} a minute"
        self.text.setText(text)
        self._bar.setValue(1000 * done // (total or 1))
        self.counted.emit()
