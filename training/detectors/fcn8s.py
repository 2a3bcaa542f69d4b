"""FCN-8s: scores from an encoder's three deepest stages, summed from coarse to fine. It learns from masks."""

from contextlib import nullcontext
from dataclasses import replace
from statistics import fmean

import torch
import torch.nn.functional as F
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.encoders import get_encoder
from torch import Tensor, nn

from dataset.boxes import Region, boxes_of, iou
from dataset.progress import Progress
from prefill.spec import Kind, Layer, ModelSpec, Resize
from prefill.styles import Style, iris_box, square_around
from training.catalog import input_side
from training.detectors.contract import Recipe, Targets, Trainable, downloading, standardise
from training.loop import train
from training.mask_pixels import mask_box, read_mask
from training.run import Run
from training.samples import Samples, spread

ENCODER = "tu-resnet18.a1_in1k"
RECIPE = Recipe(learning_rate=2e-3, weight_decay=0.05, augmentation=1.0, epochs=150, steps=(2000, 40_000))
HEAD_WIDTH = 256
START_LOGIT = -2.0
"""Most of an image is no iris."""
STYLE_IMAGES = 100


class Fcn8s(Trainable):
    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(replace(spec, layers=(Layer.IRIS,)))
        self.spec = spec
        self.encoder = get_encoder(ENCODER, spec.channels, weights=pretrained or None)
        eighth, sixteenth, deepest = self.encoder.out_channels[-3:]
        head = nn.Sequential(Conv2dReLU(deepest, HEAD_WIDTH, 3, padding=1), nn.Conv2d(HEAD_WIDTH, 1, 1))
        self.scores = nn.ModuleList([nn.Conv2d(eighth, 1, 1), nn.Conv2d(sixteenth, 1, 1), head])
        self.start = nn.Parameter(torch.tensor([START_LOGIT]))

    def forward(self, images: Tensor) -> Tensor:
        features = self.encoder(standardise(images))[-3:]
        eighth, sixteenth, deepest = (
            score(x).float() for score, x in zip(self.scores, features, strict=True)
        )
        return _enlarge(eighth + _enlarge(sixteenth + _enlarge(deepest + self.start, 2), 2), 8)

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        """Cross-entropy, and Dice so that a small iris counts as much as a large one."""
        logits, masks = self(images).flatten(1), targets.masks.flatten(1) / 255
        pixels = F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(1)
        found = logits.sigmoid()
        dice = (2 * (found * masks).sum(1) + 1) / (found.sum(1) + masks.sum(1) + 1)
        return ((pixels + 1 - dice) * targets.labelled[:, 0]).mean()


def _enlarge(scores: Tensor, factor: int) -> Tensor:
    return F.interpolate(scores, scale_factor=float(factor), mode="bilinear")


def _labels_style(samples: Samples) -> Style:
    """The style that turns the masks into boxes most like the labels."""
    overlaps: dict[Style, list[float]] = {style: [] for style in Style}
    single = [sample for sample in samples.train if len(boxes_of(sample.marks, Region.IRIS)) == 1]
    for sample in spread(single, STYLE_IMAGES):
        visible, (label,) = mask_box(read_mask(sample)), boxes_of(sample.marks, Region.IRIS)
        if not visible:
            continue
        for style, values in overlaps.items():
            values.append(
                iou(label, iris_box(style, visible, square_around(visible, sample.size), sample.size))
            )
    return max(Style, key=lambda style: fmean(overlaps[style] or [0]))


def fit(run: Run, progress: Progress) -> None:
    def build(samples: Samples) -> Fcn8s:
        spec = samples.box_spec(run.settings.model, samples.fitted_size(input_side(run.settings)))
        style = _labels_style(samples)
        run.log(f"Its boxes will be {style} unless another style is asked for, since the labels are.")
        spec = replace(spec, kind=Kind.MASKS, layers=(Layer.VISIBLE_IRIS,), resize=Resize.AREA, style=style)
        with downloading(ENCODER) if run.settings.pretrained else nullcontext():
            return Fcn8s(spec, run.settings.pretrained)

    train(run, progress, build, RECIPE)
