"""Test IoU and training time for every model, and the race between ocunet and YOLO26n.

    python -m benchmarks.training WORK_FOLDER SET... [--model NAME] [--jobs N] [--learn DRAWS]

A SET is a folder with `images/` and a `boxes.csv` that has a `split` column, or one of `rendered` and
`rendered-one-eye`. Rows are printed as runs finish. Runs stay in WORK_FOLDER, and are not trained twice.
"""

import csv
import random
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click
import numpy as np

from dataset.boxes import REGIONS, Box, Mark, Region, boxes_of, snap_marks
from dataset.errors import UnreadableImage
from dataset.images import inspect_image
from prefill.detector import detect_files, load_detector
from training.metrics import WEAKEST_GUESS, image_iou
from training.run import Run, Sample, Settings, Status

MODELS = ("ultralytics:yolo26n", "ocunet", "faster-rcnn", "yolov2", "fast-yolo")
RENDERED = {"rendered": "EVERYTHING", "rendered-one-eye": "ONE_EYE"}
"""The renderer's recipe for each."""
RENDERED_SPLIT = ("train",) * 400 + ("test",) * 400 + ("val",) * 200
EDGE_NOISE = 0.02
LEARN_LABELS = 20


class Job(NamedTuple):
    database: str
    title: str
    settings: Settings
    samples: list[Sample]
    test: list[Sample]


def read_set(table: Path, images: Path, splits: Sequence[str] = ()) -> list[Sample]:
    by_image = defaultdict(list)
    with table.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            by_image[row["image"]].append(row)
    named = {row["class"] for rows in by_image.values() for row in rows}
    regions, samples = tuple(region for region in REGIONS if region in named), []
    for index, (name, rows) in enumerate(by_image.items()):
        path = (images / name).resolve()
        size, digest = inspect_image(path)
        marks = tuple(
            Mark(Region(row["class"]), Box(*(float(row[edge]) for edge in Box._fields)))
            for row in rows
            if row["class"]
        )
        split = splits[index] if splits else rows[0]["split"]
        samples.append(Sample(str(path), "", digest, rows[0].get("subject"), size, split, regions, marks))
    return samples


def rendered_set(folder: Path) -> list[Sample]:
    """1,000 seeded images, whose coarse boxes have each edge moved as a volunteer's hand would."""
    if not (folder / "boxes.csv").exists():
        from training.devices import choose_device
        from training.render import database

        recipe, device = getattr(database, RENDERED[folder.name]), choose_device("auto")
        images = database.render_images(len(RENDERED_SPLIT), seed=1000, recipe=recipe, device=device)
        database.write_database(folder, images)
    noise = np.random.default_rng(0)

    def shaken(mark: Mark) -> Mark:
        reach = np.array([mark.box.width, mark.box.height] * 2) * EDGE_NOISE
        return mark._replace(box=Box(*(mark.box + noise.uniform(-reach, reach)).tolist()))

    samples = read_set(folder / "boxes.csv", folder, RENDERED_SPLIT)
    return [sample._replace(marks=snap_marks(map(shaken, sample.marks), sample.size)) for sample in samples]


def make_job(database: str, title: str, settings: Settings, seen: list[Sample], every: list[Sample]) -> Job:
    """As in `ocubox evaluate`, exact duplicates of what a run saw do not count as test images."""
    hashes = {sample.hash for sample in seen}
    return Job(
        database, title, settings, seen, [s for s in every if s.split == "test" and s.hash not in hashes]
    )


def mean_ious(test: Sequence[Sample], predictions: Sequence[Sequence[Mark]]) -> list[str]:
    cells = []
    for region in REGIONS:
        scores = [
            image_iou(truths, [mark for mark in marks if mark.region == region], sample.size)
            for sample, marks in zip(test, predictions, strict=True)
            if (truths := boxes_of(sample.marks, region))
        ]
        cells.append(f"{fmean(scores):.3f}" if scores else "")
    return cells


def mean_box(job: Job) -> list[list[Mark]]:
    """The floor: each region's mean box in the train split, as shares of the image."""
    shares = defaultdict(list)
    for sample in job.samples:
        for mark in sample.marks if sample.split == "train" else ():
            shares[mark.region].append(np.divide(mark.box, sample.size * 2))
    means = {region: np.mean(boxes, 0) for region, boxes in shares.items()}
    return [[Mark(region, Box(*mean * (s.size * 2))) for region, mean in means.items()] for s in job.test]


def carry_out(job: Job, work: Path) -> Run:
    """Train in a process of its own, as the app does, and print the row. The time includes start-up."""
    folder = work / f"{job.database}-{job.title}".replace(":", "-").replace(" ", "-")
    run = Run(folder) if folder.exists() else Run.create(folder, job.settings, job.samples)
    if run.state().status != Status.FINISHED:
        run.requeue()
        began = time.monotonic() - run.state().seconds
        with run.log_path.open("ab") as log:
            subprocess.run([sys.executable, "-P", "-m", "training.worker", folder], stdout=log, stderr=log)
        run.note_environment(process_seconds=time.monotonic() - began)
    if run.state().status != Status.FINISHED:
        print_row(job.database, job.title, "", "", "", run.state().message or run.state().status)
        return run
    found = detect_files(load_detector(folder, min_score=WEAKEST_GUESS), [Path(s.path) for s in job.test])
    marks = [() if isinstance(each, UnreadableImage) else each.marks for each in found]
    seconds = f"{run.environment()['process_seconds']:.0f}"
    print_row(job.database, job.title, len(job.test), *mean_ious(job.test, marks), seconds)
    return run


def print_race(database: str, ours: Run, theirs: Run) -> None:
    best = max(theirs.history(), key=lambda point: point.mean_iou or 0)
    passed = next((point for point in ours.history() if (point.mean_iou or 0) > (best.mean_iou or 0)), None)
    times = (f"{passed.seconds:.1f}", f"{best.seconds / passed.seconds:.1f}×") if passed else ("never", "")
    print_row(database, f"{best.mean_iou:.3f}", f"{best.seconds:.1f}", *times)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |\n", end="", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


@click.command(help=__doc__)
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("sets", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--model", "models", multiple=True, default=MODELS, help="Can be repeated. The default is all.")
@click.option("--jobs", "at_once", default=1, help="Runs at a time. They share the device, and the time.")
@click.option("--learn", "draws", default=0, help="Instead, the quick recipe on so many draws of 20 labels.")
@click.option("--size", type=int, help="A smaller input, for a CPU.")
@click.option("--epochs", type=int)
def main(
    work: Path,
    sets: list[Path],
    models: list[str],
    at_once: int,
    draws: int,
    size: int | None,
    epochs: int | None,
) -> None:
    jobs = []
    print_header("Set", "Model", "Test images", "Iris IoU", "Periocular IoU", "Seconds")
    for path in sets:
        name = path.name
        every = (
            rendered_set(work / name)
            if str(path) in RENDERED
            else read_set(path / "boxes.csv", path / "images")
        )
        for draw in range(draws):
            labels = random.Random(draw).sample([s for s in every if s.split == "train"], LEARN_LABELS)
            jobs.append(make_job(name, f"learn {draw + 1}", Settings(quick=True), labels, every))
        if not draws:
            seen = [sample for sample in every if sample.split != "test"]
            jobs += [make_job(name, m, Settings(m, epochs=epochs, size=size), seen, every) for m in models]
            floor = jobs[-1]
            print_row(name, "mean box", len(floor.test), *mean_ious(floor.test, mean_box(floor)), "")
    with ThreadPoolExecutor(at_once) as pool:
        runs = list(pool.map(lambda job: carry_out(job, work), jobs))
    done = {
        job[:2]: run for job, run in zip(jobs, runs, strict=True) if run.state().status == Status.FINISHED
    }
    races = [(path.name, *(done.get((path.name, model)) for model in MODELS[1::-1])) for path in sets]
    if races := [race for race in races if all(race)]:
        print_header(
            "Set", "YOLO26n's best validation IoU", "Its seconds", "ocunet's seconds to pass", "Ratio"
        )
        for race in races:
            print_race(*race)
    print("\n" + "; ".join({run.environment()["hardware"] for run in done.values()}))


if __name__ == "__main__":
    main()
