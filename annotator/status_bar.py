"""The foot of the window: running tasks, and whether every edit is safe."""

from PySide6.QtWidgets import QWidget

from annotator.task_bar import TaskBar
from annotator.tasks import one_shot
from annotator.widgets import label, row, set_role, tooltip
from annotator.workspace import Workspace
from dataset.saver import Safety, SaveStatus

_WORDS = {
    Safety.SAVED: ("All edits saved", "muted"),
    Safety.SAVING: ("Saving…", "muted"),
    Safety.WAITING: ("Edits are kept safe until the project can take them", "warning"),
    Safety.FAILED: ("NOT SAVED: keep this window open", "bad"),
}
_SLOW_SAVE_MILLISECONDS = 150  # a quicker save would only flicker


class StatusBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown = SaveStatus(Safety.SAVED)
        self.tasks = TaskBar(workspace.tasks)
        self.safety = label(*_WORDS[Safety.SAVED])
        self.safety.setMinimumWidth(1)  # or a long reason would widen the window
        layout = row(self.tasks, self.safety)
        layout.setContentsMargins(12, 0, 12, 0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setFixedHeight(self.fontMetrics().height() + 12)
        self._slow = one_shot(self, self._show_safety, _SLOW_SAVE_MILLISECONDS)
        workspace.save_status_changed.connect(self._safety_changed)

    def _safety_changed(self) -> None:
        if self._workspace.saver.status.safety != Safety.SAVING:
            self._slow.stop()
            self._show_safety()
        elif not self._slow.isActive():
            self._slow.start()

    def _show_safety(self) -> None:
        safety, reason = self._workspace.saver.status
        before, self._shown = self._shown, SaveStatus(safety, reason)
        if self._shown == before:
            return
        if safety == Safety.FAILED != before.safety:
            self._workspace.notifier.fail(
                f"Your latest edits are not saved yet. Ocubox keeps trying. {reason}"
            )
        elif before.safety == Safety.FAILED != safety:
            self._workspace.notifier.inform("Your edits are safe again.")
        text, role = _WORDS[safety]
        self.safety.setText(f"{text}. {reason}"[:160] if reason else text)
        self.safety.setToolTip(tooltip(reason))
        set_role(self.safety, role)
