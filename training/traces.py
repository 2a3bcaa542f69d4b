"""What training and scoring leave on disk about single images, and erasing it when their subject is forgotten."""

import shutil
from collections.abc import Collection

from dataset.store import Store
from training import predictions
from training.experiments import REPORT, experiments_folder
from training.run import Run


def erase_traces(store: Store, hashes: Collection[str]) -> None:
    """Scoring a run, or running an experiment again, rebuilds what is left without these images."""
    for file in store.runs.glob(f"*/{predictions.FILE}"):
        predictions.erase_predictions(file, hashes)
    for pattern in (f"*/.*-{predictions.FILE}.part", f"*/.*-{REPORT}.part", f"*/{REPORT}"):
        for folder in (store.runs, experiments_folder(store)):
            for file in folder.glob(pattern):
                file.unlink(missing_ok=True)


def erase_copies(run: Run) -> None:
    """Ultralytics trains on copies of the images, which a killed run leaves behind. A resumed one makes them again."""
    if run.copies_path.exists():
        shutil.rmtree(run.copies_path)
