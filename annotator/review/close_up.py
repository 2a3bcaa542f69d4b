"""One image that was pulled out of a page, at full size."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QPainter, QPaintEvent

from annotator.annotate.guidance import ask_again
from annotator.canvas import Canvas
from annotator.commands import Command
from annotator.editing.sheet import Sheet
from annotator.painting import paint_marks
from annotator.review.page import Tile
from annotator.workspace import Workspace
from dataset.boxes import Mark


class CloseUp(Canvas):
    finished = Signal()
    warned = Signal(str)

    def __init__(self, workspace: Workspace, leave: Callable[[Tile], object]) -> None:
        super().__init__(workspace)
        self.tile: Tile | None = None
        self._leave = leave
        self._warned: tuple[Mark, ...] = ()
        self.commands = [
            Command("Confirm it", ("Return", "Enter"), self._confirm, self._can_confirm, "Confirm"),
            Command(
                "Leave it for later", ("Esc",), self._later, lambda: self._changed(True), "Leave for later"
            ),
            Command("Back to the page", ("Esc",), self.finished.emit, lambda: self._changed(False), "Back"),
            self._verdict("No eye", "N", Sheet.mark_no_eye),
            self._verdict("Unusable", "X", Sheet.mark_unusable),
            self._verdict("Flag", "F", Sheet.toggle_flag),
            *(command for command in self.commands if command.keys != ("Esc",)),
            Command("Give up the drag", ("Esc",), self.let_go, lambda: self.drag is not None),
        ]

    def show_tile(self, tile: Tile | None) -> None:
        self.tile, self._warned = tile, ()
        self.show_sheet(tile.sheet if tile else None)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.tile and self.ready:
            with QPainter(self) as painter:
                paint_marks(painter, self.tile.rival, self.to_screen, width=1)

    def _changed(self, unsettled: bool) -> bool:
        """Whether an image is out, and is or is not still to be confirmed."""
        return self.sheet is not None and self.drag is None and self.sheet.settled != unsettled

    def _can_confirm(self) -> bool:
        return self.editable and self.sheet is not None and bool(self.sheet.marks or self.sheet.settled)

    def _confirm(self) -> None:
        sheet = self.sheet
        if sheet is None or not self.seen:
            return
        if not sheet.settled:
            if sheet.missing and self._warned != sheet.marks:
                self._warned = sheet.marks
                self.warned.emit(ask_again(sheet, sheet.missing))
                return
            sheet.confirm()
        self.finished.emit()

    def _later(self) -> None:
        if self.tile and not self.tile.left:
            self._leave(self.tile)
        self.finished.emit()

    def _verdict(self, title: str, key: str, say: Callable[[Sheet], None]) -> Command:
        def run() -> None:
            if self.sheet and self.seen:
                say(self.sheet)
                self.finished.emit()

        return Command(title, (key,), run, lambda: self.editable, title)
