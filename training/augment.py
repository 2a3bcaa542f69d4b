"""The one augmentation pipeline. It works on whole batches, on the training device.

The box of a turned or a cut shape cannot be had from the shape's box. So views are placed to cut no box
where that can be avoided, and only a mask network, whose output can be turned back, sees tilted ones.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from training.detectors.contract import Targets

LEAST_SHOWN = 2.0
"""Pixels of width and of height that a box needs to stay in a view."""
MOST_TILT = math.radians(45)
_NO_MASK = -8.0
"""The logit for what a tilt takes out of the frame."""


def augment(images: Tensor, targets: Targets, strength: float) -> tuple[Tensor, Targets]:
    """Random views of images in 0..1. A strength of 1 suits training from scratch."""
    images, targets = reframe(images, targets, strength)
    return relight(images, strength), targets


def reframe(images: Tensor, targets: Targets, strength: float) -> tuple[Tensor, Targets]:
    """Zoom, stretch, shift and mirror. What lies outside the image is filled with one colour."""
    height, width = images.shape[2:]
    zoom = _either_way(images, math.log(2) * strength)
    stretch = _either_way(images, 0.15 * strength)
    x1, y1, x2, y2 = targets.boxes.unbind(-1)
    scale_x, scale_y = (zoom + stretch).exp(), (zoom - stretch).exp()
    shift_x = _shift(x1 / width, x2 / width, targets.present, scale_x, strength)
    shift_y = _shift(y1 / height, y2 / height, targets.present, scale_y, strength)
    mirror = _chance(images, 0.5)
    scale_x, shift_x = torch.where(mirror, -scale_x, scale_x), torch.where(mirror, 1 - shift_x, shift_x)

    columns, rows = _sources(width, scale_x, shift_x), _sources(height, scale_y, shift_y)
    grid = torch.stack(torch.broadcast_tensors(columns[:, None, :], rows[:, :, None]), -1)
    fill = images.mean((2, 3), keepdim=True) * (1 + _either_way(images, strength).view(-1, 1, 1, 1))
    views = F.grid_sample(images - fill, grid, align_corners=False) + fill

    x1, x2 = _moved(x1, x2, width, scale_x, shift_x)
    y1, y2 = _moved(y1, y2, height, scale_y, shift_y)
    shown = (x2 - x1 >= LEAST_SHOWN) & (y2 - y1 >= LEAST_SHOWN)
    if targets.masks.numel():
        targets = targets._replace(masks=F.grid_sample(targets.masks.float(), grid, align_corners=False))
    return views, targets._replace(boxes=torch.stack([x1, y1, x2, y2], -1), present=targets.present & shown)


def relight(images: Tensor, strength: float) -> Tensor:
    """Vary colour, gamma, shading, focus and noise."""
    count, channels, height, width = images.shape

    def amount(most: float) -> Tensor:
        return _either_way(images, most * strength).view(-1, 1, 1, 1)

    if channels == 3:
        grey = images.mean(1, keepdim=True)
        tint = (torch.rand(count, 3, 1, 1, device=images.device) - 0.5) * 0.4 * strength
        images = grey.lerp(images, 1 + amount(1.0)).mul_(tint.exp())
    shading = (torch.rand(count, 1, 3, 4, device=images.device) - 0.5) * strength
    shading = F.interpolate(shading, (height, width), mode="bilinear", align_corners=True)
    images = images.clamp(1e-4, 1).log_().mul_(amount(0.6).exp()).add_(shading).exp_()
    wide = F.pad(images, (1, 1, 1, 1), mode="replicate")
    neighbours = wide[..., 1:-1, :-2] + wide[..., 1:-1, 2:]
    images.lerp_(neighbours.add_(wide[..., :-2, 1:-1]).add_(wide[..., 2:, 1:-1]).div_(4), amount(1.0))
    return images.add_(torch.randn_like(shading).mul_(amount(0.03).clamp(min=0))).clamp_(0, 1)


def tilted_masks(network: Callable[[Tensor], Tensor], images: Tensor, targets: Targets) -> Tensor:
    """A mask network's logits for the images at random tilts, turned back to where the boxes are.
    An image stays level if its border cuts a box."""
    height, width = images.shape[2:]
    x1, y1, x2, y2 = targets.boxes.unbind(-1)
    left, right = _extent(x1 / width, x2 / width, targets.present)
    top, bottom = _extent(y1 / height, y2 / height, targets.present)
    free = (torch.minimum(left, top) > 0.01) & (torch.maximum(right, bottom) < 0.99)
    angle, pivot = _either_way(images, MOST_TILT) * free, (left + right - 1, top + bottom - 1)
    views = torch.empty_like(images).copy_(_turned(images, angle, pivot, "border"))  # in the same layout
    return _turned(network(views).float() - _NO_MASK, -angle, pivot, "zeros") + _NO_MASK


def _turned(images: Tensor, angle: Tensor, pivot: tuple[Tensor, Tensor], padding: str) -> Tensor:
    """The pivot is in grid_sample's -1..1."""
    height, width = images.shape[2:]
    cos, sin, x, y = (value.view(-1, 1, 1) for value in (angle.cos(), angle.sin(), *pivot))
    across, down = _centres(width, images) * 2 - 1 - x, _centres(height, images)[:, None] * 2 - 1 - y
    columns, rows = cos * across - sin * down * height / width, sin * across * width / height + cos * down
    grid = torch.stack([x + columns, y + rows], -1)
    return F.grid_sample(images, grid, padding_mode=padding, align_corners=False)


def _centres(length: int, like: Tensor) -> Tensor:
    """Of the pixels along one axis, in image lengths."""
    return (torch.arange(length, device=like.device) + 0.5) / length


def _extent(starts: Tensor, ends: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """Along one axis, in image lengths: where each image's first box starts and its last one ends."""
    return torch.where(present, starts, 1).flatten(1).amin(1), torch.where(present, ends, 0).flatten(1).amax(
        1
    )


def _either_way(images: Tensor, most: float) -> Tensor:
    """For each image, a number within ±most, more often a small one."""
    first, second = torch.rand(2, len(images), device=images.device)
    return (first - second) * most


def _chance(images: Tensor, probability: float) -> Tensor:
    return torch.rand(len(images), device=images.device) < probability


def _shift(starts: Tensor, ends: Tensor, present: Tensor, scale: Tensor, strength: float) -> Tensor:
    """Along one axis, in image lengths: where the scaled image begins in the view.

    The boxes stay whole if they fit, and fill the view if they do not.
    """
    first, last = _extent(starts, ends, present)
    at_start, at_end = -first * scale, 1 - last * scale
    reach = (1 - scale).abs() / 2 + 0.3 * strength
    centred = (1 - scale) / 2
    low, high = torch.minimum(at_start, at_end), torch.maximum(at_start, at_end)
    low, high = (centred - reach).clamp(low, high), (centred + reach).clamp(low, high)
    return low + (high - low) * torch.rand_like(scale)


def _sources(length: int, scale: Tensor, shift: Tensor) -> Tensor:
    """For each pixel of the view along one axis, where it comes from, in grid_sample's -1..1."""
    return (_centres(length, scale) - shift[:, None]) / scale[:, None] * 2 - 1


def _moved(start: Tensor, end: Tensor, length: int, scale: Tensor, shift: Tensor) -> tuple[Tensor, Tensor]:
    scale, shift = scale.view(-1, 1, 1), shift.view(-1, 1, 1) * length
    start, end = (start * scale + shift).clamp(0, length), (end * scale + shift).clamp(0, length)
    return torch.minimum(start, end), torch.maximum(start, end)
