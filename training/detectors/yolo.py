"""YOLOv2 without route layers, Fast-YOLO, and darknet's region loss."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dataset.progress import Progress
from prefill.spec import STRIDE, ModelSpec
from training.catalog import boxed, input_side
from training.detectors.contract import Recipe, Targets, Trainable, box_rows, standardise
from training.detectors.geometry import area, around, centres, ious, pick, shape_ious, sides
from training.loop import train
from training.run import Run
from training.samples import Samples, spread

LAYOUTS = {
    "yolov2": "32 P 64 P 128 64* 128 P 256 128* 256 P 512 256* 512 256* 512 P 1024 512* 1024 512* 1024",
    "fast-yolo": "16 P 32 P 64 P 128 P 256 P 512 P1 1024 1024",
}
"""Filters of 3×3 convolutions, or 1×1 with a star. P is 2×2 max pooling, and P1 the same at stride 1."""
RECIPE = Recipe(
    learning_rate=1e-3, weight_decay=0.3, augmentation=1.0, epochs=200, steps=(2000, 60_000), muon=3
)
ANCHORS = 5
OBJECT_WEIGHT = 5
IGNORED_IOU = 0.6
"""A prediction that overlaps a truth by more is not pushed towards background."""
VOTING_IOU = 0.6
_MOST_LOG_SIZE = 6


class Yolo(Trainable):
    anchors: Tensor

    def __init__(self, spec: ModelSpec, anchors: Tensor) -> None:
        super().__init__(spec)
        self.register_buffer("anchors", anchors)
        layers: list[nn.Module] = []
        channels = spec.channels
        for word in LAYOUTS[spec.name].split():
            if word == "P":
                layers.append(nn.MaxPool2d(2))
            elif word == "P1":
                layers += [nn.ReplicationPad2d((0, 1, 0, 1)), nn.MaxPool2d(2, stride=1)]
            else:
                filters, kernel = int(word.rstrip("*")), 1 if word.endswith("*") else 3
                convolution = nn.Conv2d(channels, filters, kernel, padding=kernel // 2, bias=False)
                layers += [convolution, nn.BatchNorm2d(filters), nn.LeakyReLU(0.1, inplace=True)]
                channels = filters
        head = nn.Conv2d(channels, ANCHORS * (5 + len(self.regions)), 1)
        nn.init.normal_(head.weight, std=0.002)
        assert head.bias is not None
        head.bias.data.zero_().view(ANCHORS, -1)[:, 4] = -4  # nearly every cell is background
        self.layers = nn.Sequential(*layers, head)

    def forward(self, images: Tensor) -> Tensor:
        raw = self._raw(images)
        scores = raw[..., 4:5].sigmoid() * raw[..., 5:].softmax(-1)
        return box_rows([self._boxes(raw)] * len(self.regions), list(scores.unbind(-1)), VOTING_IOU)

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        return self.region_loss(self._raw(images), targets)

    def region_loss(self, raw: Tensor, targets: Targets) -> Tensor:
        truths, present = targets.boxes.flatten(1, 2), targets.present.flatten(1)
        cells, anchors, slots = self.assign(truths, present)
        overlaps = ious(self._boxes(raw.detach())[:, :, None], truths[:, None]) * present[:, None]
        claims = (torch.arange(raw.shape[1], device=raw.device)[:, None] == slots[:, None]) & present[:, None]

        # Only the share of the objectness that goes to labelled regions is known to be wrong.
        share = (raw[..., 5:].softmax(-1) * targets.labelled[:, None]).sum(-1)
        idle = (overlaps.amax(-1) <= IGNORED_IOU) & ~claims.any(-1)
        background = ((raw[..., 4].sigmoid() * share) ** 2 * idle).sum()

        chosen = pick(raw, slots)
        offsets = chosen[..., :2].sigmoid() - (centres(truths) / STRIDE - cells)
        scales = chosen[..., 2:4] - (sides(truths) / self.anchors[anchors]).log()
        weight = 2 - area(sides(truths)) / (self.spec.size[0] * self.spec.size[1])
        place = weight * (offsets**2 + scales**2).sum(-1)
        objectness = OBJECT_WEIGHT * (chosen[..., 4].sigmoid() - (overlaps * claims).sum(1)) ** 2
        classes = torch.arange(truths.shape[1], device=raw.device) // targets.present.shape[2]
        naming = F.cross_entropy(chosen[..., 5:].mT, classes.expand_as(present), reduction="none")
        return (background / 2 + (((place + objectness) / 2 + naming) * present).sum()) / len(raw)

    def assign(self, truths: Tensor, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each truth's cell, anchor and row of the output. An iris and its periocular box often want the
        same anchor of one cell, and then the later takes the next best."""
        columns, rows = (side // STRIDE for side in self.spec.size)
        x, y = (centres(truths) / STRIDE).long().unbind(-1)
        x, y = x.clamp(0, columns - 1), y.clamp(0, rows - 1)
        options = (y * columns + x)[..., None] * ANCHORS + torch.arange(ANCHORS, device=truths.device)
        fits = shape_ious(sides(truths)[:, :, None], self.anchors)
        taken = []
        for index in range(truths.shape[1]):
            slot = options[:, index].gather(1, fits[:, index].argmax(1, keepdim=True))
            fits = fits - ((options == slot[..., None]) & present[:, index, None, None]).float()
            taken.append(slot)
        slots = torch.cat(taken, 1)
        return torch.stack([x, y], -1), slots % ANCHORS, slots

    def _raw(self, images: Tensor) -> Tensor:
        """Images × (rows, columns and anchors) × (x, y, width, height, objectness, classes)."""
        grid = self.layers(standardise(images)).float()
        return grid.permute(0, 2, 3, 1).reshape(len(images), -1, 5 + len(self.regions))

    def _boxes(self, raw: Tensor) -> Tensor:
        columns, rows = (side // STRIDE for side in self.spec.size)
        cell = torch.arange(rows * columns * ANCHORS, device=raw.device) // ANCHORS
        middle = (torch.stack([cell % columns, cell // columns], -1) + raw[..., :2].sigmoid()) * STRIDE
        anchors = self.anchors.repeat(rows * columns, 1)
        return around(middle, anchors * raw[..., 2:4].clamp(max=_MOST_LOG_SIZE).exp())


def fit_anchors(shapes: Tensor, rounds: int = 30) -> Tensor:
    """k-means on 1 − IoU over widths and heights, from a start that spans their sizes."""
    by_area = shapes[area(shapes).argsort()]
    anchors = by_area[((torch.arange(ANCHORS) + 0.5) / ANCHORS * len(shapes)).long()]
    for _ in range(rounds):
        members = F.one_hot(shape_ious(shapes[:, None], anchors).argmax(1), ANCHORS).T.float()
        counts = members.sum(1, keepdim=True)
        anchors = torch.where(counts > 0, members @ shapes / counts.clamp(min=1), anchors)
    return anchors


def fit(run: Run, progress: Progress) -> None:
    def build(samples: Samples) -> Yolo:
        side = input_side(run.settings)
        shapes = [
            np.divide((mark.box.width, mark.box.height), sample.size) * side
            for sample in spread(boxed(samples.train, samples.regions), 10_000)
            for mark in sample.marks
            if mark.region in samples.regions
        ]
        anchors = fit_anchors(torch.tensor(np.array(shapes), dtype=torch.float32))
        return Yolo(samples.box_spec(run.settings.model, (side, side)), anchors)

    train(run, progress, build, RECIPE)
