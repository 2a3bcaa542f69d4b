"""The one place where news and failures reach the user."""

import traceback

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QDialog, QFrame, QPlainTextEdit, QWidget

from annotator.tasks import one_shot
from annotator.widgets import STRETCH, button, column, label, row, set_role
from dataset.errors import OcuboxError, file_failure

_NEWS_MILLISECONDS = 7000
_WIDTH = 640


class Notifier(QFrame):
    """A card that floats over the window and never takes the keys. Failures stay until they are closed."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._text = label(wrap=True)
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._details = ""
        self._offer = button("Details", self._show_details, "quiet")
        close = button("Close", self.hide, "quiet")
        for part in (self._text, self._offer, close):
            part.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = row(self._text, self._offer, close, margin=10)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._timer = one_shot(self, self.hide, _NEWS_MILLISECONDS)
        window.installEventFilter(self)
        self.hide()

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self._text.text()

    def inform(self, text: str, details: str = "") -> None:
        """News that goes away by itself, unless it has details to read."""
        self._show(text, "notice", details)
        if not details:
            self._timer.start()

    def fail(self, error: BaseException | str) -> None:
        if isinstance(error, str | OcuboxError):
            self._show(str(error), "problem")
        elif isinstance(error, OSError):
            self._show(str(file_failure(error)), "problem")
        else:
            traceback.print_exception(error)
            text = f"Something went wrong inside Ocubox ({error!r}); please report it with the details."
            self._show(text, "problem", "".join(traceback.format_exception(error)))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _show(self, text: str, role: str, details: str = "") -> None:
        self._timer.stop()
        self._text.setText(text)
        set_role(self, role)
        self._details = details
        self._offer.setVisible(bool(details))
        self.show()
        self._place()
        self.raise_()

    def _show_details(self) -> None:
        self.hide()
        show_text(self._window, self._text.text(), self._details)

    def _place(self) -> None:
        width = min(_WIDTH, self._window.width() - 40)
        height = self.heightForWidth(width)
        self.setGeometry(self._window.width() - width - 10, 26, width, height)  # clear of the image


def show_text(parent: QWidget, heading: str, text: str) -> None:
    """A window with long text that can be copied."""
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Ocubox")
    body = QPlainTextEdit(readOnly=True)
    body.setPlainText(text)
    close = button("Close", dialog.accept)
    dialog.setLayout(column(label(heading, wrap=True), body, row(STRETCH, close), margin=16))
    dialog.resize(720, 440)
    dialog.show()
