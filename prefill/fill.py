"""Storing proposals for a project's images."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import tee
from pathlib import Path

import resources
from dataset import entries
from dataset.batching import batches
from dataset.boxes import Box
from dataset.databases import portable_path, update_database
from dataset.entries import Selection
from dataset.errors import ChangedImage, OcuboxError, UnreadableImage
from dataset.files import replacing
from dataset.models import model_path
from dataset.progress import Progress, quiet, tracked
from dataset.records import Database, Image, Proposal
from dataset.revisions import OPEN_STATES
from dataset.store import Store
from dataset.words import counted
from prefill.detector import BUNDLED, DAUGMAN, detect_files, load_detector, model_file
from prefill.prediction import Detector, Prediction

_SAVE_EVERY = 200
_ANY_EYE = resources.FOLDER / "demo" / "eye-0001.jpg"


@dataclass
class FillReport:
    database: Database
    proposed: int = 0
    empty: int = 0
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    """Paths and reasons."""

    def summary(self) -> list[str]:
        if not (self.proposed or self.empty or self.unreadable):
            return [f"{self.database.name}: every image has a label or a proposal already."]
        counts = {"with no eye found": self.empty, "unreadable": len(self.unreadable)}
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return [f"{self.database.name}: boxes proposed on {counted(self.proposed, 'image')}{others}."]


def require_folder(database: Database) -> None:
    if not database.root.is_dir():
        raise OcuboxError(f"{database.root} is not there; plug in its drive, or relink '{database.name}'.")


def detector_of(store: Store, database: Database) -> Detector:
    """The database's current pre-fill model, in its style."""
    file = model_file(model_path(store, database))
    return _load(file, file.stat().st_mtime_ns, database.style)


def proposer(store: Store, database: Database) -> str:
    """What the database's up-to-date proposals have as their `model`."""
    detector = detector_of(store, database)
    return f"{detector.identity} {database.style}" if detector.styled else detector.identity


def unproposed(store: Store, database: Database) -> Selection:
    """The images that wait for a label, and have no proposal from the current model."""
    return Selection((database.id,), OPEN_STATES, readable=True, not_proposed_by=proposer(store, database))


def use_model(
    store: Store, database: Database, model: Path | None = None, style: str | None = None
) -> Database:
    """Change a database's pre-fill model, its style or both."""
    changes: dict[str, str | None] = {"style": style} if style else {}
    if model == BUNDLED:
        changes["model"] = None
    elif model:
        load_detector(model).detect_file(_ANY_EYE)  # refuses what is no model before anything changes
        if model == DAUGMAN and not model.exists():  # a copy moves with the project, and outlives an upgrade
            built_in = model_file(model)
            with replacing(model := store.folder / "models" / built_in.name) as aside:
                aside.write_bytes(built_in.read_bytes())
        changes["model"] = portable_path(store, model)
    return update_database(store, database, **changes)


def predict(
    store: Store, database: Database, images: Iterable[Image], threads: int | None = None
) -> Iterator[tuple[Image, Proposal | UnreadableImage]]:
    """Run the database's model on the images, and store nothing."""
    name = proposer(store, database)
    ahead, behind = tee(images)
    files = (database.root / image.path for image in ahead)
    with closing(detect_files(detector_of(store, database), files, threads)) as results:
        for image, result in zip(behind, results, strict=True):
            if isinstance(result, UnreadableImage):
                yield image, result
            elif result.size != image.size:
                yield image, ChangedImage(image.path)
            else:
                yield image, _proposal(result, name)


def propose(
    store: Store, database: Database, images: Iterable[Image], threads: int | None = None
) -> FillReport:
    """Store proposals for these images, a batch at a time."""
    report = FillReport(database)
    for batch in batches(predict(store, database, images, threads), _SAVE_EVERY):
        made = [(image.id, result) for image, result in batch if isinstance(result, Proposal)]
        entries.save_proposals(store, made)
        report.proposed += sum(bool(proposal.marks) for _, proposal in made)
        report.empty += sum(not proposal.marks for _, proposal in made)
        report.unreadable += [
            (im.path, result.reason) for im, result in batch if isinstance(result, UnreadableImage)
        ]
    return report


def prefill(
    store: Store,
    databases: Sequence[Database],
    model: Path | None = None,
    style: str | None = None,
    progress: Progress = quiet,
) -> list[FillReport]:
    """Propose boxes wherever they are wanted, going on from where an earlier call stopped. A model or style that
    is given becomes the databases' own, so that the app does not replace these proposals."""
    reports = []
    for database in databases:
        require_folder(database)
        database = use_model(store, database, model, style)
        wanted = unproposed(store, database)
        images = (entry.image for entry in entries.iterate(store, wanted))
        watched = tracked(images, progress, f"Proposing: {database.name}", entries.count(store, wanted), 10)
        reports.append(propose(store, database, watched))
    return reports


@lru_cache(maxsize=4)
def _load(file: Path, written: int, style: str) -> Detector:
    """`written` tells a model from an earlier one at its path, such as that of a deleted run of the same name."""
    return load_detector(file, style)


def _rounded(box: Box) -> Box:
    return Box._make([round(float(edge), 2) for edge in box])


def _proposal(prediction: Prediction, name: str) -> Proposal:
    marks = (
        mark._replace(
            box=_rounded(mark.box),
            tight=mark.tight and _rounded(mark.tight),
            score=round(float(mark.score or 0), 4),
        )
        for mark in prediction.marks
    )
    return Proposal(tuple(marks), prediction.confidence, name)
