"""How long `ocubox evaluate` takes on stored predictions, beside the COCO evaluators on the same boxes.

    python -m benchmarks.evaluation [--images 161590] [--no-peers]

The project is made up, with no image files: two boxes an image, every image in the test split of one database,
and a surplus or a missing prediction now and then. Ocubox is timed as a whole command and gives every metric.
The peers are timed from loading their two JSON files, and give AP alone.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import click
import numpy as np
from sqlalchemy import insert

from dataset import codec, schema
from dataset.boxes import REGIONS, Box, Mark, Origin
from dataset.databases import create_database
from dataset.project import create_project
from dataset.store import Store
from exports.csv_format import RowWriter
from training.predictions import Marks, store_predictions
from training.run import Run, Sample, Settings, State, Status

SIZE = (640, 480)
PEERS = {
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
}


def make_boxes(count: int) -> tuple[list[Marks], list[Marks]]:
    random = np.random.default_rng(0)
    centres = np.tile(random.integers(200, 280, (count, 1, 2)), 2)
    true = centres + np.array([[-60, -60, 60, 60], [-170, -130, 170, 130]])
    guessed, scores = (
        (true + random.normal(0, 6, true.shape)).round(2),
        random.uniform(0.3, 1, (count, 2)).round(4),
    )
    labels, predictions = [], []
    for number, (boxes, guesses, sure) in enumerate(
        zip(true.tolist(), guessed.tolist(), scores.tolist(), strict=True)
    ):
        labels.append(tuple(Mark(region, Box(*boxes[i]), Origin.DRAWN) for i, region in enumerate(REGIONS)))
        marks = [Mark(region, Box(*guesses[i]), score=sure[i]) for i, region in enumerate(REGIONS)]
        if number % 10 == 0:
            marks.append(Mark(REGIONS[0], Box(10, 10, 90, 90), score=0.35))
        predictions.append(tuple(marks[1:] if number % 50 == 1 else marks))
    return labels, predictions


def fill_project(store: Store, labels: list[Marks], predictions: list[Marks]) -> None:
    database = create_database(store, "made-up", store.folder / "images", REGIONS)
    shared = {"database_id": database.id, "width": SIZE[0], "height": SIZE[1], "split": "test", "stamp": ""}
    shared |= {"state": "labelled", "regions": codec.pack_regions(REGIONS)}
    rows = [
        {"path": f"{n}.jpg", "hash": f"{n:032x}", "subject": str(n // 50), "marks": codec.pack_marks(marks)}
        | shared
        for n, marks in enumerate(labels)
    ]
    with store.write() as connection:
        connection.execute(insert(schema.images), rows)
    trained_on = Sample("other.jpg", database.name, "other", None, SIZE, "train", REGIONS, labels[0])
    run = Run.create(store.runs / "run", Settings(), [trained_on])
    run.model_path.touch()
    run.set_state(State(Status.FINISHED))
    store_predictions(run, {f"{n:032x}": marks for n, marks in enumerate(predictions)})
    with (store.folder / "predictions.csv").open("w", encoding="utf-8", newline="") as file:
        writer = RowWriter(file)
        for n, marks in enumerate(predictions):
            writer.write(f"{n}.jpg", marks)


def write_coco(folder: Path, labels: list[Marks], predictions: list[Marks]) -> None:
    def flat(images: list[Marks]) -> list[dict[str, object]]:
        return [
            {
                "image_id": n,
                "category_id": REGIONS.index(m.region) + 1,
                "bbox": [*m.box[:2], m.box.width, m.box.height],
            }
            | ({"area": m.box.area, "iscrowd": 0} if m.score is None else {"score": m.score})
            for n, marks in enumerate(images, 1)
            for m in marks
        ]

    truth = {
        "info": {},
        "images": [{"id": n + 1} for n in range(len(labels))],
        "categories": [{"id": 1}, {"id": 2}],
        "annotations": [box | {"id": n} for n, box in enumerate(flat(labels), 1)],
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(flat(predictions)))


def ocubox_ap(*arguments: object) -> float:
    command = [sys.executable, "-P", "-m", "ocubox", "evaluate", "--json", *map(str, arguments)]
    results = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return float(np.mean([result["ap50_95"] for result in results]))


def peer_ap(folder: Path, reader: str, module: str, evaluator: str) -> float:
    with contextlib.redirect_stdout(sys.stderr):
        truth = import_module(reader).COCO(str(folder / "truth.json"))
        scorer = getattr(import_module(module), evaluator)(
            truth, truth.loadRes(str(folder / "results.json")), "bbox"
        )
        scorer.evaluate()
        scorer.accumulate()
    return float(scorer.eval["precision"][:, :, :, 0, -1].mean())


def report(name: str, count: int, score: Callable[..., float], *arguments: object) -> None:
    began = time.perf_counter()
    ap = score(*arguments)
    print(f"| {name} | {count:,} | {time.perf_counter() - began:.1f} | {ap:.6f} |", flush=True)


@click.command()
@click.option("--images", default=161_590)
@click.option("--peers/--no-peers", default=True)
def main(images: int, peers: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, boxes = Path(scratch).resolve(), make_boxes(images)
        with create_project(folder) as store:
            fill_project(store, *boxes)
        if peers:
            write_coco(folder, *boxes)
        del boxes  # or the peers' garbage collector would pay for them
        print("| Evaluator | Images | Seconds | AP50:95 |\n|---|---|---|---|")
        report("`ocubox evaluate --run`", images, ocubox_ap, folder, "--run", "run")
        report(
            "`ocubox evaluate --predictions`",
            images,
            ocubox_ap,
            folder,
            "--predictions",
            folder / "predictions.csv",
        )
        for name, names in PEERS.items() if peers else ():
            report(name, images, peer_ap, folder, *names)


if __name__ == "__main__":
    main()
