"""The two papers' grids of runs: planning them, carrying them out and reporting on them."""

from pathlib import Path

from dataset.store import Store

REPORT = "report.html"


def experiments_folder(store: Store) -> Path:
    """Holds a folder for each experiment, with its design and its report. Its runs are among the others."""
    return store.folder / "experiments"
