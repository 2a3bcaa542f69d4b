"""Ultralytics models, through the real package, sealed off from the network and from the original images."""

import os
import shutil
from contextlib import closing
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import torch
import yaml
from torch import Tensor, nn

from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.images import encode_image
from dataset.parallel import map_ahead, usable_cores
from dataset.progress import Progress, tracked
from prefill.spec import Kind, ModelSpec
from training.catalog import boxed, find_model, input_side
from training.detectors.contract import Trainable, box_rows
from training.detectors.geometry import around, centres, sides
from training.devices import choose_device, reduced_precision
from training.feed import Feed
from training.loop import Curves, announce, finite
from training.onnx_export import export_onnx
from training.run import Run
from training.samples import MOST_THREADS, Samples, reading_pool
from training.validation import Validation

EPOCHS = 100
MOST_VIEWS = 2_000_000
"""By default, a large set gets only as many epochs as show this many images."""
SEAL = {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "ULTRALYTICS_SAFE_LOAD": "1",
    "YOLO_VERBOSE": "false",  # its progress bars would fill the log
}
LOGGERS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")


class Wrapped(Trainable):
    """An Ultralytics network that gives rows of boxes, as our own do."""

    def __init__(self, spec: ModelSpec, network: nn.Module) -> None:
        super().__init__(spec)
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        output = self.network(images)[0]
        if self.network.end2end:
            return output
        boxes = around(output[:, :2].transpose(1, 2), output[:, 2:4].transpose(1, 2))
        return box_rows([boxes] * len(self.regions), list(output[:, 4:].unbind(1)), None)


def fit(run: Run, progress: Progress) -> None:
    folder = run.folder / "ultralytics"
    seal()
    settings, side = run.settings, input_side(run.settings)
    device, samples = choose_device(settings.device), Samples(run)
    source = _source(settings.model.partition(":")[2])
    _keep_complete(samples, run)
    spec = ModelSpec(Path(source).stem, Kind.BOXES, samples.layers, samples.fitted_size(side))
    options = {
        "epochs": settings.epochs or min(EPOCHS, max(5, MOST_VIEWS // len(samples.train))),
        "batch": settings.batch or find_model(settings.model).batch,
        "imgsz": side,
        "amp": "bf16" if device.type == "cuda" and reduced_precision(device) == torch.bfloat16 else False,
        "seed": settings.seed,
    }
    announce(run, samples, device, **options)
    options["workers"] = min(usable_cores(), MOST_THREADS)
    options |= {"model": source, "device": str(device), "save_dir": str(folder / "train")}
    try:
        options["data"] = str(_write_copies(samples, spec, run.copies_path, progress))
        best = _train(run, progress, Validation(samples, spec), spec, options)
    finally:
        shutil.rmtree(run.copies_path, ignore_errors=True)  # a stopped run keeps no one's eyes
    progress("Exporting", 0, 0)
    export_onnx(Wrapped(spec, best), spec, run.model_path)
    shutil.rmtree(folder)


@cache
def seal() -> TemporaryDirectory[str]:
    """Import the package such that it neither reports, downloads, installs nor runs code from a file.
    Its settings go to a folder that lasts as long as this process."""
    config = TemporaryDirectory(prefix="ocubox-")
    os.environ.pop("ULTRALYTICS_API_KEY", None)
    os.environ.update(SEAL, YOLO_CONFIG_DIR=config.name)
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    fonts = Path(config.name, "Ultralytics")
    fonts.mkdir()
    for name in ("Arial.ttf", "Arial.Unicode.ttf"):  # or it fetches them, even offline
        shutil.copy(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", fonts / name)
    from ultralytics import utils

    if not getattr(utils, "SAFE_LOAD", False):
        raise OcuboxError(
            "This release of Ultralytics would run any code in a weights file: upgrade it, and resume."
        )
    utils.SETTINGS.update({name: False for name in LOGGERS if name in utils.SETTINGS})
    return config


def _source(name: str) -> str:
    """A file of the user's weights, or the package's own description of a network to train from scratch."""
    from ultralytics.nn.tasks import guess_model_task, yaml_model_load

    if name.endswith(".pt"):
        return str(_checked_weights(Path(name).resolve()))
    try:
        known = name.replace("-", "").isalnum() and name.startswith("yolo")
        if known and guess_model_task(yaml_model_load(f"{name}.yaml")) == "detect":
            return f"{name}.yaml"
    except FileNotFoundError:
        pass
    raise OcuboxError(f"Ultralytics has no detector '{name}': name one such as yolo26n, or a .pt file.")


def _checked_weights(file: Path) -> Path:
    from ultralytics.nn.tasks import DetectionModel, load_checkpoint

    try:
        network = load_checkpoint(file)[0]
    except TypeError as error:  # whatever is wrong with the file
        raise OcuboxError(
            f"{file} is damaged, or holds more than weights and was not run: "
            "give a .pt file as Ultralytics saves it."
        ) from error
    if type(network) is not DetectionModel:
        raise OcuboxError(f"{file} is a {type(network).__name__}: give the weights of a YOLO box detector.")
    return file


def _keep_complete(samples: Samples, run: Run) -> None:
    """Ultralytics takes whatever has no box for background, so it can only have fully labelled images."""
    complete = [sample for sample in samples.train if set(samples.regions) <= set(sample.regions)]
    if not boxed(complete, samples.regions):
        raise OcuboxError(
            "Ultralytics needs images in which both regions are labelled: "
            "train one region at a time, or choose another model."
        )
    if len(complete) < len(samples.train):
        run.log(f"{len(samples.train) - len(complete)} images that lack a region's label are left out.")
    samples.train = complete


def _write_copies(samples: Samples, spec: ModelSpec, folder: Path, progress: Progress) -> Path:
    """The train split at the input's size, under numbers, and the data file that names it."""
    shutil.rmtree(folder, ignore_errors=True)
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    feed = Feed(samples, replace(spec, channels=3))

    def copy(index: int) -> None:
        pixels, boxes, present, labelled, _ = feed.read(index)
        if not labelled.all():
            return
        shares = torch.from_numpy(boxes) / torch.tensor(spec.size * 2)
        rows = torch.cat([centres(shares), sides(shares)], -1).tolist()
        lines = [
            " ".join(map(str, [row, *rows[row][eye]])) for row, eye in zip(*present.nonzero(), strict=True)
        ]
        (folder / f"labels/{index}.txt").write_text("\n".join(lines))
        (folder / f"images/{index}.jpg").write_bytes(
            encode_image(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), ".jpg")
        )

    with closing(map_ahead(reading_pool(), copy, range(len(feed.views)), MOST_THREADS)) as copies:
        for _ in tracked(copies, progress, "Copying images", len(feed.views)):
            pass
    names = [region.value for region in samples.regions]
    data = {"path": str(folder), "train": "images", "val": "images", "names": names}  # we validate ourselves
    (folder / "data.yaml").write_text(yaml.safe_dump(data))
    return folder / "data.yaml"


def _train(
    run: Run, progress: Progress, validation: Validation, spec: ModelSpec, options: dict[str, Any]
) -> nn.Module:
    from ultralytics.models.yolo.detect import DetectionTrainer
    from ultralytics.nn.tasks import load_checkpoint

    last, best = (run.folder / "ultralytics" / name for name in ("last.pt", "best.pt"))
    done = load_checkpoint(last)[1]["epoch"] + 1 if last.exists() else 0

    class Trainer(DetectionTrainer):
        """Validates by IoU, as every other model does, and keeps checkpoints that a kill cannot cut off."""

        tloss: Any
        ema: Any

        def begin(self) -> None:
            self.steps = done * len(self.train_loader)
            progress("Training", self.steps, self.epochs * len(self.train_loader))
            self.curves = Curves(run, run.history()[:done])

        def count(self) -> None:
            self.steps += 1
            progress("Training", self.steps, self.epochs * len(self.train_loader))

        def validate(self) -> tuple[dict[str, float], float]:
            loss = finite(float(sum(self.tloss.values())))
            self.improved = self.curves.add(
                self.epoch + 1, loss, validation.score(Wrapped(spec, self.ema.ema))
            )
            return {}, self.curves.points[-1].mean_iou or 0

        def save_model(self) -> bool:
            super().save_model()
            for kept in (best, last) if self.improved else (last,):
                with replacing(kept) as path:
                    shutil.copy(self.last, path)
            return True

        def read_results_csv(self) -> dict[str, list[float]]:
            return {}  # the run has its own history

        def final_eval(self) -> None:
            """The best epoch is known already."""

    if done < options["epochs"]:
        progress("Building the network", 0, 0)
        if done:
            run.log(f"Resuming after epoch {done} of {options['epochs']}.")
        fixed = {"plots": False, "exist_ok": True, "patience": 0, "deterministic": False}
        trainer = Trainer(overrides=options | fixed | {"resume": str(last) if done else False})
        trainer.args.amp = options["amp"]  # a checkpoint brings its own, which may be another device's
        trainer.add_callback("on_train_start", Trainer.begin)
        trainer.add_callback("on_train_batch_end", Trainer.count)
        trainer.train()
    return load_checkpoint(best)[0]
