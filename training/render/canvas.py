"""Random draws for each image of a batch, and the few operations that all painting is made of.

A draw is batch × 1 × 1 × 1, a field batch × 1 × rows × columns, and colours have 3 in place of the first 1.
"""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from dataset.boxes import Size

Value = Tensor | float

_TILE_BUMPS = 256
_NEGLIGIBLE = -16.0


class Canvas:
    def __init__(self, count: int, size: Size, generator: torch.Generator) -> None:
        self.count, (self.width, self.height) = count, size
        self.generator, self.device = generator, generator.device
        # Pixel centres, from the middle of the frame.
        self.x = (torch.arange(self.width, device=self.device) + 0.5 - self.width / 2).view(1, 1, 1, -1)
        self.y = (torch.arange(self.height, device=self.device) + 0.5 - self.height / 2).view(1, 1, -1, 1)

    def uniform(self, low: Value, high: Value, channels: int = 1) -> Tensor:
        draw = torch.rand(self.count, channels, 1, 1, generator=self.generator, device=self.device)
        return draw * (high - low) + low

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def around(self, middle: Value, reach: Value, channels: int = 1) -> Tensor:
        """Most often near the middle."""
        return middle + reach * (self.uniform(0, 1, channels) - self.uniform(0, 1, channels))

    def mostly_small(self, high: Value) -> Tensor:
        return self.uniform(0, 1) ** 2 * high

    def chance(self, probability: Value) -> Tensor:
        """1 or 0."""
        return (self.uniform(0, 1) < probability).float()

    def sign(self) -> Tensor:
        return self.chance(0.5) * 2 - 1

    def colour(self, red: float, green: float, blue: float) -> Tensor:
        return torch.cat([self.uniform(value, value) for value in (red, green, blue)], 1)

    def normal(self, rows: int, columns: int, channels: int = 1) -> Tensor:
        return torch.randn(self.count, channels, rows, columns, generator=self.generator, device=self.device)

    def clouds(self, bumps: float) -> Tensor:
        """Smooth noise that is fixed to the frame, with about this many bumps across."""
        return self.texture(self.x * (bumps / self.width), self.y * (bumps / self.height))

    def texture(self, u: Tensor, v: Tensor) -> Tensor:
        """Smooth noise that is fixed to a surface, with one bump to each unit of u and v."""
        u, v = (torch.add(self.uniform(-1, 1), w, alpha=2 / _TILE_BUMPS) for w in (u, v))
        grid = torch.stack(torch.broadcast_tensors(u, v), -1).view(1, -1, self.width, 2)
        noise = F.grid_sample(_noise_tile(self.device), grid, padding_mode="reflection", align_corners=False)
        return noise.view(self.count, 1, self.height, self.width)


@cache
def _noise_tile(device: torch.device) -> Tensor:
    """Every texture is a random part of this one."""
    bumps = torch.randn(1, 1, _TILE_BUMPS, _TILE_BUMPS, generator=torch.Generator().manual_seed(0))
    return F.interpolate(bumps, scale_factor=6.0, mode="bicubic").to(device)


def step(distance: Tensor, softness: Value) -> Tensor:
    """From 0 to 1 as the distance passes zero."""
    return _in_range(distance / softness).sigmoid_()


def fade(exponent: Tensor) -> Tensor:
    """1 at zero and above, falling away below."""
    return exponent.clamp(_NEGLIGIBLE, 0).exp_()


def bump(distance: Tensor, width: Value) -> Tensor:
    return _in_range((distance / width).square_().neg_()).exp_()


def _in_range(exponent: Tensor) -> Tensor:
    """A CPU slows tenfold on the tiny numbers that far tails multiply out to. A GPU does not."""
    return exponent.clamp_(min=_NEGLIGIBLE) if exponent.is_cpu else exponent


def spot(x: Tensor, y: Tensor, width: Value, height: Value) -> Tensor:
    return bump(torch.hypot(x / width, y / height), 1)


def mix(under: Tensor, over: Value, cover: Tensor) -> Tensor:
    return torch.lerp(
        under, over if isinstance(over, Tensor) else torch.full_like(cover[:, :, :1, :1], over), cover
    )


def grey(colours: Tensor) -> Tensor:
    return colours[:, :1] * 0.3 + colours[:, 1:2] * 0.59 + colours[:, 2:] * 0.11


def turn(x: Tensor, y: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    return x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
