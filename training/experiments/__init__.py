"""The two papers' grids of runs: planning them, carrying them out and reporting on them."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataset.store import Store

PROTOCOLS = {"regions": ("yolov2", "faster-rcnn"), "sensors": ("daugman", "hog-svm", "fast-yolo")}
"""Each with its paper's models."""
REPORT = "report.html"


def experiments_folder(store: "Store") -> Path:
    """Holds a folder for each experiment, with its design and its report. Its runs are among the others."""
    return store.folder / "experiments"
