"""Geometry on tensors of boxes, with x1, y1, x2, y2 along the last axis. Other axes broadcast."""

import torch
from torch import Tensor

TINY = 1e-3


def sides(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=TINY)


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def around(middle: Tensor, size: Tensor) -> Tensor:
    return torch.cat([middle - size / 2, middle + size / 2], -1)


def area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def ious(first: Tensor, second: Tensor) -> Tensor:
    start, end = (
        torch.maximum(first[..., :2], second[..., :2]),
        torch.minimum(first[..., 2:], second[..., 2:]),
    )
    both = area((end - start).clamp(min=0))
    return both / (area(sides(first)) + area(sides(second)) - both)


def shape_ious(first: Tensor, second: Tensor) -> Tensor:
    """IoU of widths and heights, as if the boxes shared a centre."""
    both = area(torch.minimum(first, second))
    return both / (area(first) + area(second) - both)


def clip(boxes: Tensor, width: int, height: int) -> Tensor:
    x1, y1, x2, y2 = boxes.unbind(-1)
    return torch.stack([x1.clamp(0, width), y1.clamp(0, height), x2.clamp(0, width), y2.clamp(0, height)], -1)


def pick(rows: Tensor, index: Tensor) -> Tensor:
    """From images × rows × values, the rows that `index` (images × picks) names."""
    return rows.gather(1, index[..., None].expand(-1, -1, rows.shape[-1]))


def vote(boxes: Tensor, scores: Tensor, least_iou: float) -> Tensor:
    """Move each of images × boxes to the mean of those like it, weighted by score."""
    alike = ious(boxes[:, :, None], boxes[:, None]) > least_iou
    weights = alike * (scores[:, None] ** 2 + 1e-12)
    return (weights[..., None] * boxes[:, None]).sum(2) / weights.sum(2, keepdim=True).clamp(min=1e-12)
