"""The bundled model's tight iris boxes against labelled sets, and how well its confidence ranks its errors.

    python -m benchmarks.bundled_accuracy SET... [--split test] [--rendered 200]

A set is a folder with images/ and a boxes.csv that has a `split` column. The AUROC is that of confidence for an
IoU under 0.85. `--rendered` adds that many new images of each kind of scene, and needs the `train` extra.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from dataset.boxes import Box, Region, boxes_of, snap_marks
from dataset.images import Picture
from prefill.detector import detect_files, load_detector
from prefill.prediction import Detector, Prediction
from prefill.styles import Style
from training.metrics import image_iou

GOOD_IOU = 0.85
RENDER_SEED = 1234
Case = tuple[list[Box], Prediction]


def labelled(detector: Detector, folder: Path, splits: tuple[str, ...]) -> Iterator[Case]:
    truths = defaultdict(list)
    with (folder / "boxes.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["class"] == Region.IRIS and row["split"] in splits:
                truths[folder / "images" / row["image"]].append(
                    Box(*(float(row[edge]) for edge in Box._fields))
                )
    for boxes, result in zip(truths.values(), detect_files(detector, truths), strict=True):
        if isinstance(result, Exception):
            raise result
        yield boxes, result


def rendered(detector: Detector, count: int) -> Iterator[tuple[str, list[Case]]]:
    from training.render.database import ONE_EYE, render_images

    plain = ONE_EYE._replace(close_up=0, glasses=0, hardship=0.5)
    scenes = {
        "infrared close-up": (plain._replace(close_up=1, colour=0), (320, 240)),
        "one eye in colour": (plain._replace(colour=1), (320, 240)),
        "glasses": (plain._replace(glasses=1), (320, 240)),
        "two eyes": (plain._replace(both_eyes=1), (640, 480)),
        "face": (plain._replace(face=1, colour=1), (720, 960)),
        "closed eye": (plain._replace(closed=1), (320, 240)),
        "no eye": (plain._replace(empty=1), (320, 240)),
    }
    for name, (shots, size) in scenes.items():
        images = render_images(count, size, RENDER_SEED, shots, Style.TIGHT)
        yield (
            name,
            [(boxes_of(im.marks, Region.IRIS), detector.detect(Picture(im.pixels, size))) for im in images],
        )


def auroc(confidences: np.ndarray, bad: np.ndarray) -> float:
    """The chance that a bad image has less confidence than a good one."""
    return float(np.sign(confidences[~bad] - confidences[bad, None]).mean() + 1) / 2


def row(name: str, cases: list[Case]) -> str:
    counted = np.mean([len(boxes_of(found.marks, Region.IRIS)) == len(boxes) for boxes, found in cases])
    scored = [(boxes, found) for boxes, found in cases if boxes]
    ious = np.array([_iou(*case) for case in scored])
    bad = ious < GOOD_IOU
    cells = [f"{ious.mean():.3f}", f"{1 - bad.mean():.0%}"] if scored else ["", ""]
    confidences = np.array([found.confidence for _, found in scored])
    cells.append(f"{auroc(confidences, bad):.3f}" if 0 < bad.sum() < len(bad) else "")
    return f"| {name} | {len(cases)} | {' | '.join(cells)} | {counted:.0%} |"


def _iou(boxes: list[Box], found: Prediction) -> float:
    irises = [mark for mark in snap_marks(found.marks, found.size) if mark.region == Region.IRIS]
    return image_iou(boxes, irises, found.size)


@click.command(help=__doc__)
@click.argument("sets", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--split", "splits", multiple=True, default=["test"], help="Can be repeated. The default is test."
)
@click.option("--rendered", "count", default=0)
@click.option("--model", type=click.Path(path_type=Path), help="Another model to measure.")
def main(sets: tuple[Path, ...], splits: tuple[str, ...], count: int, model: Path | None) -> None:
    detector = load_detector(model, Style.TIGHT)
    print(f"| Set | Images | Iris IoU | At {GOOD_IOU} or more | AUROC | Right number of irises |")
    print("|---|---|---|---|---|---|")
    for folder in sets:
        print(row(folder.name, list(labelled(detector, folder, splits))), flush=True)
    for name, cases in rendered(detector, count) if count else ():
        print(row(f"Rendered: {name}", cases), flush=True)


if __name__ == "__main__":
    main()
