"""torchvision's Faster R-CNN with a feature pyramid on a timm backbone, sized for a few large boxes.

Its parts are driven a batch at a time. Its own `forward` goes image by image, which leaves a GPU idle,
and takes every region without a box for background.
"""

import math
from collections import OrderedDict
from contextlib import nullcontext

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNConvFCHead, FastRCNNPredictor
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign, roi_align, sigmoid_focal_loss

from dataset.progress import Progress
from prefill.spec import ModelSpec
from training.catalog import input_side
from training.detectors.contract import Recipe, Targets, Trainable, box_rows, downloading, standardise
from training.detectors.geometry import around, centres, clip, ious, pick, sides
from training.loop import train
from training.run import Run
from training.samples import Samples

BACKBONE = "resnet18.a1_in1k"
RECIPE = Recipe(
    learning_rate=1.5e-3, weight_decay=0.3, augmentation=1.0, epochs=200, steps=(2000, 60_000), muon=2
)
WIDTH = 64
STRIDES = (4, 8, 16, 32)
ANCHOR_SIDES = ((0.03, 0.055), (0.09, 0.14), (0.22, 0.33), (0.5, 0.75))
"""For each level, as shares of the input's longer side."""
ANCHOR_ASPECTS = (0.6, 1.0)
POOLED = 7
CONTEXT = 1.3
"""A proposal is pooled with its surroundings, so that the head sees both sides of each edge."""
CONSIDERED, PROPOSALS, JITTERED = 192, 16, 16
"""For each image: anchors before suppression, proposals after it, and shaken truths added in training."""
SAME_PROPOSAL_IOU = 0.6
OBJECT_IOU, BACKGROUND_IOU, REGRESSED_IOU, VOTING_IOU = 0.5, 0.35, 0.4, 0.7
OFFSET_UNIT, SCALE_UNIT = 0.1, 0.2
"""Of the box head's outputs, as in torchvision."""


class _Pyramid(nn.Module):
    out_channels = WIDTH

    def __init__(self, channels: int, pretrained: bool) -> None:
        super().__init__()
        self.body = timm.create_model(
            BACKBONE, pretrained, in_chans=channels, features_only=True, out_indices=(1, 2, 3, 4)
        )
        widths = self.body.feature_info.channels()  # type: ignore[union-attr, operator]
        self.fpn = FeaturePyramidNetwork(widths, WIDTH, norm_layer=nn.BatchNorm2d)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return self.fpn(OrderedDict(zip(map(str, STRIDES), self.body(standardise(images)), strict=True)))


class _EveryLevel(MultiScaleRoIAlign):
    """Sums a box's features over the finer levels, where torchvision would pick one level for it."""

    def __init__(self) -> None:
        super().__init__([str(stride) for stride in STRIDES[:3]], POOLED, sampling_ratio=2)

    def forward(self, x: dict[str, Tensor], boxes: Tensor, image_shapes: object = None) -> Tensor:
        boxes = torch.stack(boxes) if isinstance(boxes, list) else boxes
        owners = torch.arange(len(boxes), device=boxes.device)[:, None, None].expand(-1, boxes.shape[1], 1)
        rois = torch.cat([owners.float(), around(centres(boxes), sides(boxes) * CONTEXT)], -1).flatten(0, 1)
        levels = (
            roi_align(x[name].float(), rois, POOLED, 1 / int(name), self.sampling_ratio, aligned=True)
            for name in self.featmap_names
        )
        return sum(levels, next(levels))


class FasterRcnn(Trainable):
    anchors: Tensor

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        width, height = spec.size
        sizes = tuple(tuple(share * max(spec.size) for share in level) for level in ANCHOR_SIDES)
        self.parts = FasterRCNN(
            _Pyramid(spec.channels, pretrained),
            min_size=min(spec.size),
            max_size=max(spec.size),
            image_mean=[0] * spec.channels,
            image_std=[1] * spec.channels,
            rpn_anchor_generator=AnchorGenerator(sizes, (ANCHOR_ASPECTS,) * len(sizes)),
            rpn_post_nms_top_n_test=PROPOSALS,
            box_roi_pool=_EveryLevel(),
            box_head=FastRCNNConvFCHead((WIDTH, POOLED, POOLED), [WIDTH] * 3, [512], nn.BatchNorm2d),
            box_predictor=FastRCNNPredictor(512, 1 + len(self.regions)),
        )
        nn.init.constant_(self.parts.rpn.head.cls_logits.bias, -4.6)  # nearly every anchor is background
        nn.init.normal_(self.parts.roi_heads.box_predictor.bbox_pred.weight, std=0.001)
        blank = ImageList(torch.empty(1, 1, height, width), [(height, width)])
        levels = [torch.empty(1, 1, height // stride, width // stride) for stride in STRIDES]
        self.register_buffer("anchors", self.parts.rpn.anchor_generator(blank, levels)[0], persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        """Each region's boxes go through the head a second time, from where the first left them."""
        features = self.parts.backbone(images)
        proposals = self._propose(*self._rate_anchors(features))
        _, moves = self._judge(features, proposals)
        boxes, scores = [], []
        for region in range(len(self.regions)):
            first = clip(_moved(proposals, moves[:, :, region]), *self.spec.size)
            logits, again = self._judge(features, first)
            boxes.append(_moved(first, again[:, :, region]))
            scores.append(logits.softmax(-1)[..., 1 + region])
        return box_rows(boxes, scores, VOTING_IOU)

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        features = self.parts.backbone(images)
        objectness, moves = self._rate_anchors(features)
        with torch.no_grad():
            rois = torch.cat([self._propose(objectness, moves), _jittered(targets)], 1)
            rois = clip(rois, *self.spec.size)
        heads = head_loss(rois, *self._judge(features, rois), targets)
        return proposal_loss(self.anchors, objectness, moves, targets) + heads

    def _rate_anchors(self, features: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        objectness, moves = concat_box_prediction_layers(*self.parts.rpn.head(list(features.values())))
        count = len(self.anchors)
        return objectness.float().view(-1, count), moves.float().view(-1, count, 4)

    def _propose(self, objectness: Tensor, moves: Tensor) -> Tensor:
        """The best boxes, with any that repeats a better one put last."""
        scores, best = objectness.topk(CONSIDERED)
        boxes = clip(_moved(self.anchors[best], pick(moves, best), 1, 1), *self.spec.size)
        repeats = ious(boxes[:, :, None], boxes[:, None]).triu(1).amax(1) > SAME_PROPOSAL_IOU
        return pick(boxes, (scores.sigmoid() - repeats.float()).topk(PROPOSALS).indices)

    def _judge(self, features: dict[str, Tensor], rois: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for background and each region, and each region's move of the box."""
        heads, shape = self.parts.roi_heads, rois.shape[:2]
        logits, moves = heads.box_predictor(heads.box_head(heads.box_roi_pool(features, rois)))
        return logits.float().view(*shape, -1), moves.float().view(*shape, -1, 4)[:, :, 1:]


def proposal_loss(anchors: Tensor, objectness: Tensor, moves: Tensor, targets: Targets) -> Tensor:
    truths, present = targets.boxes.flatten(1, 2), targets.present.flatten(1)
    overlaps = ious(anchors[:, None], truths[:, None]) * present[:, None]
    best, nearest = overlaps.max(-1)
    closest = (overlaps >= 0.95 * overlaps.amax(1, keepdim=True)) & (overlaps > 0)
    positive = (best >= OBJECT_IOU) | closest.any(-1)
    # A region that is not labelled lies on the same eye as one that is, so anchors clear of that are safe.
    clear = (best == 0) & present.any(1, keepdim=True)
    negative = torch.where(targets.labelled.all(1, keepdim=True), best < BACKGROUND_IOU, clear)
    rating = sigmoid_focal_loss(objectness, positive.float()) * (positive | negative)
    placing = (moves - _move(anchors, pick(truths, nearest), 1, 1)).abs().sum(-1) * positive
    weight = 1 / positive.sum(1, keepdim=True).clamp(min=10)
    return ((rating + placing) * weight).sum() / len(truths)


def head_loss(rois: Tensor, logits: Tensor, moves: Tensor, targets: Targets) -> Tensor:
    overlaps = ious(rois[:, :, None, None], targets.boxes[:, None]) * targets.present[:, None]
    by_region, eyes = overlaps.max(-1)
    best, region = by_region.max(-1)
    chances = logits.log_softmax(-1)
    named = chances[..., 1:].gather(2, region[..., None])[..., 0]
    # A box that matches no truth is background, or else any region that is not labelled.
    allowed = F.pad(~targets.labelled, (1, 0), value=True)[:, None]
    unnamed = chances.masked_fill(~allowed, -1e4).logsumexp(-1)
    naming = -torch.where(best >= OBJECT_IOU, named, unnamed).mean()

    truths = targets.boxes.gather(2, eyes.mT[..., None].expand(-1, -1, -1, 4)).transpose(1, 2)
    near = by_region >= REGRESSED_IOU
    errors = (moves - _move(rois[:, :, None], truths)).abs().sum(-1)
    return naming + (errors * near).sum() / near.sum().clamp(min=1)


def _jittered(targets: Targets) -> Tensor:
    """Truths moved by a little or by much, so that the head also learns to finish a good box."""
    truths, present = targets.boxes.flatten(1, 2), targets.present.flatten(1)
    draws = torch.rand(len(truths), JITTERED, truths.shape[1], device=truths.device)
    boxes = pick(truths, (draws + present[:, None]).argmax(-1))
    return _moved(boxes, torch.randn_like(boxes) * torch.rand_like(boxes[..., :1]) * 1.5)


def _move(start: Tensor, end: Tensor, offset: float = OFFSET_UNIT, scale: float = SCALE_UNIT) -> Tensor:
    """torchvision's box coding, for tensors of any shape."""
    shift, growth = (centres(end) - centres(start)) / sides(start), (sides(end) / sides(start)).log()
    return torch.cat([shift / offset, growth / scale], -1)


def _moved(start: Tensor, move: Tensor, offset: float = OFFSET_UNIT, scale: float = SCALE_UNIT) -> Tensor:
    growth = (move[..., 2:] * scale).clamp(max=math.log(1000 / 16)).exp()
    return around(centres(start) + move[..., :2] * offset * sides(start), sides(start) * growth)


def fit(run: Run, progress: Progress) -> None:
    def build(samples: Samples) -> FasterRcnn:
        spec = samples.box_spec(run.settings.model, samples.fitted_size(input_side(run.settings)))
        with downloading(BACKBONE) if run.settings.pretrained else nullcontext():
            return FasterRcnn(spec, run.settings.pretrained)

    train(run, progress, build, RECIPE)
