"""The images on which a run did worst, one click from their labels."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from annotator.painting import paint_marks, placing, to_qimage
from annotator.train_tab.scores import Line
from annotator.widgets import choice, column, label, row, tooltip
from annotator.workspace import Workspace
from dataset.boxes import Box
from dataset.errors import UnreadableImage
from dataset.images import load_image
from training.scoring import Case

_TILE = QSize(208, 156)


class Worst(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._lines: Sequence[Line] = ()
        self.choice = choice([])
        self.tiles = QListWidget()
        self.tiles.setViewMode(QListWidget.ViewMode.IconMode)
        self.tiles.setIconSize(_TILE)
        self.tiles.setMovement(QListWidget.Movement.Static)
        self.tiles.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.tiles.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.tiles.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tiles.setGridSize(_TILE + QSize(16, 2 * self.fontMetrics().height() + 18))
        self.tiles.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        hint = label(
            "The label is solid and the prediction dashed. Click an image to fix its label.", "muted", True
        )
        top = row(self.choice, hint)
        top.setStretch(1, 1)
        self.setLayout(column(top, self.tiles))
        self.choice.activated.connect(self._fill)
        self.tiles.itemClicked.connect(self._open)
        self.tiles.itemActivated.connect(self._open)

    def show_lines(self, lines: Sequence[Line]) -> None:
        chosen, self._lines = self.choice.currentText(), lines
        self.choice.clear()
        self.choice.addItems([f"{line.run}: {line.database.name}, {line.region}" for line in lines])
        self.choice.setCurrentIndex(max(0, self.choice.findText(chosen)))
        self.choice.setVisible(bool(lines))
        self._fill()

    def _fill(self) -> None:
        self.tiles.clear()
        line = self._lines[self.choice.currentIndex()] if self._lines else None
        ratio, cases = self.devicePixelRatioF(), line.worst if line else []
        for case, iou in cases:
            item = QListWidgetItem(f"IoU {iou:.3f}\n{case.entry.image.path}")
            item.setToolTip(tooltip(case.entry.image.path))
            item.setSizeHint(self.tiles.gridSize() - QSize(6, 6))
            self.tiles.addItem(item)

        def show(pictures: list[QImage]) -> None:
            for number, picture in enumerate(pictures):
                self.tiles.item(number).setIcon(QIcon(QPixmap.fromImage(picture)))

        self._workspace.tasks.fetch(
            self, lambda: [_tile(line, case, ratio) for case, _ in cases if line], show
        )

    def _open(self, item: QListWidgetItem) -> None:
        line = self._lines[self.choice.currentIndex()]
        ids, first = [case.entry.image.id for case, _ in line.worst], self.tiles.row(item)
        self._workspace.open_images(ids[first:] + ids[:first], f"Worst images of {line.run}")


def _tile(line: Line, case: Case, ratio: float) -> QImage:
    image = case.entry.image
    tile = QImage(_TILE * ratio, QImage.Format.Format_ARGB32_Premultiplied)
    tile.setDevicePixelRatio(ratio)
    tile.fill(Qt.GlobalColor.transparent)
    target = QRectF(0, 0, *QSize(*image.size).scaled(_TILE, Qt.AspectRatioMode.KeepAspectRatio).toTuple())
    target.moveCenter(QRectF(0, 0, _TILE.width(), _TILE.height()).center())
    with QPainter(tile) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        try:
            pixels = load_image(line.database.root / image.path, tile.width()).pixels
            painter.drawImage(target, to_qimage(pixels))
        except UnreadableImage:  # the boxes still say what went wrong
            painter.fillRect(target, Qt.GlobalColor.darkGray)
        paint_marks(painter, case.compared(line.region), placing(Box(0, 0, *image.size), target), width=1.5)
    return tile
