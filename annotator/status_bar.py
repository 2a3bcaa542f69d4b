"""The foot of the window: running tasks, and whether every edit is safe."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from annotator.tasks import one_shot
from annotator.widgets import button, label, row, set_role, tooltip
from annotator.workspace import Workspace
from dataset.saver import Safety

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
        self._shown = Safety.SAVED
        self._task = label(role="muted")
        self._task.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(140)
        self.cancel = button("Cancel", lambda: workspace.tasks.running[-1].cancel(), "quiet")
        self.cancel.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.safety = label(*_WORDS[Safety.SAVED])
        layout = row(self._bar, self.cancel, self._task, self.safety)
        layout.setContentsMargins(12, 0, 12, 0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.setFixedHeight(self.fontMetrics().height() + 12)
        self._slow = one_shot(self, self._show_safety, _SLOW_SAVE_MILLISECONDS)
        workspace.tasks.changed.connect(self._show_tasks)
        workspace.save_status_changed.connect(self._safety_changed)
        self._show_tasks()

    def _show_tasks(self) -> None:
        running = self._workspace.tasks.running
        self._bar.setVisible(bool(running))
        self.cancel.setVisible(bool(running))
        if not running:
            self._task.clear()
            return
        task = running[-1]
        self._bar.setRange(0, 1000 if task.total else 0)
        self._bar.setValue(1000 * task.done // (task.total or 1))
        count = f"{task.done:,} of {task.total:,}" if task.total else f"{task.done:,}" if task.done else ""
        others = f"and {len(running) - 1} more" if running[1:] else ""
        self._task.setText("  ·  ".join(filter(None, (task.title, task.step, count, others))))

    def _safety_changed(self) -> None:
        if self._workspace.saver.status.safety != Safety.SAVING:
            self._slow.stop()
            self._show_safety()
        elif not self._slow.isActive():
            self._slow.start()

    def _show_safety(self) -> None:
        safety, reason = self._workspace.saver.status
        if safety == self._shown:
            return
        if safety == Safety.FAILED:
            self._workspace.notifier.fail(
                f"Your latest edits are not saved yet. Ocubox keeps trying. {reason}"
            )
        elif self._shown == Safety.FAILED:
            self._workspace.notifier.inform("Your edits are safe again.")
        self._shown = safety
        text, role = _WORDS[safety]
        self.safety.setText(f"{text}. {reason}"[:160] if reason else text)
        self.safety.setToolTip(tooltip(reason))
        set_role(self.safety, role)
