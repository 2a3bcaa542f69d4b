"""The fields that a run's form and an experiment's share."""

import threading
from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QListWidget, QListWidgetItem, QWidget

from annotator.widgets import Count, choice, tooltip
from annotator.workspace import Workspace
from dataset.errors import OcuboxError, require_extra
from training import jobs
from training.catalog import SIZES

_DEFAULT = "Default"
_MOST_ROWS = 8


class Checklist(QListWidget):
    """Names to tick, as tall as they need."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemChanged.connect(lambda: self.changed.emit())

    @property
    def ticked(self) -> tuple[str, ...]:
        return self._names(Qt.CheckState.Checked)

    def offer(self, titles: dict[str, str]) -> None:
        """By name. A new one starts ticked."""
        unticked = self._names(Qt.CheckState.Unchecked)
        line = self.fontMetrics().height() + 8
        self.clear()
        for name, title in titles.items():
            item = QListWidgetItem(title)
            item.setData(Qt.ItemDataRole.UserRole, name)
            item.setToolTip(tooltip(title))
            item.setCheckState(Qt.CheckState.Unchecked if name in unticked else Qt.CheckState.Checked)
            item.setSizeHint(QSize(0, line))
            self.addItem(item)
        self.setFixedHeight(min(max(len(titles), 1), _MOST_ROWS) * line + 2 * self.frameWidth() + 2)

    def tick_only(self, names: Iterable[str]) -> None:
        wanted = set(names)
        for item in map(self.item, range(self.count())):
            ticked = item.data(Qt.ItemDataRole.UserRole) in wanted
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)

    def _names(self, state: Qt.CheckState) -> tuple[str, ...]:
        items = map(self.item, range(self.count()))
        return tuple(item.data(Qt.ItemDataRole.UserRole) for item in items if item.checkState() == state)


class DeviceChoice(QComboBox):
    """Names the devices once PyTorch, in a process of its own, has found them."""

    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.addItem("Looking for a GPU…", "auto")
        narrow(self)

        def probe() -> None:
            try:
                require_extra("train", "torch")
                devices = jobs.find_devices()
                workspace.tasks.post(lambda: self._offer(devices))
            except OcuboxError as error:
                reason = str(error)
                workspace.tasks.post(lambda: self._refuse(reason))

        threading.Thread(target=probe, daemon=True).start()  # closing the project must not wait for it

    def _offer(self, devices: dict[str, str]) -> None:
        gpus = [name for name in devices if name != "cpu"]
        self.setItemText(0, f"Any of {len(gpus)} GPUs" if gpus[1:] else next(iter(devices.values())))
        for name in [*gpus, "cpu"] if gpus[1:] else ["cpu"] * len(gpus):
            self.addItem(devices[name] if name == "cpu" else f"{name}: {devices[name]}", name)

    def _refuse(self, reason: str) -> None:
        self.setItemText(0, "None")
        self.failed.emit(reason)


class Tuning:
    """Epochs, input size and batch, each of which can be left to the model."""

    def __init__(self, form: QFormLayout) -> None:
        self.epochs, self.batch = Count(_DEFAULT), Count(_DEFAULT)
        self.size = choice([(_DEFAULT, None), *((f"{side} px", side) for side in SIZES)])
        self.fields: dict[str, QWidget] = {
            "Epochs": self.epochs,
            "Input size": self.size,
            "Batch": self.batch,
        }
        for title, field in self.fields.items():
            form.addRow(title, field)

    def show(self, epochs: int | None, size: int | None, batch: int | None) -> None:
        self.epochs.setText(str(epochs or ""))
        self.size.setCurrentIndex(max(0, self.size.findData(size)))
        self.batch.setText(str(batch or ""))

    @property
    def chosen(self) -> dict[str, Any]:
        """As `Settings` takes them."""
        return {"epochs": self.epochs.value, "size": self.size.currentData(), "batch": self.batch.value}


def narrow(box: QComboBox) -> QComboBox:
    """Keep a long entry from widening the form."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(10)
    return box
