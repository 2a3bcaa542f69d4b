"""The geometry of a shot: where the face is, how far the lids are open and where the eyes look.

Lengths are in iris radii, with y downwards. The face is mirrored about its midline, so one eye's
coordinates serve both eyes, with x growing towards the nose.
"""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from training.render.canvas import Canvas, mix, step, turn

MIDLINE = 5.3
"""From an eye's middle to the middle of the nose."""


class Shots(NamedTuple):
    """How often each kind of shot comes. The rest show one eye with the skin around it."""

    close_up: float = 0.38
    """An iris camera's frame, of whose height the iris takes from a third to all."""
    both_eyes: float = 0.06
    face: float = 0.11
    """A small face in a photo."""
    empty: float = 0.09
    closed: float = 0.03
    iris: tuple[float, float] = (0.085, 0.3)
    """The range of a single eye's iris radius, as a share of the frame's shorter side."""
    glasses: float = 0.2
    colour: float = 0.7
    """Visible light and not near infrared. Close-ups get it less often."""
    hardship: float = 1
    """From 0 to 1: tilt, sideways views, squints, eyes at the border, and bad light and focus."""


@dataclass
class Pose:
    visible_light: Tensor
    close_up: Tensor
    hardship: float
    pixel: Tensor
    """The size of a pixel."""
    side: Tensor
    """A field of 1 on one half of the face and −1 on the other."""
    present: Tensor
    """0 where the frame holds no face at all."""
    midline: Tensor
    across: Tensor
    """As x, but not mirrored, for what differs between the two sides."""
    x: Tensor
    y: Tensor
    along: Tensor
    """From −1 at the outer corner to 1 at the inner one."""
    upper: Tensor
    """How far a point is above the upper lid's edge; negative below it."""
    lower: Tensor
    """How far a point is below the lower lid's edge."""
    outside: Tensor
    """How far a point is from the opening between the lids; negative inside it."""
    droop: Tensor
    """From 0 for a wide-open eye to 1 for a closed one."""
    iris_x: Tensor
    iris_y: Tensor
    """From the iris's centre, in its own plane, so that its rim is the unit circle."""
    radius: Tensor
    brow_height: Tensor

    def edge(self, distance: Tensor, softness: Tensor | float = 0) -> Tensor:
        """Cover that begins where the distance passes zero, and is never sharper than a pixel."""
        return step(distance, self.pixel * 0.3 + softness)

    def resolved(self, bumps_per_radius: Tensor | float) -> Tensor:
        """Fades a texture out as it becomes finer than the pixels."""
        return (0.6 / (self.pixel * bumps_per_radius)).clamp(max=1)


def draw_pose(canvas: Canvas, shots: Shots) -> Pose:
    c = canvas
    kind = c.uniform(0, 1)
    limits = accumulate((0, shots.close_up, shots.both_eyes, shots.face, shots.empty))
    close_up, both, face, empty = (((kind >= low) & (kind < high)).float() for low, high in pairwise(limits))
    hard = c.chance(0.65 - 0.47 * close_up) * shots.hardship
    u, v, pixel = _frame(c, close_up, both, face, hard, shots)

    # An empty frame shows a cheek or a forehead, or no face at all.
    v = v + empty * c.sign() * (math.hypot(c.width, c.height) * 0.75 * pixel + 4)
    midline = c.around(MIDLINE, 0.7) + (1 - both - face) * c.chance(0.6) * 40
    side = torch.where(u < midline, 1.0, -1.0)
    x, y = midline - (u - midline).abs(), v

    gaze = c.around(0, 0.55 + hard * 1.45)
    along, upper, lower, outside, droop = _lids(c, x, y, hard, c.chance(shots.closed))
    slant = c.around(0, 0.5) + c.chance(0.2) * c.uniform(0, math.pi)
    iris_x, iris_y = turn(x * side - gaze, y, slant)
    iris_x = iris_x / (1 - 0.11 * gaze**2 * c.uniform(0.3, 1.2) - c.mostly_small(0.05 + 0.15 * hard))
    iris_x, iris_y = turn(iris_x, iris_y, -slant)
    iris_y = iris_y * c.uniform(1, 1.08)  # the clear cornea is a little wider than it is high
    return Pose(
        visible_light=c.chance(shots.colour * (1 - close_up * 0.7) if shots.colour < 1 else 1),
        close_up=close_up,
        hardship=shots.hardship,
        pixel=pixel,
        side=side,
        present=1 - empty * c.chance(0.75),
        midline=midline,
        across=u,
        x=x,
        y=y,
        along=along,
        upper=upper,
        lower=lower,
        outside=outside,
        droop=droop,
        iris_x=iris_x,
        iris_y=iris_y,
        radius=torch.hypot(iris_x, iris_y),
        brow_height=c.around(3.2, 1.1),
    )


def periocular_distance(pose: Pose) -> Tensor:
    """Negative inside a rounded rectangle around the eye's corners, its lids and its eyebrow."""
    top, bottom, half_width = -pose.brow_height - 0.7, 2.2, 3.7
    half_height = (bottom - top) / 2
    x, y = (pose.x + 0.2) / half_width, (pose.y - (top + bottom) / 2) / half_height
    return (torch.hypot(x * x, y * y).sqrt() - 1) * half_height


def _frame(
    c: Canvas, close_up: Tensor, both: Tensor, face: Tensor, hard: Tensor, shots: Shots
) -> tuple[Tensor, Tensor, Tensor]:
    """Each pixel's place on the face, from the middle of one eye, and the size of a pixel."""
    short, single = min(c.width, c.height), 1 - close_up - both - face
    radius = short * (
        close_up * c.uniform(0.17, 0.5)
        + single * c.log_uniform(*shots.iris)
        + both * c.log_uniform(0.045, 0.085)
        + face * c.log_uniform(0.011, 0.05)
    )
    pair = both + face
    # At ease the whole eye is in the frame. Under hardship the border may cut the iris.
    margin = radius * mix(1.05 + single * 1.2, 0.25, hard)
    room_x, room_y = c.width / 2 - margin - pair * radius * 6 * (1 - hard / 2), c.height / 2 - margin
    x = c.x - mix(c.around(0, 1), c.uniform(-1, 1), hard) * room_x.clamp(min=0.04 * short)
    y = c.y - mix(c.around(0, 1), c.uniform(-1, 1), hard) * room_y.clamp(min=0.04 * short)

    # Pixels are not always square, and the network's input is stretched a little.
    stretch = (c.around(0, 0.28 * shots.hardship) * (1 - 0.6 * c.chance(0.4))).exp()
    sideways = hard * c.chance(0.04) * c.uniform(-math.pi, math.pi)
    u, v = turn(
        x * stretch * c.sign() / radius, y / stretch / radius, c.around(0, 0.2 + 0.65 * hard) + sideways
    )
    u = u * (1 + hard * c.mostly_small(0.35)) + v * c.around(0, 0.3 * hard)
    # A near camera sees the face in perspective, curving away from it.
    bend = hard * (1 - pair)
    depth = 1 + ((u * c.around(0, 0.12) + v * c.around(0, 0.1)) * bend * 2).tanh() / 2
    return u * depth + pair * MIDLINE, v * depth, 1 / radius


def _lids(c: Canvas, x: Tensor, y: Tensor, hard: Tensor, closed: Tensor) -> tuple[Tensor, ...]:
    top, bottom = c.around(0.76, 0.5), c.around(0.95, 0.35)
    looks_up, squints = c.chance(0.18 * hard), c.chance(0.04 + 0.22 * hard)
    top, bottom = top - looks_up * c.uniform(0, 0.45), bottom + looks_up * c.uniform(0.1, 0.8)
    top = mix(top, c.uniform(-0.15, 0.5), squints)
    bottom = mix(bottom, c.uniform(0.5, 1.1), squints * (1 - looks_up))
    top = mix(top, -bottom - 0.03, closed)
    droop = (1 - (top + bottom) / 2).clamp(0, 1)

    half_width = c.around(2.4, 0.5) - hard * c.mostly_small(0.5)
    along = x / half_width
    t = along.clamp(-1, 1)
    # Seen from above, the corners rise and the upper lid flattens; from below, the lower one does.
    corners = c.around(0.25, 0.4 + 0.6 * hard) + t * c.around(0.1, 0.35)

    def lid(middle: Tensor, skew: Tensor) -> Tensor:
        shifted = (t - skew) / (1 - t * skew)
        arch = (1 - shifted.square()).clamp(min=0) ** c.uniform(0.75, 1.25)
        return corners + (middle - corners) * arch

    waver = c.texture(x * 1.3, y * 0.3) * c.uniform(0, 0.025)
    lower_edge = lid(bottom, c.around(-0.08, 0.25)) - waver
    upper_edge = mix(lid(-top, c.around(0.05, 0.35)) + waver, lower_edge + 0.03, closed)
    upper, lower = upper_edge - y, y - lower_edge
    across, beyond = torch.maximum(upper, lower), x.abs() - half_width
    outside = torch.where(beyond > 0, torch.hypot(across, beyond), across)
    return along, upper, lower, outside, droop
