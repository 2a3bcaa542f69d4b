"""What shows between the lids: sclera, iris, pupil, and the lamps mirrored in the cornea."""

import math

import torch
from torch import Tensor

from training.render.canvas import Canvas, bump, fade, grey, mix, spot, step, turn
from training.render.pose import Pose
from training.render.skin import Skin

_RING_LEDS = 8


def paint_eyeball(c: Canvas, pose: Pose, skin: Skin) -> Tensor:
    # Infrared shows a sclera no brighter than the skin, and an iris that can be nearly as bright as both.
    tone = grey(skin.tone)
    white = mix(
        tone * c.uniform(0.65, 1.3), (tone * c.uniform(0.6, 1) + c.uniform(0.05, 0.45)), pose.visible_light
    )
    pupil_radius = mix(c.around(0.42, 0.27), c.uniform(0.15, 0.55), pose.visible_light)
    pupil_x, pupil_y = pose.iris_x - c.around(0, 0.1), pose.iris_y - c.around(0, 0.1)

    softness = mix(c.uniform(0.012, 0.065), c.uniform(0.008, 0.04), pose.visible_light)
    iris = _iris(c, pose, white, torch.hypot(pupil_x, pupil_y * c.around(1, 0.08)), pupil_radius)
    # The sclera thins towards the cornea, so the limbus has a longer tail outwards than inwards.
    tail = fade((1 - pose.radius) / c.uniform(0.04, 0.25)) * c.mostly_small(0.45)
    image = mix(_sclera(c, pose, white), iris, 1 - (1 - tail) * pose.edge(pose.radius - 1, softness))
    contact_lens = bump(pose.radius - c.uniform(1.08, 1.3), c.uniform(0.015, 0.05)) * c.chance(0.06)
    image = image * (1 + contact_lens * c.around(-0.05, 0.3))

    caruncle = step(pose.along + pose.y * c.around(0, 0.1) - c.uniform(0.68, 0.92), c.uniform(0.015, 0.06))
    flesh = skin.tone * c.colour(1, 0.78, 0.8) * c.uniform(0.55, 1.1)
    image = mix(image, flesh, caruncle * step(pose.radius - 1.05, 0.03))

    under_lid = fade(pose.upper / c.uniform(0.08, 0.6)) * c.uniform(0, 0.7)
    at_rim = fade(pose.outside / c.uniform(0.03, 0.12)) * c.uniform(0, 0.4)
    image = image * (skin.light.sqrt() * (1 - under_lid) * (1 - at_rim))
    return _reflections(c, pose, image, pupil_x, pupil_y, pupil_radius)


def _sclera(c: Canvas, pose: Pose, white: Tensor) -> Tensor:
    x, y = pose.across, pose.y
    roundness = 1 - c.uniform(0.05, 0.55) * pose.along.square().clamp(max=1)
    in_shadow = step(pose.along * c.sign() - c.uniform(0.1, 0.7), 0.15) * c.chance(0.25 * pose.hardship)
    roundness = roundness * (1 - in_shadow * c.uniform(0.3, 0.85))
    lit = 1 + (pose.iris_x / 1.5).tanh() * c.around(0, 0.3) + c.texture(x * 1.5, y * 1.5) * 0.03
    veins = bump(c.texture(x * 1.6, y * 3.5), 0.12) * pose.resolved(12) * 0.6 + 0.6 * pose.along.square()
    redness = veins.clamp(max=1) * c.mostly_small(0.8) * (0.3 + 0.7 * pose.visible_light)
    return mix(c.around(1, 0.06, 3) * c.colour(1, 0.98, 0.98), c.colour(0.85, 0.45, 0.45), redness) * (
        white * roundness * lit
    )


def _iris(c: Canvas, pose: Pose, white: Tensor, from_pupil: Tensor, pupil_radius: Tensor) -> Tensor:
    brown = c.colour(1, 0.62, 0.42) * c.log_uniform(0.05, 0.5)
    light = mix(c.colour(0.62, 0.8, 1), c.colour(0.85, 0.85, 0.55), c.uniform(0, 1)) * c.uniform(0.3, 0.72)
    infrared = mix(c.uniform(0.28, 0.8), c.uniform(0.65, 0.93), c.chance(0.15 + 0.25 * pose.close_up))
    colour = white * mix(infrared, mix(brown, light, c.chance(0.35)), pose.visible_light)

    # The stroma stretches like a rubber sheet from the pupil, at 0, to the rim, at 1.
    depth = (from_pupil - pupil_radius) / (1 - pupil_radius)
    angle = torch.atan2(pose.iris_x, pose.iris_y)
    fibres = c.texture(angle * c.uniform(10, 24), depth * c.uniform(1, 4)) * pose.resolved(25)
    crypts = c.texture(angle * c.uniform(3, 9), depth * c.uniform(3, 8)) * pose.resolved(9)
    furrows = c.texture(angle * 1.2, depth * 16) * step(depth - 0.55, 0.08) * pose.resolved(25)
    collar = step(c.uniform(0.2, 0.5) + crypts * 0.05 - depth, c.uniform(0.02, 0.12))
    pattern = (fibres * c.mostly_small(0.15) + crypts * c.uniform(0.01, 0.16)) * (
        1.15 - depth * c.uniform(0, 0.9)
    )
    mottle = c.texture(pose.iris_x * c.uniform(4, 14), pose.iris_y * c.uniform(4, 14)) * pose.resolved(10)
    pattern = pattern + mottle.clamp(max=0.7) * c.mostly_small(0.18)
    pattern = pattern + furrows * c.mostly_small(0.08) + collar * c.around(0, 0.3)
    pattern = pattern + pose.iris_x * c.around(0, 0.2) + pose.iris_y * c.around(0.04, 0.2)
    limbal_ring = step(pose.radius - c.uniform(0.78, 0.94), c.uniform(0.02, 0.09)) * c.around(0.15, 0.4)
    limbal_ring = limbal_ring.clamp(min=-0.1)
    amber = mix(colour, grey(colour) * c.colour(1.25, 0.9, 0.55), c.chance(0.4) * pose.visible_light)
    iris = mix(colour, amber, collar) * ((1 + pattern).clamp(0.2, 2) * (1 - limbal_ring))

    # A lamp beside the lens lights the retina: red eye, or a bright pupil in infrared.
    dark = grey(colour) * mix(0.03 + c.mostly_small(0.65), c.uniform(0.1, 0.9), pose.visible_light)
    glow = mix(c.colour(1, 1, 1), c.colour(1, 0.6, 0.6), c.uniform(0, 1)) * (grey(colour) + c.uniform(0, 0.3))
    pupil = mix(dark, glow, c.chance((0.03 + 0.15 * pose.visible_light) * pose.hardship))
    return mix(iris, pupil, pose.edge(pupil_radius - from_pupil + crypts * 0.004, c.mostly_small(0.03)))


def _reflections(c: Canvas, pose: Pose, image: Tensor, x: Tensor, y: Tensor, pupil_radius: Tensor) -> Tensor:
    cornea = step(1 - pose.radius, 0.04)
    room = step(
        c.texture(x * c.uniform(1, 4), y * c.uniform(1, 3)) - c.uniform(0.2, 1.5), c.uniform(0.05, 0.5)
    )
    strength = c.mostly_small(0.5) * c.chance(0.1 + 0.45 * pose.visible_light)
    veil = c.uniform(0, 0.25) * c.chance(0.2 * pose.hardship)
    image = image + cornea * ((room * strength + veil) * c.around(1, 0.25, 3))

    ring = c.chance(0.02 + 0.25 * pose.close_up)
    ring_x, ring_y = x - c.around(0, 0.1), y - c.around(0, 0.1)
    sector = 2 * math.pi / _RING_LEDS
    angle = (torch.atan2(ring_y, ring_x) + c.uniform(0, sector)) % sector - sector / 2
    reach, size = torch.hypot(ring_x, ring_y), c.uniform(0.12, 0.28).minimum(pupil_radius * 0.8)
    glints = pose.edge(size * c.uniform(0.15, 0.3) - torch.hypot(reach - size, angle * reach), 0.004) * ring
    for often, spread in ((0.88, 0.7), (0.4, 0.8), (0.2, 1.6), (0.15, 1.6)):
        across, down = turn(x - c.around(0, spread), y - c.around(0.05, 0.7), c.around(0, 0.6))
        distance = torch.hypot(across, down * c.log_uniform(0.6, 1.6))
        size = c.log_uniform(0.025, 0.11) * (1 + c.chance(0.08 * pose.hardship) * c.uniform(0, 2.5))
        glint = pose.edge(size - distance, size * 0.12) + bump(distance, size * 2.5) * c.mostly_small(0.25)
        glints = glints + glint * (c.chance(often) * (1 - ring) * c.uniform(0.4, 1.3))

    # Tears gather along the lower lid and in the inner corner.
    wet = bump(pose.lower + 0.03, 0.035) + spot(pose.along - 0.8, pose.outside, 0.15, 0.3)
    sparkle = step(c.texture(pose.x * 5, pose.y * 9) - c.uniform(0.3, 1.8), 0.2)
    glints = glints + wet * sparkle * (c.mostly_small(0.9) * pose.resolved(12))
    # The ridge of tears on the lower lid mirrors the lamp once more, straight under the cornea's glint.
    ridge = spot(x - c.around(0, 0.5), pose.lower + 0.04, c.uniform(0.04, 0.3), c.uniform(0.025, 0.06))
    glints = glints + ridge * (c.chance(0.3) * c.uniform(0.1, 0.8) * pose.resolved(12))
    return image + glints * c.log_uniform(0.6, 2.5)
