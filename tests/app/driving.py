"""Using the window as a person does."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from dataset.saver import Safety


def settle(qtbot, window):
    """Wait until the edits are saved, and the queries and tasks that they started have ended."""

    def calm():
        QApplication.processEvents()
        if not window.tasks.idle or not window.view:
            return window.tasks.idle
        workspace = window.workspace
        return (
            workspace.tasks.idle
            and not workspace.prefiller.busy
            and workspace.saver.status.safety != Safety.SAVING
        )

    qtbot.waitUntil(lambda: calm() and calm(), timeout=60_000)


def press(window, keys):
    """Such as "Return" or "Ctrl+Z", sent to whatever has the focus."""
    combination = QKeySequence(keys)[0]
    QTest.keyClick(window.focusWidget() or window, combination.key(), combination.keyboardModifiers())


def drag(canvas, path, modifier=Qt.KeyboardModifier.NoModifier, button=Qt.MouseButton.LeftButton):
    """From x1, y1 to x2, y2, in pixels of the image."""
    start, end = (canvas.to_screen.map(QPointF(*point)).toPoint() for point in (path[:2], path[2:]))
    QTest.mousePress(canvas, button, modifier, start)
    QTest.mouseMove(canvas, (start + end) / 2)
    QTest.mouseMove(canvas, end)
    QTest.mouseRelease(canvas, button, modifier, end)
