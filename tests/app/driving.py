"""Using the window as a person does."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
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


def annotating(qtbot, window):
    """The Annotate tab, once it has caught up and shows an image, a problem or the end."""
    tab = window.view.show_tab("Annotate")

    def shown():
        waits = tab.canvas.sheet and not tab.canvas.seen
        return tab.walk.idle and not waits and window.workspace.tasks.idle

    settle(qtbot, window)
    qtbot.waitUntil(shown, timeout=60_000)
    return tab


def click(widget, point=None):
    """On a canvas, at a point of the image."""
    at = widget.to_screen.map(QPointF(*point)).toPoint() if point else widget.rect().center()
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=at)


def choose(box, text):
    box.setCurrentIndex(box.findText(text))
    box.activated.emit(box.currentIndex())


def drop(window, *paths):
    data, copy = QMimeData(), Qt.DropAction.CopyAction
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    how = (
        copy | Qt.DropAction.MoveAction,
        data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.ShiftModifier,
    )
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(300, 300), *how))
    event = QDropEvent(QPointF(300, 300), *how)
    QApplication.sendEvent(window, event)
    assert event.dropAction() == copy


class Volunteer:
    """Works in the Annotate tab, and waits for the window after each input."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.tab = annotating(qtbot, window)
        self.canvas = self.tab.canvas

    @property
    def path(self):
        return self.canvas.sheet and self.canvas.sheet.image.path

    @property
    def boxes(self):
        return sorted((str(mark.region), tuple(mark.box)) for mark in self.canvas.sheet.marks)

    @property
    def caption(self):
        return f"{self.tab.caption.guidance.state}: {self.tab.caption.guidance.advice}"

    def wait(self):
        annotating(self.qtbot, self.window)

    def reload(self):
        """After the store was changed behind the window's back."""
        self.window.workspace.reload()
        self.tab.begin(self.tab.walk.scope)
        self.wait()

    def press(self, *keys):
        for key in keys:
            press(self.window, key)
            self.wait()

    def drag(self, *paths, **options):
        for path in paths:
            drag(self.canvas, path, **options)
            self.wait()

    def filter(self, name):
        choose(self.tab.filters.filter, name)
        self.wait()
