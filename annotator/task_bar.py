"""The newest running task's progress, with Cancel."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from annotator.tasks import Tasks
from annotator.widgets import button, label, row


class TaskBar(QWidget):
    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self.text = label(role="muted")
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(140)
        self.cancel = button("Cancel", lambda: tasks.shown[-1].cancel(), "quiet")
        self.cancel.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = row(self._bar, self.cancel, self.text)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        tasks.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        shown = self._tasks.shown
        self._bar.setVisible(bool(shown))
        self.cancel.setVisible(bool(shown))
        if not shown:
            self.text.clear()
            return
        task = shown[-1]
        self._bar.setRange(0, 1000 if task.total else 0)
        self._bar.setValue(1000 * task.done // (task.total or 1))
        count = f"{task.done:,} of {task.total:,}" if task.total else f"{task.done:,}" if task.done else ""
        others = f"and {len(shown) - 1} more" if shown[1:] else ""
        step = "" if task.title.startswith(task.step) else task.step
        self.text.setText("  ·  ".join(filter(None, (task.title, step, count, others))))
