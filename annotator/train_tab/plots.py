"""The tab's plots: learning curves, and IoU for each database."""

import html
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from annotator.parts.plot import Plot
from annotator.theme import colours
from annotator.train_tab.scores import Line
from annotator.train_tab.watching import Snapshot
from annotator.widgets import column, label, row, tooltip
from dataset.boxes import Region
from training.report import series_colour

_STYLES = {Region.IRIS.value: Qt.PenStyle.SolidLine, Region.PERIOCULAR.value: Qt.PenStyle.DashLine}
_MOST_NAMED = 10


class _Legend(QWidget):
    """Above a plot, where it hides none of it."""

    def __init__(self) -> None:
        super().__init__()
        self._text = label(role="muted", wrap=True)
        self._text.setTextFormat(Qt.TextFormat.RichText)
        self.setLayout(row(self._text))

    def name(self, runs: Sequence[str], remark: str) -> None:
        keys = [
            f'<span style="color: {series_colour(number)}">■</span>&nbsp;{html.escape(run)}'
            for number, run in enumerate(runs[:_MOST_NAMED])
        ]
        more = ["…"] * (len(runs) > _MOST_NAMED)
        self._text.setText(" &nbsp;&nbsp; ".join([*keys, *more, html.escape(remark)]))


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.loss, self.iou = Plot("Epoch", "Training loss"), Plot("Epoch", "Validation IoU")
        self._legend = _Legend()
        plots = row(self.loss, self.iou)
        layout = column(self._legend, plots)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_runs(self, snapshots: Sequence[Snapshot]) -> None:
        for plot in (self.loss, self.iou):
            plot.begin()
        for number, seen in enumerate(snapshots):
            colour = series_colour(number)
            _draw(self.loss, [(point.epoch, point.loss) for point in seen.history], colour)
            for region, style in _STYLES.items():
                points = [(point.epoch, point.iou[region]) for point in seen.history if region in point.iou]
                _draw(self.iou, points, colour, style)
        if any(seen.history for seen in snapshots):
            remark = "IoU is solid for the iris, and dashed for the periocular region."
        elif any(seen.active for seen in snapshots):
            remark = "The curves begin at the first validation."
        else:
            remark = "There are no curves to show."
        self._legend.name([seen.run.name for seen in snapshots], remark)


def _draw(
    plot: Plot, points: list[tuple[float, float]], colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> None:
    if points:
        pen = pg.mkPen(colour, width=2, style=style)
        dots = {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": colour}
        plot.plot(np.array(points), pen=pen, antialias=True, **dots)


class Bars(QWidget):
    """A group of bars for each database and region, with a bar for each run."""

    def __init__(self) -> None:
        super().__init__()
        self.plot, self._legend = Plot("", "IoU"), _Legend()
        layout = column(self._legend, self.plot)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_lines(self, lines: Sequence[Line], runs: Sequence[str]) -> None:
        plot, ink = self.plot, pg.mkPen(colours().text, width=1.5)
        plot.begin()
        groups = sorted({(line.database.id, line.database.name, line.region) for line in lines})
        for place, (database, _, region) in enumerate(groups):
            rivals = [line for line in lines if (line.database.id, line.region) == (database, region)]
            width = min(0.8 / len(rivals), 0.25)
            for number, line in enumerate(rivals):
                x, colour = (
                    place + (number - (len(rivals) - 1) / 2) * width,
                    series_colour(runs.index(line.run)),
                )
                bar = pg.BarGraphItem(x=[x], height=[line.iou], width=0.9 * width, brush=colour, pen=colour)
                bar.setToolTip(tooltip(line.run))
                plot.addItem(bar)
                if line.interval:
                    plot.plot([x, x], line.interval, pen=ink)
                if line.published:
                    mark = {"symbol": "d", "symbolPen": ink, "symbolBrush": colours().panel, "symbolSize": 11}
                    plot.plot([x], [line.published.iou], pen=None, **mark)
        axis = plot.getAxis("bottom")
        axis.setTicks([[(place, f"{name}\n{region}") for place, (_, name, region) in enumerate(groups)]])
        axis.setHeight(2 * self.fontMetrics().height() + 12)
        plot.setRange(xRange=(-0.5, max(len(groups), 1) - 0.5), yRange=(0, 1.02), padding=0)
        remark = "Lines are 95% intervals."
        if len(runs) > _MOST_NAMED:
            remark += " Point at a bar for its run."
        if any(line.published for line in lines):
            remark += " A diamond is the published figure, from its authors' own labels and split."
        self._legend.name(runs, remark)
