"""Scoring one run of a grid, and keeping what the report needs of it."""

import time
from pathlib import Path
from typing import NamedTuple

from dataset.boxes import Region
from dataset.errors import OcuboxError, UnreadableImage
from dataset.progress import Progress
from dataset.records import Split
from prefill.detector import load_detector
from training.evaluation import score_run
from training.experiments.plan import Cell, Part, Plan, Scenario
from training.report import COLUMNS
from training.run import Point, Run
from training.samples import spread
from training.scoring import Case

WORST = 6
_TIMED = 8
_LEAST_SECONDS = 0.2
"""Windows counts a thread's time in ticks of 16 ms."""


class Score(NamedTuple):
    cell: Cell
    scenario: Scenario
    part: Part
    region: Region
    images: int
    iou: float
    interval: tuple[float, float] | None
    by_image: dict[int, float]
    """IoU by image id, where there is a paired test to come."""
    metrics: dict[str, str]
    worst: list[tuple[Case, float]]


class Outcome(NamedTuple):
    cell: Cell
    problem: str = ""
    """Why it has no scores, or not all."""
    scores: tuple[Score, ...] = ()
    notes: tuple[str, ...] = ()
    trained_on: int = 0
    seconds: float | None = None
    milliseconds: float | None = None
    """To read one image and find its boxes, on one thread of the CPU that makes the report."""
    hardware: str = ""
    history: tuple[Point, ...] = ()


def files_to_test(plan: Plan, cell: Cell) -> dict[str, Path]:
    """By content hash."""
    return {
        entry.image.hash: plan.databases[part.database].root / entry.image.path
        for _, part in cell.tests
        for entry in plan.test_labels(part)
    }


def measure(plan: Plan, cell: Cell, folder: Path, progress: Progress) -> Outcome:
    run = Run(folder)
    scores, notes, problems = [], [], []
    for scenario, part in cell.tests:
        try:
            if not (labels := plan.test_labels(part)):
                raise OcuboxError(
                    "Its test split has no label: label more subjects, and begin a new experiment."
                )
            evaluation = score_run(run, [plan.databases[part.database]], labels, progress)
        except OcuboxError as error:
            problems.append(f"On {part}: {error}")
            continue
        notes += [f"On {part}: {note}" for note in evaluation.notes]
        for result in evaluation.results:
            by_image = result.iou_by_image() if scenario in (Scenario.TOGETHER, Scenario.APART) else {}
            metrics = {title: show(result) for title, show in COLUMNS.items() if title != "Database"}
            figures = len(result.cases), result.pixels.iou, result.interval, by_image, metrics
            scores.append(Score(cell, scenario, part, result.region, *figures, result.worst(WORST)))
    return Outcome(
        cell,
        " ".join(problems),
        tuple(scores),
        tuple(notes),
        sum(sample.split == Split.TRAIN for sample in run.samples),
        run.state().seconds,
        _milliseconds(run, list(files_to_test(plan, cell).values())) if scores else None,
        run.environment().get("hardware", "CPU"),
        tuple(run.history()),
    )


def _milliseconds(run: Run, files: list[Path]) -> float | None:
    """The thread's own time, so that runs that are still training do not show in it."""
    detector = load_detector(run.folder)

    def detect(file: Path) -> bool:
        try:
            detector.detect_file(file)
        except UnreadableImage:
            return False
        return True

    timed = list(filter(detect, spread(files, _TIMED)))  # which also warms the model up
    began, done = time.thread_time(), 0
    while timed and (seconds := time.thread_time() - began) < _LEAST_SECONDS:
        done += len(list(map(detect, timed)))
    return 1000 * seconds / done if done else None
