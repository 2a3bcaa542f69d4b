"""What fitting Daugman's operator and HOG + SVM share: the images, the model file and the run's record."""

import platform
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from onnx import helper, numpy_helper

from dataset.boxes import Box, Region, boxes_of
from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.images import Picture
from dataset.progress import Progress, tracked
from prefill.classical import METHOD_KEY, METHODS, ClassicalDetector, Method, pixels_needed, working_copy
from prefill.styles import Style
from training.catalog import boxed
from training.metrics import WEAKEST_GUESS
from training.run import Point, Run, Sample
from training.samples import Samples, mean_ious, spread

MOST_SCORED = 100
"""Images of a split that are scored for the run's record."""
SIZE_SLACK = 1.1
_OPSET, _IR_VERSION = 17, 8


class Example(NamedTuple):
    """An image as a method sees it, and one region's boxes in those pixels."""

    grey: np.ndarray
    boxes: list[Box]


def _picture(samples: Samples, sample: Sample, side: float) -> Picture | None:
    return samples.picture(sample, pixels_needed(side), grey=True)


def read_examples(
    samples: Samples, region: Region, most: int, side: float, progress: Progress
) -> list[Example]:
    """Up to so many of the train images that have a box of the region."""
    chosen, examples = spread(boxed(samples.train, [region]), most), []
    for sample in tracked(chosen, progress, "Reading images", len(chosen)):
        if picture := _picture(samples, sample, side):
            grey, placement = working_copy(picture, side)
            examples.append(Example(grey, [placement.to_grid(box) for box in boxes_of(sample.marks, region)]))
    if not examples:
        raise OcuboxError(f"No train image with a box for {region} can be read: put them back and resume.")
    return examples


def size_range(sizes: Sequence[float], least: float) -> tuple[float, float]:
    """All but the rarest sizes, and a little more each way. They are shares of an image's side."""
    low, high = np.quantile(sizes, (0.02, 0.98)).tolist()
    return max(least, low / SIZE_SLACK), max(least, high * SIZE_SLACK)


def model_bytes(method: Method) -> bytes:
    name = next(name for name, kind in METHODS.items() if isinstance(method, kind))
    tensors = [numpy_helper.from_array(array, key) for key, array in method.to_arrays().items()]
    nodes = [helper.make_node("Constant", [], [tensor.name], value=tensor) for tensor in tensors]
    outputs = [helper.make_tensor_value_info(t.name, t.data_type, list(t.dims)) for t in tensors]
    graph = helper.make_graph(nodes, name, [], outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    helper.set_model_props(model, {METHOD_KEY: name})
    return model.SerializeToString()


def save_method(method: Method, path: Path) -> None:
    with replacing(path) as aside:
        aside.write_bytes(model_bytes(method))


def finish(run: Run, samples: Samples, method: Method, progress: Progress, **recipe: object) -> None:
    """Write the model, and a history of one point, whose loss is 1 − the IoU on the train split."""
    detector = ClassicalDetector(method, run.name, Style.COARSE, WEAKEST_GUESS)

    def score(split: Sequence[Sample], step: str) -> dict[str, float]:
        chosen = spread(boxed(split, samples.regions), MOST_SCORED)
        found = (
            (sample, detector.detect(picture).marks)
            for sample in tracked(chosen, progress, step, len(chosen))
            if (picture := _picture(samples, sample, method.side))
        )
        return mean_ious(found, samples.regions)

    fitted, validated = score(samples.train, "Scoring"), score(samples.val, "Validating")
    run.set_history([Point(1, round(run.state().seconds, 2), 1 - fmean(fitted.values() or [0]), validated)])
    run.note_environment(
        hardware=f"CPU, one core ({platform.machine()})", regions=samples.regions, recipe=recipe
    )
    for split, ious in (("train", fitted), ("validation", validated)):
        for region, value in ious.items():
            run.log(f"On the {split} split, {region} IoU {value:.4f}")
    save_method(method, run.model_path)
