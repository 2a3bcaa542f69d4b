"""The queue of conflicts: the versions side by side, and one key to pick or average them."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QSizePolicy, QWidget

from annotator.commands import Command, bind
from annotator.painting import lift_contrast, paint_marks, placing, to_qimage
from annotator.widgets import STRETCH, button, caption, column, label, row
from annotator.workspace import Workspace
from dataset.boxes import Box, Mark
from dataset.errors import UnreadableImage
from dataset.images import load_image
from dataset.records import Image
from dataset.revisions import Revision, Verdict
from dataset.team.conflicts import Conflict, conflict_of, list_conflicts
from dataset.words import counted

_MOST_VERSIONS = 4
"""Side by side. Picking one of them settles it against the rest as well."""
_PIXELS = 1000


class _Version(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(240, 240)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._shown: tuple[Image, QImage, Sequence[Mark]] | None = None

    def display(self, image: Image, pixels: QImage, marks: Sequence[Mark]) -> None:
        self._shown = image, pixels, marks
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._shown:
            image, pixels, marks = self._shown
            scale = min(self.width() / image.width, self.height() / image.height)
            target = QRectF(0, 0, image.width * scale, image.height * scale)
            target.moveCenter(QRectF(self.rect()).center())
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(target, pixels)
                paint_marks(painter, marks, placing(Box(0, 0, *image.size), target))


class ConflictDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Settle conflicts")
        self.conflict: Conflict | None = None
        """The one on screen. Keys do nothing until there is one."""
        self._queue: list[Image] = []
        self._past: list[tuple[Image, bool]] = []
        """Each with whether it was settled, or else skipped."""
        self._open = True
        self.heading = label("Looking for conflicts…", "heading", wrap=True)
        self._views = [_Version() for _ in range(_MOST_VERSIONS)]
        self._picks = [button("", partial(self._pick, number)) for number in range(1, _MOST_VERSIONS + 1)]
        self._average = button("A  Average them", self._take_mean)
        self._skip = button("S  Skip", self._leave)
        self._back = button("Ctrl+Z  Undo", self._undo)
        self._panels = [QWidget() for _ in self._views]
        for panel, view, pick in zip(self._panels, self._views, self._picks, strict=True):
            panel.setLayout(column(view, pick))
        others = row(self._average, self._skip, self._back, STRETCH, button("Close", self.accept))
        layout = column(self.heading, row(*self._panels), others, margin=16)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(1120, 560)
        keys = {str(number): pick for number, pick in enumerate(self._picks, 1)}
        keys |= {"A": self._average, "S": self._skip, "Ctrl+Z": self._back}
        bind(self, [Command(key, (key,), pressed.click) for key, pressed in keys.items()])
        self.finished.connect(lambda: setattr(self, "_open", False))
        workspace.closing.connect(self.reject)
        self._arrange()
        workspace.tasks.fetch(id(self), partial(list_conflicts, workspace.store), self._begin)

    def _begin(self, conflicts: list[Conflict]) -> None:
        self._queue = [conflict.image for conflict in conflicts]
        self._next()

    def _next(self) -> None:
        if not self._open:
            return
        self.conflict = None
        self._arrange()
        if self._queue:
            image = self._queue[0]
            file = self.workspace.database(image.database_id).root / image.path

            def load() -> tuple[Conflict | None, QImage | UnreadableImage]:
                conflict = conflict_of(image, self.workspace.saver.histories([image.id])[image.id])
                try:
                    return conflict, to_qimage(lift_contrast(load_image(file, _PIXELS).pixels))
                except UnreadableImage as error:
                    return conflict, error

            self.workspace.tasks.fetch(id(self), load, self._show)
        else:
            done, skipped = ({image for image, how in self._past if how == kind} for kind in (True, False))
            rest = f"{len(skipped):,} skipped, for another time" if skipped else "none is left"
            self.heading.setText(f"{counted(len(done), 'conflict')} settled, and {rest}.")

    def _show(self, loaded: tuple[Conflict | None, QImage | UnreadableImage]) -> None:
        conflict, pixels = loaded
        if not self._open:
            return
        if conflict is None:
            self._go_on()
        elif isinstance(pixels, UnreadableImage):
            self.workspace.notifier.fail(pixels)
            self._leave()
        else:
            self._display(conflict, pixels)

    def _display(self, conflict: Conflict, pixels: QImage) -> None:
        self.conflict = conflict
        self.heading.setText(f"{conflict.image.path}  ·  {len(self._queue):,} left")
        for index, (view, pick) in enumerate(zip(self._views, self._picks, strict=True)):
            if index < len(conflict.versions):
                word = conflict.versions[index]
                verdict = "" if word.verdict == Verdict.CONFIRMED else f": {word.verdict.replace('_', ' ')}"
                view.display(conflict.image, pixels, word.marks)
                pick.setText(caption(f"{index + 1}  Pick {word.author}'s{verdict}"))
        self._arrange()

    def _arrange(self) -> None:
        for index, pick in enumerate(self._picks):
            pick.setEnabled(self.conflict is not None and index < len(self.conflict.versions))
            self._panels[index].setVisible(pick.isEnabled())
        self._average.setEnabled(self.conflict is not None and self.conflict.mean_marks() is not None)
        self._skip.setEnabled(self.conflict is not None)
        self._back.setEnabled(bool(self._past))
        self.setFocus()

    def _pick(self, number: int) -> None:
        if self.conflict:
            self._settle(self.conflict.pick(number, self.workspace.author))

    def _take_mean(self) -> None:
        if self.conflict:
            self._settle(self.conflict.average(self.workspace.author))

    def _settle(self, revision: Revision) -> None:
        self.workspace.record("Settle a conflict", [revision])
        self._past.append((self._queue[0], True))
        self._next()  # the same image again if a third version still differs

    def _leave(self) -> None:
        self._past.append((self._queue[0], False))
        self._go_on()

    def _go_on(self) -> None:
        del self._queue[0]
        self._next()

    def _undo(self) -> None:
        image, settled = self._past.pop()
        if settled:
            self.workspace.undo()
        if self._queue[:1] != [image]:
            self._queue.insert(0, image)
        self._next()
