"""A run's folder: all that a worker needs to train, and all that another process needs to watch it.

docs/training.md lists its files.
"""

import json
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from dataset.boxes import REGIONS, Box, Mark, Region, Size
from dataset.cancelling import heeded
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.markers import RUN_MODEL

FORMAT = 1
RUN_FILE = "run.json"
"""A folder that has it is a run."""
REHEARSAL = "rehearsal-"
_BUFFER = 2**20
"""Bytes. Each read or write lets go of Python's lock and takes it straight back. If that happens more often than the
switch interval, a waiting thread, such as the window's, never gets to ask for its turn."""


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the model's defaults."""

    model: str = "ocunet"
    regions: tuple[Region, ...] = REGIONS
    epochs: int | None = None
    size: int | None = None
    """Pixels along the longer side of the network's input."""
    batch: int | None = None
    device: str = "auto"
    pretrained: bool = False
    seed: int = 0
    quick: bool = False
    """The short recipe for a labelling aid. It needs no validation samples."""
    masks: str | None = None
    """The absolute path of a folder of iris masks, for a model that learns from them."""


class Sample(NamedTuple):
    path: str
    """Absolute."""
    database: str
    hash: str
    subject: str | None
    size: Size
    split: str
    """`train` or `val`."""
    regions: tuple[Region, ...]
    """Those that are labelled, be it as absent. The image says nothing of the others."""
    marks: tuple[Mark, ...]
    mask: str | None = None
    """The absolute path of its iris mask, in a run that learns from masks."""


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"
    KILLED = "killed"


class State(NamedTuple):
    status: Status
    step: str = ""
    done: int = 0
    total: int = 0
    seconds: float = 0.0
    """Spent so far, over all attempts."""
    seconds_left: float | None = None
    message: str = ""
    """Why it failed, with the remedy."""


class Point(NamedTuple):
    """One point of the curves. They are evenly spaced in steps, so the epoch can be a fraction."""

    epoch: float
    seconds: float
    loss: float
    iou: dict[str, float]
    """Validation IoU by region. Empty without validation samples."""

    @property
    def mean_iou(self) -> float | None:
        return sum(self.iou.values()) / len(self.iou) if self.iou else None


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.name = self.folder.name
        self.model_path = self.folder / RUN_MODEL
        self.checkpoint_path = self.folder / "checkpoint.safetensors"
        self.copies_path = self.folder / "ultralytics" / "data"
        """Of the images, for as long as Ultralytics trains on them."""
        self.log_path = self.folder / "log.txt"
        try:
            stored = json.loads((self.folder / RUN_FILE).read_bytes())
            if stored["format"] > FORMAT:
                raise OcuboxError(f"The run {self.name} was made by a newer Ocubox: upgrade to open it.")
            self.created: float = stored["created"]
            regions = tuple(map(Region, stored["settings"]["regions"]))
            self.settings = Settings(**stored["settings"] | {"regions": regions})
        except (OSError, ValueError, LookupError, TypeError):  # other tools write a run.json too
            raise OcuboxError(f"{folder} is not a run: name a folder in a project's 'runs'.") from None

    @property
    def key(self) -> tuple[str, float]:
        """Tells it from a deleted run of the same name."""
        return self.name, self.created

    @classmethod
    def create(cls, folder: Path, settings: Settings, samples: Iterable[Sample]) -> "Run":
        """Make a queued run. Its folder appears whole or not at all."""
        if folder.exists():
            raise OcuboxError(f"There is a run called {folder.name} already: resume it or pick another name.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".new-", dir=folder.parent) as hidden:
            draft = Path(hidden, "run")
            _write_samples(draft, samples)
            _write_json(draft / "state.json", State(Status.QUEUED)._asdict())
            _write_settings(draft, time.time(), settings)
            shutil.move(draft, folder)
        return cls(folder)

    def with_settings(self, settings: Settings) -> "Run":
        _write_settings(self.folder, self.created, settings)
        return Run(self.folder)

    def with_samples(self, samples: Iterable[Sample]) -> "Run":
        _write_samples(self.folder, samples)
        return Run(self.folder)

    @cached_property
    def samples(self) -> list[Sample]:
        return list(self.read_samples())

    def read_samples(self) -> Iterator[Sample]:
        with (self.folder / "manifest.jsonl").open("rb", _BUFFER) as manifest:
            yield from (_sample_from_json(json.loads(line)) for line in heeded(manifest))

    @property
    def rehearsals(self) -> list["Run"]:
        return [Run(folder) for folder in sorted(self.folder.glob(f"{REHEARSAL}*"))]

    def state(self) -> State:
        state = self._stored_state()
        if state.status != Status.RUNNING:
            return state
        try:
            with self._lock(timeout=0):
                state = self._stored_state()  # the worker may have ended since the first look
        except Timeout:
            return state
        return state._replace(status=Status.KILLED) if state.status == Status.RUNNING else state

    def set_state(self, state: State) -> None:
        _write_json(self.folder / "state.json", state._asdict())

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Held by the one worker. The system drops it when that process dies, which is how a kill shows."""
        try:
            held = self._lock(timeout=2).acquire()
        except Timeout:
            raise OcuboxError(f"The run {self.name} is training already: wait, or cancel it.") from None
        with held:
            for leftover in self.folder.glob(".*.safetensors.part"):  # of a kill in mid-write
                leftover.unlink()
            yield

    def cancel(self) -> None:
        """Ask the worker to stop, or not to start. The checkpoint stays."""
        (self.folder / "cancel").touch()
        state = self.state()
        if state.status in (Status.QUEUED, Status.KILLED):
            self.set_state(state._replace(status=Status.CANCELLED, seconds_left=None))

    def cancel_requested(self) -> bool:
        return (self.folder / "cancel").exists()

    def requeue(self) -> None:
        """Let a failed, cancelled or killed run go on from its checkpoint."""
        state = self.state()
        if state.status in (Status.FAILED, Status.CANCELLED, Status.KILLED):
            (self.folder / "cancel").unlink(missing_ok=True)
            self.set_state(state._replace(status=Status.QUEUED, seconds_left=None, message=""))

    def history(self) -> list[Point]:
        path = self.folder / "history.jsonl"
        return [Point(**json.loads(line)) for line in path.read_bytes().splitlines()] if path.exists() else []

    def set_history(self, points: Iterable[Point]) -> None:
        with replacing(self.folder / "history.jsonl") as path:
            path.write_text("".join(json.dumps(point._asdict()) + "\n" for point in points), "utf-8")

    def environment(self) -> dict[str, Any]:
        path = self.folder / "environment.json"
        return json.loads(path.read_bytes()) if path.exists() else {}

    def note_environment(self, **facts: object) -> None:
        _write_json(self.folder / "environment.json", self.environment() | facts)

    def log(self, message: str) -> None:
        with self.log_path.open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message}\n")

    def _stored_state(self) -> State:
        try:
            stored = json.loads((self.folder / "state.json").read_bytes())
        except ValueError:  # one damaged file must not stop the queue, and the model is written last
            return State(Status.FINISHED if self.model_path.exists() else Status.KILLED)
        return State(**stored | {"status": Status(stored["status"])})

    def _lock(self, timeout: float) -> FileLock:
        return FileLock(self.folder / "worker.lock", timeout=timeout)


def _write_settings(folder: Path, created: float, settings: Settings) -> None:
    _write_json(folder / RUN_FILE, {"format": FORMAT, "created": created, "settings": asdict(settings)})


def _write_samples(folder: Path, samples: Iterable[Sample]) -> None:
    with replacing(folder / "manifest.jsonl") as aside, aside.open("w", _BUFFER, "utf-8") as manifest:
        manifest.writelines(json.dumps(_sample_to_json(sample)) + "\n" for sample in heeded(samples))


def _write_json(path: Path, value: object) -> None:
    with replacing(path) as aside:
        aside.write_text(json.dumps(value, indent=1), "utf-8")


def _sample_to_json(sample: Sample) -> dict[str, Any]:
    return sample._asdict() | {"marks": [[mark.region, *mark.box] for mark in sample.marks]}


def _sample_from_json(stored: dict[str, Any]) -> Sample:
    stored["size"] = tuple(stored["size"])
    stored["regions"] = tuple(map(Region, stored["regions"]))
    stored["marks"] = tuple(Mark(Region(region), Box(*box)) for region, *box in stored["marks"])
    return Sample(**stored)
