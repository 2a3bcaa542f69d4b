"""The bundled mask network, fine-tuned on boxes: each region's mask learns to just fill its box."""

from dataclasses import replace
from statistics import median_low
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dataset.boxes import Region
from dataset.progress import Progress
from prefill.spec import Layer, ModelSpec
from training.augment import tilted_masks
from training.catalog import input_side
from training.detectors.contract import Recipe, Targets, Trainable
from training.detectors.geometry import centres, sides
from training.feed import Feed, to_images
from training.loop import train
from training.ocunet import CELL, LAYERS, SPEC, Ocunet, load_ocunet
from training.onnx_export import blend_onnx
from training.run import Run
from training.samples import Samples, spread

RECIPE = Recipe(learning_rate=5e-4, weight_decay=0.01, augmentation=0.8, epochs=100, steps=(1000, 60_000))
QUICK = Recipe(learning_rate=3e-4, weight_decay=0.0, augmentation=0.7, epochs=30, steps=(300, 900))
REHEARSE = QUICK._replace(steps=(150, 150))
QUICK_BATCH = 8
LEAST_SIDE = 224
"""By default, small images are enlarged no further than this."""
STARTS = {
    Region.IRIS: (Layer.VISIBLE_IRIS, Layer.WHOLE_IRIS),
    Region.PERIOCULAR: (Layer.OPENING, Layer.PERIOCULAR),
}
"""The bundled layers from which a region can start. The one that fits the team's boxes best is taken."""
EDGE_SLOPE = 2.5
"""Logits to a cell across an edge: gentle enough for the edge to be found between two cells."""
SHADOW_WEIGHT, EDGE_WEIGHT, OUTSIDE_WEIGHT, CORE_WEIGHT = 1.0, 2.0, 0.5, 0.2
STRAY_MARGIN = 0.25
"""Only cells this share of a box's size away from it count as strays. Any nearer, and a mask that must fade
slowly, as around a coarse box, would shrink to keep clear of them."""
_FAR = 30.0


class TunedOcunet(Trainable):
    def __init__(self, spec: ModelSpec, network: Ocunet) -> None:
        super().__init__(spec)
        self.network = network

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps its statistics, which come from far more eyes than a team has labelled."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, images: Tensor) -> Tensor:
        """The mean over the image and its mirror, which places edges better, and softens the doubtful ones."""
        straight, mirrored = self.network(torch.cat([images, images.flip(3)])).chunk(2)
        return (straight + mirrored.flip(3)) / 2

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        return box_loss(tilted_masks(self.network, images, targets), targets)


def box_loss(logits: Tensor, targets: Targets) -> Tensor:
    """Whatever its shape, a mask must reach each edge of its box, hold the middle, and stay inside."""
    boxes, present = targets.boxes / CELL, targets.present
    x1, y1, x2, y2 = boxes[..., None].unbind(-2)
    rows, columns = logits.shape[2:]
    across, down = _depths(x1, x2, columns), _depths(y1, y2, rows)
    depth = torch.minimum(across[..., None, :], down[..., None]).masked_fill(~present[..., None, None], -1e4)
    deepest = depth.amax(2, keepdim=True)

    own = logits[:, :, None].masked_fill(depth < deepest, -_FAR)  # each eye answers for the cells nearest it
    middle, size = centres(boxes), sides(boxes).clamp(min=1)
    fit = _axis_loss(own.amax(3), across, x1, x2) + _axis_loss(own.amax(4), down, y1, y2)
    spot = _near(middle[..., 1:], size[..., 1:], rows)[..., None] * _near(
        middle[..., :1], size[..., :1], columns
    ).unsqueeze(-2)
    core = (F.softplus(-logits[:, :, None]) * spot).sum((3, 4))
    found = ((fit + CORE_WEIGHT * core) * present).sum(2) / present.sum(2).clamp(min=1)

    reach = 2 + STRAY_MARGIN * size.amax(-1)[..., None, None]
    stray = logits.masked_fill((depth > -reach).any(2), -_FAR).flatten(2)
    outside = F.softplus(stray.logsumexp(2) - 2)
    return ((found + OUTSIDE_WEIGHT * outside) * targets.labelled).mean()


def _depths(start: Tensor, end: Tensor, cells: int) -> Tensor:
    """How far inside a span each cell's centre is. An end on the border is no edge."""
    places = torch.arange(cells, device=start.device) + 0.5
    start, end = start.masked_fill(start < 0.25, -_FAR), end.masked_fill(end > cells - 0.25, cells + _FAR)
    return torch.minimum(places - start, end - places)


def _near(middle: Tensor, length: Tensor, cells: int) -> Tensor:
    """Weights that sum to 1, on the cells around the middle of a span."""
    places = torch.arange(cells, device=middle.device) + 0.5
    return (-(((places - middle) / (length / 8)) ** 2)).softmax(-1)


def _axis_loss(shadow: Tensor, depths: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """For the highest logits along one axis: cell by cell, and by how far each edge is off."""
    wanted, length = (depths * EDGE_SLOPE).sigmoid(), (end - start).clamp(min=4)[..., 0]
    cells = F.binary_cross_entropy_with_logits(shadow, wanted, reduction="none").sum(-1)
    surplus = shadow.sigmoid() - wanted
    before = torch.arange(shadow.shape[-1], device=shadow.device) + 0.5 < (start + end) / 2
    edges = (surplus * before).sum(-1).abs() + (surplus * ~before).sum(-1).abs()
    return (SHADOW_WEIGHT * cells + EDGE_WEIGHT * edges) / length


@torch.no_grad()
def _best_starts(network: Ocunet, samples: Samples, spec: ModelSpec) -> list[Layer]:
    feed = Feed(samples, spec)
    pixels, targets = feed.batch(spread(range(len(feed.views)), 48))
    logits = network.eval()(to_images(pixels))

    def misfit(row: int, layer: Layer) -> float:
        one_region = Targets(*(part[:, row, None] for part in targets[:3]))
        return float(box_loss(logits[:, LAYERS.index(layer), None], one_region))

    return [
        min((misfit(row, layer), layer) for layer in STARTS[region])[1]
        for row, region in enumerate(samples.regions)
    ]


def fit(run: Run, progress: Progress) -> None:
    for rehearsal in run.rehearsals:
        if not rehearsal.model_path.exists():
            run.log(f"Rehearsing without {len(run.samples) - len(rehearsal.samples)} of the labels.")
            _fit(rehearsal, _named(rehearsal.name.replace("-", " ").capitalize(), progress), REHEARSE)
            rehearsal.checkpoint_path.unlink(missing_ok=True)
    _fit(run, progress, QUICK if run.settings.quick else RECIPE)
    if run.rehearsals:
        alike = (
            each for each in run.rehearsals if each.environment().get("starts") == run.environment()["starts"]
        )
        blend_onnx(run.model_path, (rehearsal.model_path for rehearsal in alike))


def _named(name: str, progress: Progress) -> Progress:
    return lambda step, done, total: progress(f"{name}: {step.lower()}", done, total)


def _fit(run: Run, progress: Progress, recipe: Recipe) -> None:
    def build(samples: Samples) -> TunedOcunet:
        own = max(median_low(max(sample.size) for sample in samples.train), LEAST_SIDE)
        size = samples.fitted_size(run.settings.size or min(input_side(run.settings), own))
        spec = replace(
            SPEC, name="ocunet-tuned", layers=samples.layers, size=size, second_look=samples.second_look
        )
        network = load_ocunet()
        starts = _best_starts(network, samples, spec)
        run.log(f"Starting from the bundled layers {' and '.join(starts)}.")
        run.note_environment(starts=starts)
        network.keep_layers(*starts)
        return TunedOcunet(spec, network)

    train(run, progress, build, recipe, QUICK_BATCH if run.settings.quick else None)
