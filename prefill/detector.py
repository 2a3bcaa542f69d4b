"""Loading a model, and running it over many files."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import resources
from dataset.errors import OcuboxError, UnreadableImage
from dataset.markers import RUN_MODEL
from dataset.parallel import map_ahead, usable_cores
from prefill.box_detector import BoxDetector
from prefill.classical import open_classical
from prefill.mask_detector import MaskDetector
from prefill.network import Network, open_network
from prefill.prediction import Detector, Prediction
from prefill.spec import Kind
from prefill.styles import Style

BUNDLED_MODEL = resources.FOLDER / "ocunet.onnx"
BUNDLED = Path("bundled")
"""Stands for the bundled model where a model's path is asked for."""
DAUGMAN = Path("daugman")
"""Stands for Daugman's operator with its default settings, unless there is a file or folder of that name."""
MIN_SCORE = 0.25
_AHEAD = 4
"""Files in hand for each thread, so that none waits for the caller."""


def load_detector(
    model: Path | None = None, style: str | None = None, min_score: float = MIN_SCORE
) -> Detector:
    """In the model's own style unless one is given. Lower `min_score` to get weak guesses as well."""
    path = model_file(model)
    return open_classical(path, style, min_score) or detector_for(open_network(path), style, min_score)


def model_file(model: Path | None) -> Path:
    """The one file that holds the bundled model, `daugman`, a run's model or an ONNX model."""
    if model == DAUGMAN and not model.exists():
        return resources.FOLDER / "daugman.onnx"
    path = BUNDLED_MODEL if model is None or (model == BUNDLED and not model.exists()) else model
    if path.is_dir():
        if not (path / RUN_MODEL).is_file():
            raise OcuboxError(f"{path} holds no {RUN_MODEL}: give the folder of a finished run.")
        path /= RUN_MODEL
    elif not path.is_file():
        raise OcuboxError(f"There is no model at {path}: give a run's folder or an ONNX file.")
    return path


def detector_for(network: Network, style: str | None = None, min_score: float = MIN_SCORE) -> Detector:
    if network.spec.kind == Kind.MASKS:
        return MaskDetector(network, Style(style or network.spec.style), min_score)
    return BoxDetector(network, min_score)


def detect_files(
    detector: Detector, paths: Iterable[Path], threads: int | None = None
) -> Generator[Prediction | UnreadableImage, None, None]:
    """A result for each path, in order, on all cores unless told otherwise. It reads only a little ahead."""

    def attempt(path: Path) -> Prediction | UnreadableImage:
        try:
            return detector.detect_file(path)
        except UnreadableImage as error:
            return error

    threads = threads or usable_cores()
    yield from map_ahead(ThreadPoolExecutor(threads, "detect"), attempt, paths, _AHEAD * threads)
