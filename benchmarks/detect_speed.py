"""Images a second from 640×480 JPEG files to boxes: Ocubox beside YOLO26n at 320×256 in ONNX Runtime.

    python -m benchmarks.detect_speed JPEG_FOLDER

It needs the `ultralytics` extra. YOLO26n has random weights, which cost the same as trained ones.
The contenders take turns, and each one's best round counts.
"""

import contextlib
import itertools
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import click
import cv2

from dataset.adding import add_folder
from dataset.parallel import usable_cores
from dataset.project import create_project
from dataset.scan import walk_images
from prefill.detector import detect_files, load_detector
from prefill.fill import prefill
from prefill.spec import Kind, Layer, ModelSpec, Resize

YOLO_SIZE = (320, 256)
LAYERS = (Layer.IRIS, Layer.PERIOCULAR)


def export_yolo(folder: Path) -> Path:
    """By the package's own exporter, with Ocubox's metadata added."""
    import onnx

    from training.detectors.ultralytics import seal
    from training.onnx_export import save_onnx

    seal()
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
        yolo = YOLO("yolo26n.yaml")
        yolo.model.model = DetectionModel("yolo26n.yaml", nc=2, verbose=False).model  # two classes, not 80
        yolo.model.names = dict(enumerate(map(str, LAYERS)))
        path = folder / yolo.export(format="onnx", imgsz=YOLO_SIZE[::-1], simplify=False, verbose=False)
    model = onnx.load(path)
    kind = Kind.BOXES if model.graph.output[0].type.tensor_type.shape.dim[2].dim_value == 6 else Kind.YOLO
    save_onnx(model, ModelSpec("yolo26n", kind, LAYERS, YOLO_SIZE, Resize.LETTERBOX), path)
    return path


def plain_loop(model: Path, files: list[Path]) -> Callable[[], object]:
    """What a script would do: OpenCV and ONNX Runtime at their defaults, with no work on the output."""
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    name = session.get_inputs()[0].name

    def run() -> None:
        for file in files:
            session.run(
                None, {name: cv2.dnn.blobFromImage(cv2.imread(file), 1 / 255, YOLO_SIZE, swapRB=True)}
            )

    return run


def pooled(model: Path | None, files: list[Path]) -> Callable[[], object]:
    detector = load_detector(model)
    return lambda: deque(detect_files(detector, files), maxlen=0)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rounds", default=5, show_default=True)
def main(folder: Path, rounds: int) -> None:
    files = [folder / name for name in walk_images(folder)]
    with tempfile.TemporaryDirectory() as scratch, create_project(Path(scratch) / "project") as store:
        yolo = export_yolo(Path(scratch))
        database = add_folder(store, folder).database
        styles = itertools.cycle(["coarse", "fine"])  # a new style makes every proposal stale
        contenders = {
            "YOLO26n, a plain loop": plain_loop(yolo, files),
            "YOLO26n through Ocubox's loader and threads": pooled(yolo, files),
            "`detect`": pooled(None, files),
            "`prefill`, boxes stored": lambda: prefill(store, [database], style=next(styles)),
        }
        rates = dict.fromkeys(contenders, 0.0)
        for _, (name, run) in itertools.product(range(rounds), contenders.items()):
            start = time.perf_counter()
            run()
            rates[name] = max(rates[name], len(files) / (time.perf_counter() - start))
    plain, tuned, *_ = rates.values()
    print(f"{len(files)} images, {usable_cores()} cores\n")
    print("| | Images/s | Against the plain loop | Against the same loader and threads |\n|---|---|---|---|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:.0f} | {rate / plain:.2f}× | {rate / tuned:.2f}× |")


if __name__ == "__main__":
    main()
