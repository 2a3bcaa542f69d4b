"""Lashes and eyebrows. They cover the eye in the image but never in the masks."""

import torch
from torch import Tensor

from training.render.canvas import Canvas, Value, bump, mix, step
from training.render.pose import Pose
from training.render.skin import Skin


def hair_colour(c: Canvas, skin: Skin) -> Tensor:
    return skin.tone * c.log_uniform(0.06, 0.5)


def paint_brow(c: Canvas, pose: Pose, skin: Skin, image: Tensor) -> Tensor:
    x = pose.x + c.around(0.3, 0.5)
    y = pose.y + pose.brow_height - c.uniform(0.02, 0.1) * (x + c.around(0.5, 1)).square().clamp(max=25)
    thickness = c.uniform(0.25, 0.8) * (1 + 0.1 * x.clamp(-4, 2))
    body = step(thickness - y.abs(), c.uniform(0.08, 0.25)) * step(c.uniform(3, 4) - x.abs(), 0.35)
    flow = y - x * c.uniform(0.1, 0.8) - 0.04 * x * x
    strands = c.texture(x * 1.3, flow * c.uniform(7, 14)) * pose.resolved(10)
    cover = step(strands + body * c.uniform(2, 4.5) - 2.2, 0.45) * body.sqrt()
    return mix(image, hair_colour(c, skin), cover * c.uniform(0.3, 1) * c.chance(0.95))


def paint_lashes(c: Canvas, pose: Pose, skin: Skin, image: Tensor) -> Tensor:
    span = step(1 + c.uniform(0, 0.15) - (pose.along + c.uniform(0.05, 0.3)).abs(), 0.05)
    made_up = c.chance(0.15)
    # The upper lashes grow from the lid's outer rim, which hides behind them unless seen from below.
    above = pose.upper - c.chance(0.3) * c.uniform(0.04, 0.32) * (1 - pose.droop)
    below = pose.lower - c.uniform(0.08, 0.25)

    width = c.uniform(0.04, 0.17) + made_up * c.uniform(0, 0.15) + pose.pixel * 0.3
    clear = 1 - bump(above - width * 0.6, width) * mix(c.uniform(0.05, 0.95), 0.97, made_up)
    clear = clear * (
        1 - bump(below, c.uniform(0.04, 0.14)) * (c.mostly_small(0.35) + made_up * c.uniform(0, 0.6))
    )

    # Where lashes crowd over the outer corner, they merge into one dark wing beside the iris.
    crowd = step(-pose.along - c.uniform(-0.2, 0.7), 0.15) * c.chance(0.3 * pose.hardship)
    clear = clear * (1 - bump(above - c.around(0, 0.15), c.uniform(0.15, 0.45)) * crowd * c.uniform(0.5, 1))

    clumps = c.texture(pose.x * c.uniform(2, 5), pose.y * 0.3)
    bold = c.log_uniform(0.55, 1.7) + made_up * 0.6
    sweep = c.around(-0.15, 0.8)
    rising, length = c.chance(0.8 - 0.6 * pose.droop), c.uniform(0.35, 1.2)
    falling, hang = (
        c.chance(0.35 + 0.25 * pose.close_up + 0.6 * pose.droop),
        c.uniform(0.15, 0.9) + 0.3 * pose.droop,
    )
    for _ in range(2):
        clear = clear * (1 - _row(c, pose, above, length, bold, sweep, clumps) * rising)
        clear = clear * (1 - _row(c, pose, 0.08 - above, hang, bold * 0.85, sweep, clumps) * falling)
    clear = clear * (
        1 - _row(c, pose, below, c.uniform(0.2, 0.7), bold * 0.75, sweep / 2, clumps) * c.chance(0.8)
    )
    return mix(image, hair_colour(c, skin), (1 - clear) * span)


def _row(
    c: Canvas, pose: Pose, height: Tensor, length: Tensor, bold: Value, sweep: Tensor, clumps: Tensor
) -> Tensor:
    """The cover of a row of curved, tapering lashes that rise to `length` from where `height` is 0."""
    spacing = c.uniform(0.07, 0.2)
    rise = height.clamp(0, 2)
    lean = (sweep + c.around(0, 0.35)) * (1 + rise * c.uniform(0, 1.2)) + clumps * c.uniform(0.02, 0.22)
    root = (pose.x - rise * lean) / (1 + rise * c.uniform(0.1, 0.5)) / spacing + c.uniform(0, 100)
    index = root.floor()
    luck = (torch.sin(index * 12.9898) * 437.585).remainder_(1)
    left = 1 - rise / (length * (0.35 + 0.65 * luck))
    grown = (luck * 31).frac_() > c.mostly_small(0.75)
    half_width = left.clamp(min=0).sqrt() * (0.019 * bold) * grown
    offset = (root - index - 0.25 - (luck * 7).frac_() * 0.5).abs() * spacing
    blur = pose.pixel * 0.7 + c.mostly_small(0.05)
    cover = ((half_width - offset) / blur + 0.5).clamp_(min=0).minimum((2 * half_width / blur).clamp_(max=1))
    return cover * pose.edge(height, 0.01) * c.uniform(0.6, 1)
