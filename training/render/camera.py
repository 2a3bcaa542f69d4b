"""What light, lens and sensor do to a clean image. Nothing moves, so the masks still hold.

It is cheap beside rendering, so training photographs each scene several times.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from training.render.canvas import Canvas, Value, grey, mix, step, turn

_REACH = 6
"""Of the blur's kernel, in pixels."""


def photograph(c: Canvas, images: Tensor, hardship: Value) -> Tensor:
    """RGB from 0 to 1. A grey scene stays grey, and with hardship some coloured ones lose their colour."""
    hardship = hardship * mix(c.uniform(0.15, 0.7), 1, c.chance(0.65))  # laboratories take more care
    coloured = ((images[:, :1] - images[:, 2:]).abs().amax((2, 3), keepdim=True) > 0.02).float()
    coloured = coloured * c.chance(1 - 0.15 * hardship)
    images = images * _lighting(c, coloured, hardship)
    images = _focus(c, images, hardship)
    images = _expose(c, images, coloured, hardship)
    images = _print_over(c, images + _noise(c, images, hardship), hardship)
    images = mix(grey(images), images, coloured * c.around(1, 0.6 * hardship))
    return images.clamp_(0, 1).mul_(255).round_().div_(255)


def _lighting(c: Canvas, coloured: Tensor, hardship: Value) -> Tensor:
    x, y = c.x / c.width, c.y / c.height
    uneven = x * c.around(0, 1.2) + y * c.around(0, 1) + c.clouds(3) * c.mostly_small(0.3)
    vignette = ((x - c.around(0, 0.4)).square() + (y - c.around(0, 0.4)).square()) * c.mostly_small(3)
    shadow = step(c.clouds(2) - c.uniform(0, 1), c.log_uniform(0.04, 0.4)) * (
        c.chance(0.15) * c.uniform(0, 0.9)
    )
    cast = (c.around(0, 0.3, 3) + c.clouds(2) * c.around(0, 0.12, 3)) * coloured
    return ((uneven - vignette - shadow + cast) * (0.2 + 0.8 * hardship)).exp()


def _focus(c: Canvas, images: Tensor, hardship: Value) -> Tensor:
    """Defocus and shake, or the halo of a camera's sharpening."""
    offsets = torch.arange(-_REACH, _REACH + 1.0, device=c.device)
    width = 0.3 + c.uniform(0, 1) ** 3 * 2.4 * hardship + 0.3 * (1 - hardship)
    sharpened = c.chance(0.15 * hardship)
    width = mix(width, c.uniform(0.7, 1.8), sharpened)
    blurred = images
    for shape in ((1, -1), (-1, 1)):
        shake = 1 + c.chance(0.12 * hardship) * c.uniform(0, 1.5)
        kernel = (-((offsets / (width * shake)) ** 2) / 2).softmax(-1)
        kernel = kernel.expand(-1, 3, -1, -1).reshape(c.count * 3, 1, *shape)
        padding = (_REACH, _REACH, 0, 0) if shape[0] == 1 else (0, 0, _REACH, _REACH)
        padded = F.pad(blurred, padding, mode="replicate").flatten(0, 1)
        blurred = F.conv2d(padded, kernel, groups=c.count * 3).view_as(images)
    return mix(blurred, images, sharpened * c.uniform(1.2, 2.2)).clamp_(min=0)


def _expose(c: Canvas, images: Tensor, coloured: Tensor, hardship: Value) -> Tensor:
    level = images.mean((1, 2, 3), keepdim=True) + 0.02
    dark, burnt = c.chance(0.3 * hardship), c.chance(0.1 * hardship)
    wanted = mix(mix(c.uniform(0.42, 0.62), c.uniform(0.08, 0.35), dark), c.uniform(0.65, 0.9), burnt)
    contrast = c.around(0.05, 0.15 + 0.55 * hardship).exp() + c.around(0, 0.15 * hardship, 3) * coloured
    images = (images / level).pow_(contrast).mul_(wanted)
    haze = c.mostly_small(0.65 * hardship) * c.chance(0.5)
    return mix(images, wanted * (1 + c.around(0, 0.5, 3) * coloured), haze)


def _noise(c: Canvas, images: Tensor, hardship: Value) -> Tensor:
    """Fine grain, stuck pixels, and the coarser blotches that compression and enlarging leave."""
    level = images.mean((1, 2, 3), keepdim=True).clamp(min=0).sqrt() * (0.15 + 0.85 * hardship)
    blotches = c.normal(math.ceil(c.height / 3), math.ceil(c.width / 3), 3)
    blotches = F.interpolate(
        blotches * (c.uniform(0, 1) ** 3 * 0.04 * level), images.shape[2:], mode="bilinear"
    )
    grain = c.uniform(0, 1) ** 3 * 0.06 + c.chance(0.06 * hardship) * c.uniform(0, 0.15)
    noise = c.normal(c.height, c.width)
    stuck = (noise.abs() > c.uniform(1.9, 3.2)) * (c.chance(0.03 * hardship) * c.uniform(0.05, 0.3))
    return blotches + noise * (grain * level + stuck)


def _print_over(c: Canvas, images: Tensor, hardship: Value) -> Tensor:
    """A recorder's line of text, and the blank margins of a padded or straightened frame."""
    x, y = c.x / c.width, c.y / c.height
    line = ((y - c.sign() * c.uniform(0.38, 0.48)).abs() < c.uniform(0.008, 0.028)) * c.chance(
        0.12 * hardship
    )
    words = (x - c.around(0, 0.4)).abs() < c.uniform(0.08, 0.28)
    strokes = F.interpolate(c.normal(c.height // 3 + 1, c.width // 2 + 1), images.shape[2:], mode="bilinear")
    images = mix(images, c.chance(0.85), step(strokes - 0.2, 0.15) * (line * words))
    u, v = turn(x, y, c.around(0, 0.15) * c.chance(0.4))
    margin = (u.abs() > c.uniform(0.44, 0.55)) | (v.abs() > c.uniform(0.44, 0.55))
    return mix(images, c.mostly_small(1) * c.chance(0.5), margin * c.chance(0.05 * hardship))
