"""The sizes and positions of a database's boxes, where an outlier is a click away."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QSizePolicy, QWidget

from annotator.painting import REGION_COLOURS
from annotator.parts.plot import Plot
from annotator.theme import LIGHT, colours
from annotator.widgets import column, label, row
from dataset.boxes import Box, Region

Sample = Mapping[Region, Sequence[tuple[int, Box]]]

_SYMBOLS = {Region.PERIOCULAR: ("o", "●"), Region.IRIS: ("s", "■")}
_ON_WHITE = REGION_COLOURS | {Region.PERIOCULAR: "#c79a00"}


class BoxPlots(QWidget):
    picked = Signal(object)
    """The ids of the images whose points were clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.sizes = Plot("Width, % of image", "Height, % of image")
        self.positions = Plot("Centre, % across", "Centre, % down")
        self.positions.invertY()
        for plot in (self.sizes, self.positions):
            plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            for side in ("left", "bottom"):
                plot.getAxis(side).setTickSpacing(levels=[(50, 0), (25, 0)])
        self._legend = label(role="muted", wrap=True)
        self._legend.setTextFormat(Qt.TextFormat.RichText)
        self._sample: Sample = {}
        layout = column(self._legend, row(self.sizes, self.positions))
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_boxes(self, sample: Sample) -> None:
        self._sample, inks = sample, _ON_WHITE if colours() == LIGHT else REGION_COLOURS
        keys: list[str] = []
        for plot in (self.sizes, self.positions):
            plot.begin()
            plot.setRange(xRange=(0, 100), yRange=(0, 100), padding=0.04)
        for region, (symbol, sign) in _SYMBOLS.items():
            if not sample.get(region):
                continue
            ids, boxes = zip(*sample[region], strict=True)
            starts, ends = np.hsplit(100 * np.array(boxes), 2)
            ink = QColor(inks[region])
            ink.setAlpha(150)
            for plot, points in ((self.sizes, ends - starts), (self.positions, (starts + ends) / 2)):
                dots = pg.ScatterPlotItem(*points.T, data=ids, symbol=symbol, size=6, pen=None, brush=ink)
                dots.sigClicked.connect(lambda _, spots: self.picked.emit([spot.data() for spot in spots]))
                plot.addItem(dots)
            keys.insert(0, f'<span style="color: {inks[region]}">{sign}</span> {region} &nbsp; ')
        self._legend.setText(
            "".join(keys) + "Click a point to open its image." if keys else "There are no labelled boxes yet."
        )

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self.show_boxes(self._sample)
