"""An image and its boxes as a canvas shows them, and painting them before they are asked for."""

from typing import NamedTuple

from PySide6.QtCore import QRect, QRectF, QSize
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QRegion, QTransform

from annotator.editing.viewport import Viewport
from annotator.painting import paint_marks, paint_names
from dataset.boxes import Mark


def to_screen(viewport: Viewport) -> QTransform:
    scale = viewport.scale
    return QTransform(scale, 0, 0, scale, *viewport.origin)


class Scene(NamedTuple):
    """Equal scenes paint the same pixels."""

    viewport: Viewport
    marks: tuple[Mark, ...]
    ratio: float
    """The screen's pixels to one of Qt's."""
    stage: str
    """The colour around the image."""
    font: QFont
    frame: QImage

    @property
    def place(self) -> QRectF:
        """Of the image, in whole pixels of the screen."""
        scale = self.viewport.scale * self.ratio
        return QRectF(
            *self.viewport.origin, *(round(side * scale) / self.ratio for side in self.viewport.image)
        )

    def paint(self, painter: QPainter) -> None:
        place, whole = self.place, QRect(0, 0, *self.viewport.screen)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(place, self.frame)  # a plain copy, unless zoomed in
        for rect in QRegion(whole).subtracted(QRegion(place.toRect().adjusted(0, 0, -1, -1))):  # type: ignore[attr-defined]
            painter.fillRect(rect, QColor(self.stage))
        transform = to_screen(self.viewport)
        paint_marks(painter, self.marks, transform)
        painter.setFont(self.font)
        paint_names(painter, self.marks, transform, whole.height())


class PaintedAhead:
    """The scene that is likely to come next. To copy it takes a third as long as to paint it."""

    def __init__(self) -> None:
        self._scene: Scene | None = None
        self._picture = QImage()

    def prepare(self, scene: Scene) -> None:
        if scene == self._scene:
            return
        size = QSize(*scene.viewport.screen) * scene.ratio
        if self._picture.size() != size:
            self._picture = QImage(size, QImage.Format.Format_RGB32)
        self._picture.setDevicePixelRatio(scene.ratio)
        with QPainter(self._picture) as painter:
            scene.paint(painter)
        self._scene = scene

    def paint(self, painter: QPainter, scene: Scene) -> None:
        """Any scene, whether it was prepared or not."""
        if scene == self._scene:
            painter.drawImage(0, 0, self._picture)
        else:
            scene.paint(painter)
