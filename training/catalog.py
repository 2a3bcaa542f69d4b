"""The models that can be trained, and what can be said of a run before it starts. No torch."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from dataset.boxes import REGIONS, Region
from dataset.errors import OcuboxError, require_extra
from dataset.progress import Progress
from dataset.records import Split
from dataset.words import counted
from training.run import Run, Sample, Settings

Fit = Callable[[Run, Progress], None]
"""Train on the run's samples, from its checkpoint if it has one, and leave the model in its folder."""

SIZES = range(64, 1281, 32)


class Model(NamedTuple):
    summary: str
    fit: str
    """`module:function` of a `Fit`, imported only in the worker."""
    size: int | None = None
    """The default input size, where the model has one."""
    batch: int | None = None
    can_be_pretrained: bool = False
    fewest_images: int = 5
    """With a box, in the train split."""
    extra: str = "train"
    modules: tuple[str, ...] = ("torch", "torchvision", "timm", "onnx", "safetensors")
    regions: tuple[Region, ...] = REGIONS
    """Those that it can learn."""
    needs_masks: bool = False


MODELS = {
    "ocunet": Model(
        "The bundled network, fine-tuned on your boxes", "training.detectors.ocunet:fit", 320, 16
    ),
    "yolov2": Model("The paper's YOLOv2, from scratch", "training.detectors.yolo:fit", 416, 16),
    "fast-yolo": Model("The tiny YOLOv2, from scratch", "training.detectors.yolo:fit", 416, 16),
    "faster-rcnn": Model(
        "Faster R-CNN with a feature pyramid", "training.detectors.faster_rcnn:fit", 320, 16, True
    ),
    "ultralytics:yolo26n": Model(
        "An Ultralytics model by name, or your own weights file",
        "training.detectors.ultralytics:fit",
        320,
        16,
        extra="ultralytics",
        modules=("ultralytics", "onnx"),
    ),
    "fcn8s": Model(
        "FCN-8s, trained on a folder of iris masks",
        "training.detectors.fcn8s:fit",
        320,
        16,
        can_be_pretrained=True,
        regions=(Region.IRIS,),
        needs_masks=True,
    ),
    "hog-svm": Model(
        "A sliding window of HOG features, scored by a linear SVM",
        "training.detectors.hog_svm:fit",
        modules=("skimage", "sklearn", "onnx"),
    ),
    "daugman": Model(
        "Daugman's operator, set to the sizes and shape of your boxes",
        "training.detectors.daugman:fit",
        modules=("onnx",),
        regions=(Region.IRIS,),
    ),
}
"""Any other `ultralytics:NAME` is treated like the one here."""


def find_model(name: str) -> Model:
    model = MODELS.get(re.sub(r"^ultralytics:.+", "ultralytics:yolo26n", name))
    if model is None:
        raise OcuboxError(f"There is no model called '{name}': choose one of {', '.join(MODELS)}.")
    return model


def input_side(settings: Settings) -> int:
    side = settings.size or find_model(settings.model).size
    assert side, "only a model with a default size asks"
    return side


def load_fit(name: str) -> Fit:
    return resolve_name(find_model(name).fit)


def _wanted_regions(settings: Settings) -> tuple[Region, ...]:
    return tuple(region for region in find_model(settings.model).regions if region in settings.regions)


def boxed(samples: Iterable[Sample], regions: Collection[Region]) -> list[Sample]:
    """Those that have a box of one of these regions."""
    return [sample for sample in samples if any(mark.region in regions for mark in sample.marks)]


def learnable_regions(settings: Settings, samples: Sequence[Sample]) -> tuple[Region, ...]:
    """The regions asked for that have a box in the train split. The model has only these."""
    found = {mark.region for sample in samples if sample.split == Split.TRAIN for mark in sample.marks}
    return tuple(region for region in _wanted_regions(settings) if region in found)


def check_settings(settings: Settings) -> None:
    """Refuse what no labels could put right."""
    model = find_model(settings.model)
    require_extra(model.extra, *model.modules)
    weights = settings.model.partition(":")[2]
    if weights.endswith(".pt") and not Path(weights).is_file():
        raise OcuboxError(f"There is no file {weights}, and Ocubox downloads no weights: give its full path.")
    if settings.size is not None and settings.size not in SIZES:
        raise OcuboxError(
            f"The input size cannot be {settings.size}: "
            f"use a multiple of {SIZES.step} from {SIZES[0]} to {SIZES[-1]}."
        )
    if any(count is not None and count < 1 for count in (settings.epochs, settings.batch)):
        raise OcuboxError("Epochs and batch size must be at least 1: raise them, or leave them out.")
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", settings.device):
        raise OcuboxError(f"There is no device '{settings.device}': use auto, cpu, mps, cuda or cuda:N.")
    if settings.pretrained and not model.can_be_pretrained:
        able = ", ".join(name for name, other in MODELS.items() if other.can_be_pretrained)
        raise OcuboxError(f"{settings.model} has no pretrained backbone: leave that off, or train {able}.")
    if not _wanted_regions(settings):
        raise OcuboxError(f"{settings.model} finds only the iris: train it for that, or pick another model.")
    if model.needs_masks and not settings.masks:
        raise OcuboxError(f"{settings.model} learns from iris masks: give their folder with --masks.")
    if settings.masks and not model.needs_masks:
        raise OcuboxError(f"{settings.model} learns from boxes: leave the masks out, or train fcn8s.")


def check_run(settings: Settings, samples: Sequence[Sample]) -> None:
    """Refuse a run that cannot work, before it is queued."""
    check_settings(settings)
    model, regions = find_model(settings.model), _wanted_regions(settings)
    count = sum(sample.split == Split.TRAIN for sample in boxed(samples, regions))
    if count < model.fewest_images:
        raise OcuboxError(
            f"The train split has {counted(count, 'image')} with a box for {' or '.join(regions)}, "
            f"and {settings.model} needs at least {model.fewest_images}: label more images first."
        )
