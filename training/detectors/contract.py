"""What the loop asks of a network."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dataset.boxes import Region
from dataset.errors import OcuboxError
from prefill.spec import ModelSpec
from training.detectors.geometry import pick, vote

CANDIDATES = 24
"""Boxes that a network gives for each region, from which the pre-fill picks one an eye."""


class Targets(NamedTuple):
    """A batch's labels, padded to one shape, in the input's pixels."""

    boxes: Tensor
    """Images × regions × eyes × 4."""
    present: Tensor
    """Images × regions × eyes: which boxes are not padding."""
    labelled: Tensor
    """Images × regions. Where this is false, the lack of a box does not mean background."""
    masks: Tensor = torch.empty(0)
    """Images × 1 × rows × columns, from 0 to 255 on the visible iris. Empty unless the run has masks."""


class Recipe(NamedTuple):
    learning_rate: float
    weight_decay: float
    augmentation: float
    epochs: int
    steps: tuple[int, int]
    """The fewest and the most, whatever those epochs come to, unless the user names the epochs."""
    muon: float = 0
    """If set, the inner layers learn by Muon, at this many times the learning rate."""

    def count_steps(self, images: int, batch: int, epochs: int | None) -> int:
        steps = math.ceil((epochs or self.epochs) * images / batch)
        return steps if epochs else min(max(steps, self.steps[0]), self.steps[1])


class Trainable(nn.Module):
    """Takes images × channels × rows × columns, from 0 to 1.

    `forward` gives the output that `spec` describes, for each image, and is what goes to ONNX.
    `loss` keeps to fixed shapes and never reads a tensor's value, so a GPU need not wait for Python.
    """

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.regions = tuple(Region(layer) for layer in spec.layers)

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        raise NotImplementedError


@contextmanager
def downloading(backbone: str) -> Iterator[None]:
    """Around the building of a network on pretrained weights."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise OcuboxError(
            f"The pretrained backbone {backbone} could not be downloaded: "
            "connect this machine to the internet and resume, or train from scratch."
        ) from error


def standardise(images: Tensor) -> Tensor:
    """Take out each image's exposure and contrast."""
    centred = images - images.mean((1, 2, 3), keepdim=True)
    return centred / ((centred**2).mean((1, 2, 3), keepdim=True) + 1e-4).sqrt()


def box_rows(boxes: list[Tensor], scores: list[Tensor], voting_iou: float | None) -> Tensor:
    """From each region's images × boxes, the best as rows of corners, score and class."""
    rows = []
    for index, (region_boxes, region_scores) in enumerate(zip(boxes, scores, strict=True)):
        best_scores, best = region_scores.topk(min(CANDIDATES, int(region_scores.shape[1])))
        kept = pick(region_boxes, best)
        kept = kept if voting_iou is None else vote(kept, best_scores, voting_iou)
        rows.append(torch.cat([kept, best_scores[..., None], torch.full_like(kept[..., :1], index)], -1))
    return torch.cat(rows, 1)
