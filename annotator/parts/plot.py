"""A plot that stays where it is put, in the theme's colours."""

import pyqtgraph as pg

from annotator.theme import colours


class Plot(pg.PlotWidget):
    def __init__(self, across: str, up: str) -> None:
        super().__init__(enableMenu=False)
        self._titles = {"bottom": across, "left": up}
        self.setAntialiasing(True)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        for side in self._titles:  # before the axis has a title: with one, this would scale it once more
            self.getAxis(side).enableAutoSIPrefix(False)
        self.showGrid(x=bool(across), y=True, alpha=0.2)
        self.getPlotItem().layout.setContentsMargins(6, 12, 12, 6)

    def begin(self) -> None:
        """Empty, and in the theme's colours."""
        theme = colours()
        self.clear()
        self.setBackground(theme.panel)
        for side, title in self._titles.items():
            axis = self.getAxis(side)
            axis.setLabel(title or None)
            axis.setPen(theme.muted)
            axis.setTextPen(theme.muted)
