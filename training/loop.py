"""The one training loop."""

import math
import time
from collections.abc import Callable
from contextlib import closing

import torch
from torch import Tensor

from dataset.errors import OcuboxError
from dataset.progress import Cancelled, Progress
from training.catalog import find_model
from training.checkpoint import Checkpoints
from training.detectors.contract import Recipe, Trainable
from training.devices import choose_device, describe_device, reduced_precision
from training.feed import Feed
from training.learner import Learner
from training.onnx_export import export_onnx
from training.run import Point, Run
from training.samples import Samples
from training.validation import Validation

MOST_POINTS = 25
QUICK_POINTS = 5
CHECK_EVERY = 10
"""Steps between looks at the loss, each of which waits for the device."""


class Curves:
    """A run's history, and the log's lines for it."""

    def __init__(self, run: Run, points: list[Point]) -> None:
        self.points, self._run = points, run
        self._began = time.monotonic() - run.state().seconds
        run.set_history(points)
        if not points:
            run.note_environment(start_up_seconds=round(run.state().seconds, 2))

    def add(self, epoch: float, loss: float, iou: dict[str, float]) -> bool:
        """Whether the new point is the best so far. With nothing to validate on, the latest is."""
        point = Point(round(epoch, 3), round(time.monotonic() - self._began, 2), loss, iou)
        best = all((point.mean_iou or 0) >= (other.mean_iou or 0) for other in self.points)
        self.points.append(point)
        self._run.set_history(self.points)
        scores = "".join(f", {region} IoU {value:.4f}" for region, value in iou.items())
        self._run.log(f"Epoch {epoch:.1f}: loss {loss:.4f}{scores}{' (best)' if best and iou else ''}")
        return best


def finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise OcuboxError(
            "The loss is no longer a finite number: look for wrong labels with `ocubox check`, "
            "then start a new run with another seed or a larger batch."
        )
    return loss


def announce(run: Run, samples: Samples, device: torch.device, **recipe: object) -> None:
    """Record what the settings came to."""
    hardware = describe_device(device)
    run.note_environment(hardware=hardware, regions=samples.regions, recipe=recipe)
    run.log(
        f"Training {run.settings.model} for {' and '.join(samples.regions)} on {hardware}, "
        f"with {len(samples.train)} train and {len(samples.val)} validation images."
    )
    if not samples.val and not run.settings.quick:
        run.log("With no validation images, the last weights are kept.")


def train(
    run: Run,
    progress: Progress,
    build: Callable[[Samples], Trainable],
    recipe: Recipe,
    batch: int | None = None,
) -> None:
    """Train the network that `build` makes, and export its best averaged weights on validation."""
    progress("Building the network", 0, 0)
    device, samples = choose_device(run.settings.device), Samples(run)
    torch.manual_seed(run.settings.seed)
    detector = build(samples)
    progress("Reading images", 0, 0)
    loop = _Loop(run, samples, detector, recipe, batch or find_model(run.settings.model).batch or 1, device)
    loop.run(progress)
    progress("Exporting", 0, 0)
    detector.load_state_dict(loop.best)
    export_onnx(detector, detector.spec, run.model_path)


class _Loop:
    def __init__(
        self,
        run: Run,
        samples: Samples,
        detector: Trainable,
        recipe: Recipe,
        batch: int,
        device: torch.device,
    ) -> None:
        self._run, self._checkpoints = run, Checkpoints(run)
        self._feed, self._validation = Feed(samples, detector.spec), Validation(samples, detector.spec)
        self._batch = run.settings.batch or batch
        self._steps = recipe.count_steps(len(self._feed.views), self._batch, run.settings.epochs)
        self._learner = Learner(detector, recipe, self._steps, device)
        self._losses: list[Tensor] = []
        self.best: dict[str, Tensor] = {}
        precision = str(reduced_precision(device) or torch.float32)
        settled = {"steps": self._steps, "batch": self._batch, "size": detector.spec.size}
        announce(run, samples, device, **recipe._asdict() | settled, precision=precision)

    def run(self, progress: Progress) -> None:
        learner, seed, points = self._learner, self._run.settings.seed, self._resume()
        progress("Training", learner.step, self._steps)
        curves, validations = Curves(self._run, points), self._validation_steps()
        with closing(self._feed.batches(range(learner.step, self._steps), self._batch, seed)) as batches:
            for pixels, targets in batches:
                torch.manual_seed(hash((seed, learner.step)))  # so that a resumed run draws the same views
                self._losses.append(learner.learn(pixels, targets))
                if learner.step % CHECK_EVERY == 0:
                    finite(float(self._losses[-1]))
                if learner.step in validations:
                    self._validate(curves)
                if learner.step < self._steps and self._checkpoints.due():
                    self._save(curves)
                try:
                    progress("Training", learner.step, self._steps)
                except Cancelled:
                    self._save(curves)
                    raise

    def _validation_steps(self) -> set[int]:
        """Often enough for a curve, and seldom enough to take little of the time."""
        seen = self._steps * self._batch
        wanted = max(seen // len(self._feed.views), seen // (4 * self._validation.images + 1), 1)
        count = min(wanted, QUICK_POINTS if self._run.settings.quick else MOST_POINTS)
        return {math.ceil(self._steps * point / count) for point in range(1, count + 1)}

    def _validate(self, curves: Curves) -> None:
        loss, average = finite(float(torch.stack(self._losses).mean())), self._learner.average
        self._losses.clear()
        epoch = self._learner.step * self._batch / len(self._feed.views)
        if curves.add(epoch, loss, self._validation.score(average)):
            self.best = {name: value.clone() for name, value in average.state_dict().items()}

    def _save(self, curves: Curves) -> None:
        if self._losses:
            finite(float(self._losses[-1]))
        notes = {"step": self._learner.step, "history": curves.points}
        self._checkpoints.save(self._learner.tensors() | {"best": self.best}, notes)

    def _resume(self) -> list[Point]:
        if not (stored := self._checkpoints.load()):
            return []
        tensors, notes = stored
        self._learner.restore(notes["step"], tensors)
        self.best = tensors.get("best", {})
        self._run.log(f"Resuming from step {notes['step']} of {self._steps}.")
        return [Point(*point) for point in notes["history"]]
