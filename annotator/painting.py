"""How images and boxes look, wherever they are shown."""

from collections.abc import Iterable

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

from dataset.boxes import Box, Mark, Region

REGION_COLOURS = {Region.IRIS: "#ff3b30", Region.PERIOCULAR: "#ffd60a"}
_CORNER_RADIUS = {Region.IRIS: 0, Region.PERIOCULAR: 10}
_SHADE = QColor(0, 0, 0, 110)
_DASH = (4, 3)
_GUIDE = QColor(90, 200, 255, 130)
_OUTLINE = QColor("#35e0c2")


def to_qimage(pixels: np.ndarray) -> QImage:
    """A copy of grey or BGR pixels, in the format that Qt paints fastest. Safe on any thread."""
    height, width = pixels.shape[:2]
    image = QImage(width, height, QImage.Format.Format_RGB32)
    target = np.frombuffer(image.bits(), np.uint8).reshape(height, width, 4)
    cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGRA if pixels.ndim == 2 else cv2.COLOR_BGR2BGRA, dst=target)
    return image


def lift_contrast(pixels: np.ndarray) -> np.ndarray:
    """For dark frames: spread the levels over the whole range, past glints, and brighten the shadows."""
    low, dark, high = np.percentile(pixels[::4, ::4], (0.5, 25, 99))
    span = max(high - low, 16)
    gamma = np.clip(np.log(0.4) / np.log(np.clip((dark - low) / span, 0.01, 0.99)), 0.5, 1)
    levels = np.clip((np.arange(256) - low) / span, 0, 1) ** gamma
    return cv2.LUT(pixels, (255 * levels).astype(np.uint8))


def to_rect(box: Box) -> QRectF:
    return QRectF(box.x1, box.y1, box.width, box.height)


def placing(part: Box, target: QRectF) -> QTransform:
    """Maps a part of an image onto a rectangle of the screen."""
    across, down = target.width() / part.width, target.height() / part.height
    return QTransform(across, 0, 0, down, target.x() - part.x1 * across, target.y() - part.y1 * down)


def paint_marks(painter: QPainter, marks: Iterable[Mark], to_screen: QTransform, width: float = 2) -> None:
    """Outlines only. The iris is red with square corners, the periocular region yellow with round ones.
    A box with no origin is a proposal, and dashed."""
    painter.save()
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for mark in _iris_last(marks):
        rect, colour = _on_screen(mark, to_screen), QColor(REGION_COLOURS[mark.region])
        radius = min(_CORNER_RADIUS[mark.region], rect.width() / 6, rect.height() / 6)
        for ink, thickness in ((_SHADE, width + 2), (colour, width)):  # the shade is for bright skin
            pen = QPen(ink, thickness, c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.MiterJoin)
            if mark.origin is None:  # Qt measures dashes in widths of the pen
                pen.setDashPattern([length * width / thickness for length in _DASH])
            painter.setPen(pen)
            painter.drawRoundedRect(rect, radius, radius)
    painter.restore()


def paint_names(painter: QPainter, marks: Iterable[Mark], to_screen: QTransform, height: int) -> None:
    """The iris above its box and the periocular region below, so that close boxes keep both readable.
    None goes over the top, or below `height`."""
    metrics = painter.fontMetrics()
    for mark in _iris_last(marks):
        rect, colour = _on_screen(mark, to_screen), QColor(REGION_COLOURS[mark.region])
        tag = QRectF(0, 0, metrics.horizontalAdvance(mark.region) + 10, metrics.height() + 1)
        if mark.region == Region.IRIS:
            tag.moveBottomLeft(rect.topLeft() + QPointF(-1, -2))
            colour, ink = colour.darker(125), Qt.GlobalColor.white
        else:
            tag.moveTopRight(rect.bottomRight() + QPointF(-8, 2))
            ink = Qt.GlobalColor.black
        tag.moveTop(min(max(tag.top(), 0), height - tag.height()))
        painter.fillRect(tag, colour)
        painter.setPen(ink)
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, mark.region)


def _iris_last(marks: Iterable[Mark]) -> list[Mark]:
    return sorted(marks, key=lambda mark: mark.region == Region.IRIS)


def _on_screen(mark: Mark, to_screen: QTransform) -> QRectF:
    return QRectF(to_screen.mapRect(to_rect(mark.box)).toRect())


def paint_handles(painter: QPainter, rect: QRectF) -> None:
    """Marks the selected box."""
    painter.setPen(Qt.GlobalColor.black)
    painter.setBrush(Qt.GlobalColor.white)
    for x in (rect.left(), rect.center().x(), rect.right()):
        for y in (rect.top(), rect.center().y(), rect.bottom()):
            if QPointF(x, y) != rect.center():
                painter.drawRect(round(x) - 4, round(y) - 4, 7, 7)


def paint_guides(painter: QPainter, pointer: QPointF, image: QRect) -> None:
    """Lines through the pointer. A box's corner is found by laying them against the round iris."""
    x, y = round(pointer.x()), round(pointer.y())
    for line in (QRect(image.left(), y, image.width(), 1), QRect(x, image.top(), 1, image.height())):
        painter.fillRect(line.intersected(image), _GUIDE)


def paint_outlines(painter: QPainter, outlines: Iterable[np.ndarray], to_screen: QTransform) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(_OUTLINE, 1.5))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for outline in outlines:
        painter.drawPolygon(to_screen.map(QPolygonF([QPointF(x, y) for x, y in outline.tolist()])))
