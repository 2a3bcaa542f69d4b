"""The page on screen. A drag on a tile mends its boxes, and a click pulls it out."""

import time
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QShowEvent,
    QTransform,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from annotator.editing.drag import Drag
from annotator.editing.hits import Point
from annotator.painting import paint_guides, paint_marks, placing, to_rect
from annotator.review.crops import Crop
from annotator.review.framing import cells, holds, view
from annotator.review.page import Page, Tile
from annotator.theme import colours
from annotator.widgets import tooltip
from dataset.boxes import Box, enclose
from dataset.revisions import OPEN_STATES

_REACH = 6  # screen pixels from which an edge can be taken hold of
_INSET_UNDER = 0.6  # a tile that shows less than this share of its image has the whole of it in a corner
_INSET_SHARE = 0.27
_WRAPPED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap


class Place(NamedTuple):
    """Where a tile is."""

    tile: Tile
    cell: QRect
    part: Box
    """Of the image."""
    target: QRectF

    @property
    def to_screen(self) -> QTransform:
        return placing(self.part, self.target)

    def to_image(self, position: QPointF) -> Point:
        """Never outside what is shown."""
        point = self.to_screen.inverted()[0].map(position)
        x1, y1, x2, y2 = self.part
        return min(max(point.x(), x1), x2), min(max(point.y(), y1), y2)


class _Press(NamedTuple):
    place: Place
    start: QPointF
    drag: Drag


class Grid(QWidget):
    pulled = Signal(object)
    left = Signal(object)
    """Each with a `Tile`: it was clicked, or clicked with the right button."""

    def __init__(self, cover: QWidget) -> None:
        """`cover` floats over the window, and what is under it has not been seen."""
        super().__init__()
        self._cover = cover
        self.page: Page | None = None
        self.message = ""
        self.audits = False
        self.shown_at: float | None = None
        """When the page was first painted."""
        self._press: _Press | None = None
        self._moved = False
        self._pointer: QPointF | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(480, 320)

    @property
    def dragging(self) -> bool:
        return self._press is not None

    def show_page(self, page: Page | None, message: str) -> None:
        if page is not self.page:
            self.shown_at = None
            self.let_go()
        self.page, self.message = page, message
        self.update()

    def let_go(self) -> None:
        if self._press:
            self._press.drag.give_up()
        self._press = None
        self.update()

    def places(self) -> list[Place]:
        tiles, places = self.page.tiles if self.page else [], []
        for tile, cell in zip(tiles, cells(len(tiles), (self.width(), self.height())), strict=True):
            part, target = Box(0, 0, *tile.sheet.image.size), cell
            if tile.crop and all(holds(tile.crop.part, box) for box in tile.sheet.boxes):
                part, target = view(enclose(tile.crop.focus, *tile.sheet.boxes), tile.crop.part, cell)
            places.append(Place(tile, to_rect(cell).toRect(), part, to_rect(target)))
        return places

    def showEvent(self, event: QShowEvent) -> None:
        self.shown_at = None

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, theme = QPainter(self), colours()
        painter.fillRect(event.rect(), QColor(theme.stage))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.shown_at = self.shown_at or time.monotonic()
        if not (self.page and self.page.tiles):
            painter.setPen(QColor(theme.text))
            painter.drawText(self.rect().adjusted(80, 0, -80, 0), _WRAPPED, self.message)
            return
        cover = QRect(self.mapFromGlobal(self._cover.mapToGlobal(QPoint())), self._cover.size())
        for place in self.places():
            if not event.rect().intersects(place.cell):
                continue
            tile = place.tile
            painter.setClipRect(place.cell)
            if tile.crop is None:
                painter.setPen(QColor(theme.muted))
                text = tile.problem and f"{tile.sheet.image.path}: {tile.problem}"
                painter.drawText(place.cell.adjusted(6, 6, -6, -6), _WRAPPED, text)
                continue
            self._paint_tile(painter, place, tile.crop)
            boxes = place.to_screen.mapRect(to_rect(enclose(*tile.sheet.boxes or [place.part])))
            if not (self._cover.isVisible() and cover.intersects(boxes.toRect())):
                tile.seen = tile.sheet.marks

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position())
        if place is None or self._press:
            return
        if event.button() == Qt.MouseButton.RightButton:
            self.left.emit(place.tile)
        elif event.button() == Qt.MouseButton.LeftButton:
            drag = Drag(
                place.tile.sheet,
                place.to_image(event.position()),
                _REACH / place.to_screen.m11(),
                add=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier),
                move=bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier),
            )
            self._press, self._moved = _Press(place, event.position(), drag), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(event.position())
        if press := self._press:
            # A hand that slips a little in a click must not move an edge.
            self._moved |= (
                event.position() - press.start
            ).manhattanLength() >= QApplication.startDragDistance() / 2
            if self._moved:
                press.drag.to(press.place.to_image(event.position()))
            self.update(press.place.cell)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._press or event.button() != Qt.MouseButton.LeftButton:
            return
        self.mouseMoveEvent(event)
        press = self._press
        self.let_go()
        if press.drag.marks != press.place.tile.sheet.marks:
            press.drag.finish()
        elif (event.position() - press.start).manhattanLength() < 2 * QApplication.startDragDistance():
            self.pulled.emit(press.place.tile)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.let_go()

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            place = self._place_at(QPointF(event.pos()))
            if place and not self._press:
                QToolTip.showText(event.globalPos(), tooltip(place.tile.sheet.image.path), self, place.cell)
            return True
        return super().event(event)

    def _place_at(self, position: QPointF | None) -> Place | None:
        hits = (p for p in self.places() if position is not None and p.cell.contains(position.toPoint()))
        return next((place for place in hits if place.tile.crop), None)

    def _point_at(self, position: QPointF | None) -> None:
        before, now = self._place_at(self._pointer), self._place_at(position)
        self._pointer = position
        self.setCursor(Qt.CursorShape.CrossCursor if now else Qt.CursorShape.ArrowCursor)
        for place in filter(None, (before, now)):
            self.update(place.cell)

    def _paint_tile(self, painter: QPainter, place: Place, crop: Crop) -> None:
        tile, to_screen = place.tile, place.to_screen
        source = placing(crop.part, QRectF(crop.pixels.rect())).mapRect(to_rect(place.part))
        painter.drawImage(place.target, crop.pixels, source)
        pointed = self._pointer is not None and place.cell.contains(self._pointer.toPoint())
        width, height = tile.sheet.image.size
        if place.part.area < _INSET_UNDER * width * height and not pointed:
            _paint_inset(painter, place, crop)
        if pointed and self._pointer:
            paint_guides(painter, self._pointer, place.target.toRect())
        dragged = self._press.drag if self._press and self._press.place.tile is tile else None
        paint_marks(painter, tile.rival, to_screen, width=1)
        paint_marks(painter, dragged.marks if dragged else tile.sheet.marks, to_screen)
        if tile.left and not dragged:
            painter.fillRect(place.target, QColor(0, 0, 0, 150))
        if tag := self._tag(tile):
            _paint_tag(painter, place.target, tag)

    def _tag(self, tile: Tile) -> str:
        standing = tile.sheet.standing
        if tile.left:
            return "Flagged" if standing.flagged else "Left for later"
        if tile.disputed:
            return f"{standing.draft.author} is editing it" if standing.draft else "Conflict"
        if tile.incomplete:
            return "A box is missing"
        if standing.draft:
            return "Changed"
        if not tile.sheet.marks:
            return (
                "No proposal"
                if standing.state in OPEN_STATES
                else standing.state.replace("_", " ").capitalize()
            )
        return "Done" if tile.sheet.settled and not self.audits else ""


def _paint_inset(painter: QPainter, place: Place, crop: Crop) -> None:
    scale = _INSET_SHARE * min(place.cell.width(), place.cell.height()) / max(crop.whole.size().toTuple())
    rect = QRectF(0, 0, crop.whole.width() * scale, crop.whole.height() * scale)
    room = place.target.adjusted(1, 1, -rect.width() - 1, -rect.height() - 1)
    corners = (room.bottomRight(), room.topRight(), room.bottomLeft())  # the fourth is the tag's
    boxes = [place.to_screen.mapRect(to_rect(box)) for box in place.tile.sheet.boxes]

    def hidden(corner: QRectF) -> float:
        return sum((both := corner.intersected(box)).width() * both.height() for box in boxes)

    rect = min(map(rect.translated, corners), key=hidden)
    painter.drawImage(rect, crop.whole)
    painter.setPen(QPen(QColor(255, 255, 255, 170), 1))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(rect)


def _paint_tag(painter: QPainter, target: QRectF, text: str) -> None:
    metrics, theme = painter.fontMetrics(), colours()
    tag = QRectF(target.x(), target.y(), metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
    painter.fillRect(tag, QColor(theme.accent))
    painter.setPen(QColor(theme.on_accent))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
