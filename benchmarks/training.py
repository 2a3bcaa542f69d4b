"""Test IoU and training time for every model, and the race between ocunet and YOLO26n.

    python -m benchmarks.training WORK_FOLDER SET... [--model NAME] [--jobs N]

A SET is `rendered`, or a folder with `images/`, a `boxes.csv` that has a `split` column and, for fcn8s,
`masks/`. Rows are printed as runs finish. Runs stay in WORK_FOLDER, and are not trained twice.
"""

import csv
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from dataset.boxes import REGIONS, Box, Mark, Region, boxes_of, snap_marks
from dataset.errors import UnreadableImage
from dataset.images import inspect_image
from prefill.detector import detect_files, load_detector
from prefill.mask_detector import close_up
from training.catalog import find_model
from training.metrics import WEAKEST_GUESS
from training.run import Run, Sample, Settings, Status
from training.samples import mean_ious

RACERS = ("ultralytics:yolo26n", "ocunet")
MODELS = (*RACERS, "faster-rcnn", "yolov2", "fast-yolo")
RENDERED = "rendered"
RENDERED_SPLIT = ("train",) * 400 + ("test",) * 400 + ("val",) * 200
EDGE_NOISE = 0.02


class Job(NamedTuple):
    database: str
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
    table = folder / "images/boxes.csv"
    if not table.exists():
        from training.devices import choose_device
        from training.render.database import render_images, write_database

        images = render_images(len(RENDERED_SPLIT), seed=1000, device=choose_device("auto"))
        write_database(folder / "images", images, folder / "masks")
    noise = np.random.default_rng(0)

    def shaken(mark: Mark) -> Mark:
        reach = np.array([mark.box.width, mark.box.height] * 2) * EDGE_NOISE
        return mark._replace(box=Box(*(mark.box + noise.uniform(-reach, reach)).tolist()))

    samples = read_set(table, table.parent, RENDERED_SPLIT)
    return [sample._replace(marks=snap_marks(map(shaken, sample.marks), sample.size)) for sample in samples]


def make_job(folder: Path, settings: Settings, every: list[Sample]) -> Job:
    """As in a project, a copy of a train image does not validate, and one of a seen image is no test."""
    train = [sample for sample in every if sample.split == "train"]
    if find_model(settings.model).needs_masks:
        masks = folder.resolve() / "masks"
        settings = replace(settings, masks=str(masks))
        train = [sample._replace(mask=str(masks / f"{Path(sample.path).stem}.png")) for sample in train]

    def unseen(split: str, seen: list[Sample]) -> list[Sample]:
        hashes = {sample.hash for sample in seen}
        return [sample for sample in every if sample.split == split and sample.hash not in hashes]

    seen = train + unseen("val", train)
    return Job(folder.name, settings, seen, unseen("test", seen))


def is_plain(sample: Sample) -> bool:
    """Whether it shows what a biometric database does: one eye, whose iris is neither small nor cut by the border."""
    irises = boxes_of(sample.marks, Region.IRIS)
    return (
        len(irises) == 1
        and not close_up(irises[0], None, sample.size)
        and all(0 < edge < limit for edge, limit in zip(irises[0], sample.size * 2, strict=True))
    )


def print_scores(job: Job, model: str, predictions: Sequence[Sequence[Mark]], *rest: str) -> None:
    found = list(zip(job.test, predictions, strict=True))
    parts = {job.database: found}
    if job.database == RENDERED:
        parts[f"{RENDERED}, one plain eye"] = [pair for pair in found if is_plain(pair[0])]
    for name, part in parts.items():
        ious = mean_ious(part, find_model(job.settings.model).regions)
        print_row(name, model, len(part), *(f"{ious[r]:.3f}" if r in ious else "" for r in REGIONS), *rest)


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
    model = job.settings.model
    folder = work / f"{job.database}-{model}".replace(":", "-")
    run = Run(folder) if folder.exists() else Run.create(folder, job.settings, job.samples)
    if run.state().status != Status.FINISHED:
        run.requeue()
        with run.log_path.open("ab") as log:
            subprocess.run([sys.executable, "-P", "-m", "training.worker", folder], stdout=log, stderr=log)
    if (state := run.state()).status != Status.FINISHED:
        print_row(job.database, model, "", "", "", "", state.message or state.status)
        return run
    found = detect_files(load_detector(folder, min_score=WEAKEST_GUESS), [Path(s.path) for s in job.test])
    marks = [() if isinstance(each, UnreadableImage) else each.marks for each in found]
    epochs = f"{run.history()[-1].epoch:.0f}" if run.history() else ""
    print_scores(job, model, marks, epochs, f"{state.seconds:.0f}")
    return run


def print_race(database: str, theirs: Run, ours: Run) -> None:
    """Once with all that a worker does first, such as loading PyTorch, and once from the training's start."""
    best = max(theirs.history(), key=lambda point: point.mean_iou or 0)
    passed = next((point for point in ours.history() if (point.mean_iou or 0) > (best.mean_iou or 0)), None)
    start_ups = [run.environment()["start_up_seconds"] for run in (theirs, ours)]
    for clock, (their_start, our_start) in {"process": (0, 0), "training": start_ups}.items():
        slow, fast = best.seconds - their_start, passed.seconds - our_start if passed else None
        times = (f"{fast:.1f}", f"{slow / fast:.1f}×") if fast else ("never", "")
        print_row(database, f"{best.mean_iou:.3f}", clock, f"{slow:.1f}", *times)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |\n", end="", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


@click.command(help=__doc__)
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("sets", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--model",
    "models",
    multiple=True,
    default=MODELS,
    help="Can be repeated. The default is the box networks.",
)
@click.option("--jobs", "at_once", default=1, help="Runs at a time. They share the device, and the time.")
@click.option("--size", type=int, help="A smaller input, for a CPU.")
@click.option("--epochs", type=int, help="Instead of each model's default.")
@click.option("--pretrained", is_flag=True, help="For models that can start from an ImageNet backbone.")
def main(work: Path, sets: list[Path], models: list[str], at_once: int, **options: Any) -> None:
    jobs: list[Job] = []
    print_header("Set", "Model", "Test images", "Iris IoU", "Periocular IoU", "Epochs", "Seconds")
    for path in sets:
        folder = work / RENDERED if str(path) == RENDERED else path
        every = (
            rendered_set(folder) if str(path) == RENDERED else read_set(path / "boxes.csv", path / "images")
        )
        jobs += [make_job(folder, Settings(model, **options), every) for model in models]
        floor = make_job(folder, Settings(), every)
        print_scores(floor, "mean box", mean_box(floor), "", "")
    with ThreadPoolExecutor(at_once) as pool:
        runs = list(pool.map(lambda job: carry_out(job, work), jobs))
    done = {
        (job.database, job.settings.model): run
        for job, run in zip(jobs, runs, strict=True)
        if run.state().status == Status.FINISHED
    }
    if raced := [path.name for path in sets if all((path.name, model) in done for model in RACERS)]:
        print_header(
            "Set", "YOLO26n's best validation IoU", "From the start of", "YOLO26n, s", "ocunet, s", "Ratio"
        )
        for database in raced:
            print_race(database, *(done[database, model] for model in RACERS))
    print("\n" + "; ".join({run.environment()["hardware"] for run in done.values()}))


if __name__ == "__main__":
    main()
