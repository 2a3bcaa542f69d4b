"""The one augmentation pipeline. It works on whole batches, on the training device.

There is no rotation, since the box of a turned shape cannot be had from the shape's box. Views are
placed so that no box is cut where that can be avoided, for the same reason.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from training.detectors.contract import Targets

LEAST_SHOWN = 2.0
"""Pixels of width and of height that a box needs to stay in a view."""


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
    first = torch.where(present, starts, 1).flatten(1).amin(1)
    last = torch.where(present, ends, 0).flatten(1).amax(1)
    at_start, at_end = -first * scale, 1 - last * scale
    reach = (1 - scale).abs() / 2 + 0.3 * strength
    centred = (1 - scale) / 2
    low, high = torch.minimum(at_start, at_end), torch.maximum(at_start, at_end)
    low, high = (centred - reach).clamp(low, high), (centred + reach).clamp(low, high)
    return low + (high - low) * torch.rand_like(scale)


def _sources(length: int, scale: Tensor, shift: Tensor) -> Tensor:
    """For each pixel of the view along one axis, where it comes from, in grid_sample's -1..1."""
    centres = (torch.arange(length, device=scale.device) + 0.5) / length
    return (centres - shift[:, None]) / scale[:, None] * 2 - 1


def _moved(start: Tensor, end: Tensor, length: int, scale: Tensor, shift: Tensor) -> tuple[Tensor, Tensor]:
    scale, shift = scale.view(-1, 1, 1), shift.view(-1, 1, 1) * length
    start, end = (start * scale + shift).clamp(0, length), (end * scale + shift).clamp(0, length)
    return torch.minimum(start, end), torch.maximum(start, end)
