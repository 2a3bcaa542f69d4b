"""An image with its boxes, edited with the pointer. It shows a `Sheet`, which holds the state."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from annotator.canvas_commands import canvas_commands
from annotator.editing.drag import Drag
from annotator.editing.hits import Point, grip_at
from annotator.editing.sheet import Sheet
from annotator.editing.viewport import Viewport
from annotator.frames import FrameRequest, Frames
from annotator.painting import paint_guides, paint_handles, paint_outlines, to_rect
from annotator.scene import PaintedAhead, Scene, to_screen
from annotator.tasks import one_shot
from annotator.theme import colours
from annotator.workspace import Workspace
from dataset.boxes import Box, Mark
from dataset.errors import OcuboxError
from dataset.revisions import Revision
from prefill import fill

_REACH = 8  # screen pixels from which an edge can be taken hold of
_RETRY_MILLISECONDS = 1500
_ZOOM_PER_NOTCH = 1.25
_GRIP_CURSORS = {1: Qt.CursorShape.SizeFDiagCursor, -1: Qt.CursorShape.SizeBDiagCursor}


class Canvas(QWidget):
    changed = Signal()
    """Its boxes, selection, image or view changed, so other commands may be enabled."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.sheet: Sheet | None = None
        self.problem: OcuboxError | None = None
        """Why the image cannot be shown."""
        self.seen = False
        """The image and the boxes that came with it have been painted. Keys can pile up ahead of that."""
        self.lifted = bool(workspace.preferences.get("lifted"))
        self.outlined = False
        self.viewport = Viewport((1, 1), (1, 1))
        self.drag: Drag | None = None
        self._frames = Frames(lambda: workspace.tasks.post(self._frame_arrived))
        self._ahead = PaintedAhead()
        self._frame: QImage | None = None
        self._nearby: Sequence[Sheet] = ()
        self._outlines: Sequence[np.ndarray] = ()
        self._marks: Sequence[Mark] = ()
        self._pointer: QPointF | None = None
        self._panning = False
        self._retry = one_shot(self, lambda: self._load(retry=True), _RETRY_MILLISECONDS)
        self.commands = canvas_commands(self)
        """For its owner to bind."""
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(240, 180)
        self.setCursor(Qt.CursorShape.CrossCursor)
        workspace.edited.connect(self._learn)
        workspace.closing.connect(self._retry.stop)

    @property
    def ready(self) -> bool:
        """The sheet's image is on screen. Nothing may be said about an image that is not."""
        return self._frame is not None

    @property
    def editable(self) -> bool:
        return self._frame is not None and self.drag is None

    @property
    def to_screen(self) -> QTransform:
        return to_screen(self.viewport)

    def show_sheet(self, sheet: Sheet | None) -> None:
        self._give_up_drag()
        self.sheet, self._frame, self.problem, self._outlines, self.seen = sheet, None, None, (), False
        if sheet:
            self.viewport = self._fitted(sheet)
            self._find_outlines()
        self._take_frame()
        if not self.ready:
            self._load(retry=True)
            self._refresh()

    def prepare(self, sheets: Sequence[Sheet]) -> None:
        """Decode these images, the likeliest first, so that showing one takes no time."""
        self._nearby = sheets
        self._load()
        self._paint_ahead()

    def follow(self) -> None:
        """Call when the sheet may have other boxes, such as a proposal that came late."""
        if self.sheet and self.sheet.marks != self._marks:
            self._give_up_drag()
            self.seen = False
            self._refresh()

    def set_viewport(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self._load()
        self._refresh()

    def zoom_to(self, box: Box) -> None:
        self.set_viewport(self.viewport.around(box))

    def toggle_lift(self) -> None:
        self.lifted = not self.lifted
        self._workspace.preferences.set("lifted", self.lifted)
        self._load()

    def toggle_outlines(self) -> None:
        self.outlined, self._outlines = not self.outlined, ()
        self._find_outlines()
        self._refresh()

    def let_go(self) -> None:
        """Give up the drag, or else the selection."""
        if self.sheet and not self.drag:
            self.sheet.selected = None
        self._give_up_drag()
        self._refresh()

    def select_next(self) -> None:
        if self.sheet:
            self.sheet.select_next()
        self._refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        self.seen = self.ready or self.problem is not None
        if self.sheet is None or self._frame is None:
            theme = colours()
            painter.fillRect(self.rect(), QColor(theme.stage))
            painter.setPen(QColor(theme.text))
            room = self.rect().adjusted(self.width() // 5, 0, -self.width() // 5, 0)
            painter.drawText(
                room, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, str(self.problem or "")
            )
            return
        scene = self._scene(self.viewport, self.drag.marks if self.drag else self.sheet.marks, self._frame)
        self._ahead.paint(painter, scene)
        if self._pointer and not self._panning and self.cursor().shape() == Qt.CursorShape.CrossCursor:
            paint_guides(painter, self._pointer, scene.place.toRect())
        if self.sheet.selected is not None and not self.drag:
            paint_handles(painter, self.to_screen.mapRect(to_rect(self.sheet.boxes[self.sheet.selected])))
        if self._outlines:
            paint_outlines(painter, self._outlines, self.to_screen)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.viewport = replace(self.viewport, screen=(self.width(), self.height()))
        self._load()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if event.button() != Qt.MouseButton.LeftButton:
            self._panning = True
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif self.sheet and self.ready:
            self.drag = Drag(
                self.sheet,
                self._point(event),
                _REACH / self.viewport.scale,
                add=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier),
                move=bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier),
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer or event.position(), event.position()
        if self._panning:
            self.viewport = self.viewport.panned(
                (self._pointer.x() - before.x(), self._pointer.y() - before.y())
            )
        elif self.drag:
            self.drag.to(self._point(event))
        else:
            self._set_cursor(event)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            self._panning = False
        elif drag := self.drag:
            self.drag = None
            drag.to(self._point(event))
            drag.finish()
        self._set_cursor(event)
        self._refresh()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.ready:
            factor = _ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)
            self.set_viewport(self.viewport.zoomed(factor, (event.position().x(), event.position().y())))

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        """Another tab or a dialog has come in front, so the button would be let go unseen."""
        if self.drag:
            self.let_go()

    def _give_up_drag(self) -> None:
        if self.drag:
            self.drag.give_up()
            self.drag = None

    def _scene(self, viewport: Viewport, marks: tuple[Mark, ...], frame: QImage) -> Scene:
        return Scene(viewport, marks, self.devicePixelRatioF(), colours().stage, self.font(), frame)

    def _paint_ahead(self) -> None:
        sheet = next((each for each in self._nearby if each is not self.sheet), None)
        if sheet and isinstance(frame := self._frames.get(self._request(sheet)), QImage):
            self._ahead.prepare(self._scene(self._fitted(sheet), sheet.marks, frame))

    def _point(self, event: QMouseEvent) -> Point:
        return self.viewport.to_image((event.position().x(), event.position().y()))

    def _set_cursor(self, event: QMouseEvent) -> None:
        boxes = self.sheet.boxes if self.sheet and self.ready else []
        grip = grip_at(boxes, self._point(event), _REACH / self.viewport.scale)
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            shape = Qt.CursorShape.SizeAllCursor
        elif grip is None or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            shape = Qt.CursorShape.CrossCursor
        else:
            along = Qt.CursorShape.SizeHorCursor if grip.across else Qt.CursorShape.SizeVerCursor
            shape = _GRIP_CURSORS.get(grip.across * grip.down, along)
        self.setCursor(shape)

    def _fitted(self, sheet: Sheet) -> Viewport:
        return Viewport(sheet.image.size, (self.width(), self.height()))

    def _request(self, sheet: Sheet, zoomed: bool = False) -> FrameRequest:
        scale = self._fitted(sheet).fit * self.devicePixelRatioF()
        scale = max(scale, 1) if zoomed else scale
        width, height = (max(1, round(side * scale)) for side in sheet.image.size)
        return FrameRequest(sheet.database.root, sheet.image, (width, height), self.lifted)

    def _load(self, retry: bool = False) -> None:
        shown = [self._request(self.sheet, self.viewport.zoom > 1)] if self.sheet else []
        self._frames.want([*shown, *map(self._request, self._nearby)], retry)
        self._take_frame()

    def _frame_arrived(self) -> None:
        if isValid(self):  # its dialog may have closed meanwhile
            self._take_frame()
            self._paint_ahead()

    def _take_frame(self) -> None:
        frame = self._frames.get(self._request(self.sheet, self.viewport.zoom > 1)) if self.sheet else None
        if isinstance(frame, QImage) and frame is not self._frame:
            self.seen = self.seen and self.ready  # the same image at another size or contrast
            self._frame, self.problem = frame, None
            self._refresh()
        elif isinstance(frame, OcuboxError) and frame is not self.problem:
            self._frame, self.problem = None, frame
            self._give_up_drag()
            self._retry.start()
            self._refresh()

    def _find_outlines(self) -> None:
        sheet, store = self.sheet, self._workspace.store
        if not (sheet and self.outlined) or sheet.blind:
            return

        def find() -> Sequence[np.ndarray]:
            return fill.detector_of(store, sheet.database).detect_file(sheet.path, outlines=True).outlines

        def show(outlines: Sequence[np.ndarray]) -> None:
            if isValid(self) and sheet is self.sheet and self.outlined:
                self._outlines = outlines
                self.update()

        self._workspace.tasks.fetch((self, "outlines"), find, show)

    def _learn(self, revisions: Sequence[Revision]) -> None:
        if self.sheet and any(revision.image_id == self.sheet.image.id for revision in revisions):
            self._give_up_drag()
            self.sheet.learn(revisions)
            self._refresh()

    def _refresh(self) -> None:
        self._marks = self.sheet.marks if self.sheet else ()
        self.update()
        self.changed.emit()
