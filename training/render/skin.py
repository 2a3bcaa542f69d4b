"""The face's skin: its colour and marks, and a relief that the light falls on."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from training.render.canvas import Canvas, bump, fade, mix, spot, step
from training.render.pose import Pose


class Skin(NamedTuple):
    image: Tensor
    tone: Tensor
    """Its plain colour, which the other parts take their brightness from."""
    light: Tensor
    """A field of the light that reaches the face, around 1."""


def paint_skin(c: Canvas, pose: Pose) -> Skin:
    pale = c.uniform(0, 1).sqrt()
    tone = mix(c.colour(0.33, 0.21, 0.15), c.colour(0.88, 0.7, 0.62), pale) * c.around(1, 0.06, 3)
    tone = mix(c.uniform(0.45, 0.85), tone, pose.visible_light)
    grooves = _grooves(c, pose)
    grain = c.uniform(5, 16)
    pores = c.texture(pose.across * grain, pose.y * grain * c.uniform(1, 1.7)) * pose.resolved(grain)
    shading, sheen = _light(c, pose, _relief(c, pose) - grooves * c.uniform(0, 0.05), pores)
    light = 1 + c.clouds(3) * c.uniform(0, 0.12)
    light = light * (
        1 - c.uniform(0, 0.55) * spot(pose.x - c.around(0.5, 2), pose.y + 0.4, c.uniform(2.5, 5), 2.2)
    )
    image = _blemish(c, pose, tone) * (
        shading
        * light
        * (1 - grooves * c.uniform(0.1, 0.55))
        * (1 + pores * c.mostly_small(0.03 + 0.04 * pose.hardship))
    )
    return Skin(_lid_margins(c, pose, _nose_and_mouth(c, pose, image), tone) + sheen, tone, light)


def _relief(c: Canvas, pose: Pose) -> Tensor:
    x, y = pose.x, pose.y
    socket = spot(x - 0.4, y + 0.2, 3.8, c.uniform(2.2, 3)) * c.uniform(0.3, 2)
    eyeball = spot(x, y - 0.1, 2.3, 1.8) * c.uniform(0.4, 1.8)
    nose = (
        bump(x - pose.midline.clamp(max=6), 1.5 + 0.1 * y.clamp(0, 7))
        * (1 + 0.25 * y.clamp(-3, 7))
        * step(7.5 - y, 0.4)
    )
    bag = (
        bump(pose.lower - c.uniform(0.3, 0.7), c.uniform(0.25, 0.5))
        * bump(pose.along, 1)
        * c.mostly_small(0.3)
    )
    lumps = c.texture(pose.across / 2.5, y / 2.5) * c.uniform(0.03, 0.3)
    return eyeball - socket + nose * c.uniform(0.4, 1.4) + bag + lumps


def _grooves(c: Canvas, pose: Pose) -> Tensor:
    """The folds of the lids, and wrinkles that follow them."""
    wander = c.texture(pose.x * 0.7, pose.y * 0.7)
    span = step(1.2 - pose.along.abs(), 0.12)

    def fold(distance: Tensor, low: float, high: float, often: float) -> Tensor:
        place = c.uniform(low, high) * (1 + pose.along * c.around(0, 0.4)) + wander * 0.04
        width = c.log_uniform(0.035, 0.16) + pose.pixel / 2
        return bump(distance - place, width) * (c.chance(often) * c.uniform(0.3, 1))

    above = pose.upper - pose.droop * c.uniform(0, 1.2) * (1 - pose.along.square()).clamp(min=0)
    folds = fold(above, 0.2, 0.9, 0.8) + fold(above, 0.5, 1.5, 0.35) + fold(pose.lower, 0.35, 1.3, 0.5) * 0.6
    density = c.uniform(4, 11)
    lines = c.texture(pose.x * c.uniform(0.6, 2), (pose.outside + wander * 0.08) * density)
    wrinkles = lines.clamp(min=0) * bump(pose.outside, 1.6) * (c.mostly_small(0.45) * pose.resolved(density))
    return (folds * span + wrinkles).clamp(max=1.2)


def _light(c: Canvas, pose: Pose, height: Tensor, pores: Tensor) -> tuple[Tensor, Tensor]:
    """Matt shading from one lamp and the room, and the shine of oily skin."""
    padded = F.pad(height, (1, 1, 1, 1), mode="replicate") / (2 * pose.pixel)
    slope_x = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    slope_y = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    lamp_x, lamp_y = c.around(0, 1), c.around(0, 1)
    facing = (1 - slope_x * lamp_x - slope_y * lamp_y) * (1 + slope_x.square() + slope_y.square()).rsqrt()
    shading = 1 + (facing.clamp(min=0) - 1) * c.uniform(0.1, 0.65)
    astray = torch.hypot(slope_x + lamp_x / 2 + pores * c.uniform(0.02, 0.25), slope_y + lamp_y / 2)
    shine = bump(astray, c.log_uniform(0.13, 0.4)) * (1 + pores * c.uniform(0, 0.6)).clamp(min=0)
    return shading, shine * c.mostly_small(0.1 + 0.25 * pose.hardship) * bump(pose.outside, c.uniform(1.5, 7))


def _blemish(c: Canvas, pose: Pose, tone: Tensor) -> Tensor:
    """Blotches, freckles and eye shadow."""
    x, y = pose.across, pose.y
    flush = 1 + c.texture(x * 0.8, y * 0.8) * (c.colour(0.5, 1, 0.9) * c.uniform(0, 0.06))
    size = c.log_uniform(1.2, 5)
    freckles = step(c.texture(x * size, y * size) - c.uniform(1.4, 3), 0.15)
    freckles = freckles * c.mostly_small(0.15 + 0.45 * pose.hardship)
    shadow = bump(pose.outside, c.uniform(0.4, 1.5)) * c.uniform(0, 1)
    tint = mix(
        c.around(0.88, 0.15) * c.colour(1.05, 0.93, 0.95),
        c.uniform(0.4, 1.15, 3),
        c.chance(0.1 * pose.hardship),
    )
    return mix(tone, tone * tint, shadow) * flush * (1 - freckles)


def _nose_and_mouth(c: Canvas, pose: Pose, image: Tensor) -> Tensor:
    """Dark shapes in pairs, and white between two lips, which must not pass for eyes."""
    x, y = pose.midline - pose.x, pose.y
    nostril = torch.hypot(
        (x - c.uniform(1.2, 1.9)) / c.uniform(0.6, 1), (y - c.around(7, 0.8)) / c.uniform(0.25, 0.7)
    )
    image = image * (1 - step(1 - nostril, c.uniform(0.08, 0.3)) * c.uniform(0.4, 0.95))
    taper = 1 - (x / c.uniform(3.5, 5)).square()
    across = (y - c.around(11.5, 1) + taper.clamp(min=0) * c.around(-0.2, 0.8)).abs()
    gap = c.mostly_small(1)
    lips = step(taper * (gap + c.uniform(0.7, 1.4)) - across, 0.12)
    image = mix(image, image * (c.colour(0.95, 0.68, 0.7) * c.uniform(0.65, 1.1)), lips)
    image = image * (1 - pose.edge(taper * (gap + 0.15) - across, 0.04) * 0.75)
    teeth = pose.edge(taper * gap - 0.15 - across) * (1 - 0.4 * (x * 2.4).cos() ** 8) * c.chance(0.6)
    return mix(image, c.uniform(0.5, 0.9), teeth)


def _lid_margins(c: Canvas, pose: Pose, image: Tensor, tone: Tensor) -> Tensor:
    """The bare rims between the lashes and the eyeball."""
    span = step(1.03 - pose.along.abs(), 0.04)
    lower = pose.edge(c.uniform(0.06, 0.26) - pose.lower, 0.025) * step(pose.lower + 0.05, 0.02)
    upper = (
        pose.edge(c.uniform(0.05, 0.3) - pose.upper, 0.02) * step(pose.upper + 0.05, 0.02) * c.chance(0.35)
    )
    rim = mix(image, tone, c.uniform(0, 0.6)) * c.colour(1.04, 0.95, 0.97) * c.around(1.08, 0.3)
    image = mix(image, rim, torch.maximum(lower, upper) * span)
    # They curve in towards the eyeball, away from the light.
    depth = mix(c.mostly_small(0.6), c.mostly_small(0.6), (pose.lower > pose.upper).float())
    return image * (1 - fade(-pose.outside / c.uniform(0.03, 0.14)) * depth)
