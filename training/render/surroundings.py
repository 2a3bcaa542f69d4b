"""What is around and in front of the face: background, hair, glasses, and round things that are no eyes."""

import torch
from torch import Tensor

from training.render.canvas import Canvas, bump, fade, mix, step, turn
from training.render.hair import hair_colour
from training.render.pose import MIDLINE, Pose
from training.render.skin import Skin


def paint_surroundings(c: Canvas, pose: Pose, skin: Skin, image: Tensor) -> Tensor:
    ragged = c.clouds(4)
    # A turned head's outline comes close to the eye.
    half_width = MIDLINE + c.uniform(3, 7.5) + c.chance(0.25) * 20 * (pose.midline > 2 * MIDLINE)
    across = (pose.x - MIDLINE).clamp(max=0) / half_width
    head = (torch.hypot(across, (pose.y - 2.5) / c.uniform(13, 17)) - 1) * half_width + ragged * 0.25
    image = image * (1 - fade(head / c.uniform(0.5, 3)) * c.uniform(0, 0.6))

    clear_of_eye = step(pose.outside - 2.5 + 1.8 * pose.hardship, 0.12)
    along, across = turn(pose.x, pose.y, c.around(0, 0.9))
    strands = c.texture((along + ragged * 0.3) * c.uniform(3, 9), across * 0.25) * pose.resolved(5)
    hair = hair_colour(c, skin) * (1 + strands * c.uniform(0.05, 0.4) + ragged * 0.2)
    fringe = step(-pose.y - c.uniform(2.5, 11) + strands * c.uniform(0.2, 1.2) + ragged, 0.25)
    sides = step(head + c.uniform(-0.5, 1.5) + strands * 0.25, 0.15)
    image = mix(image, hair, torch.maximum(fringe, sides) * c.chance(0.7) * clear_of_eye)

    behind = step(head - c.mostly_small(4) * c.chance(0.7), c.uniform(0.03, 0.3)) * clear_of_eye
    image = mix(image, _background(c), torch.maximum(behind, 1 - pose.present))
    return _decoys(c, pose, image)


def paint_glasses(c: Canvas, pose: Pose, image: Tensor, worn: Tensor) -> Tensor:
    x, y = pose.x - c.around(-0.2, 0.9), pose.y - c.around(0.4, 1.2)
    half_width, half_height, squareness = c.uniform(3.5, 4.8), c.uniform(1.9, 3.5), c.uniform(2.2, 5)
    rim = ((x / half_width).abs() ** squareness + (y / half_height).abs() ** squareness) ** (1 / squareness)
    rim = (rim - 1) * half_height
    lens = step(-rim, 0.03) * worn
    image = mix(image, c.uniform(0, 0.7) * c.around(1, 0.2, 3), lens * c.mostly_small(0.35))

    smudge = c.texture(pose.across * c.uniform(0.3, 2), y * c.uniform(0.3, 2))
    glare = step(smudge - c.uniform(0.5, 2.2), c.uniform(0.05, 0.5)) * c.mostly_small(0.5)
    for _ in range(3):
        across, down = (
            (pose.across - c.around(0, 3.5)).abs(),
            (y - c.around(0, 2.2)).abs() * c.log_uniform(0.6, 1.8),
        )
        distance = mix(torch.hypot(across, down), torch.maximum(across, down), c.chance(0.3)) + smudge * 0.04
        size = c.log_uniform(0.08, 0.65)
        flare = pose.edge(size - distance, size * c.uniform(0.03, 0.25)) + bump(distance, size * 2.5) * 0.2
        glare = glare + flare * (c.chance(0.55) * c.uniform(0.2, 1.4))
    image = image + glare * lens * c.around(1, 0.3, 3)

    thickness, blur = c.log_uniform(0.04, 0.4), c.mostly_small(0.1)
    bar = pose.edge(thickness - (y + half_height * 0.4).abs(), blur) * step(rim, 0.03) * (x.abs() < 7)
    frame = torch.maximum(pose.edge(thickness - rim.abs(), blur), bar)
    image = image * (1 - bump(rim - c.around(0, 0.8), thickness + 0.15) * (worn * c.uniform(0, 0.3)))
    colour = c.mostly_small(0.8) * c.around(1, 0.3, 3) + bump(
        rim, thickness * 0.3
    ) * smudge.abs() * c.mostly_small(0.5)
    return mix(image, colour, frame * worn)


def _background(c: Canvas) -> Tensor:
    """Overlapping shapes of every size, straight and round, shaded and rough, as rooms and streets have."""
    x, y = c.x / c.height, c.y / c.height
    rough, shade = c.texture(x * c.log_uniform(15, 90), y * c.log_uniform(15, 90)), c.clouds(7)
    image = c.uniform(0, 0.8) * c.around(1, 0.3, 3) * (1 + shade * c.uniform(0, 0.3))
    busy = c.uniform(0.2, 1.3)
    for layer in range(8):
        u, v = turn(x, y, c.around(0, 1.5))
        size = c.log_uniform(1, 6) * 1.4**layer
        if layer % 3 == 1:  # bars and rectangles
            u, v = u * size, v * (size * c.log_uniform(0.05, 2))
            shapes = torch.minimum(c.texture(u, u * 0), c.texture(v, v * 0)) + 0.5
        else:
            shapes = c.texture(u * size, v * (size * c.log_uniform(0.15, 2)))
        shapes = shapes + shade * c.mostly_small(1) + rough * (c.mostly_small(0.7) * c.chance(0.5))
        shapes = shapes - c.uniform(0, 1.6)
        shapes = mix(shapes, c.uniform(0.05, 0.3) - shapes.abs(), c.chance(0.25))  # outlines and rings
        cover = step(shapes, c.log_uniform(0.02, 0.4)) * c.chance(busy)
        relief = 1 + shade * c.around(0, 0.3) + shapes * c.around(0, 0.5) + rough * c.mostly_small(0.25)
        image = mix(image, c.uniform(0, 1) * c.around(1, c.uniform(0, 0.8), 3) * relief, cover)
    return image


def _decoys(c: Canvas, pose: Pose, image: Tensor) -> Tensor:
    """Moles, buttons, rivets and lenses: discs, some with a core and a highlight."""
    often = 0.15 * pose.hardship + 0.35 * (1 - pose.present)
    for _ in range(2):
        size = c.log_uniform(0.012, 0.5) * c.height
        allowed = torch.maximum(step(pose.outside - 1.2 - size * pose.pixel / 2, 0.15), 1 - pose.present)
        x, y = (c.x - c.uniform(-0.5, 0.5) * c.width) / size, (c.y - c.uniform(-0.5, 0.5) * c.height) / size
        distance = torch.hypot(x, y * c.log_uniform(0.7, 1.4))
        core = step(c.uniform(0.2, 0.7) - distance, 0.03) * c.around(0, 0.8) * c.chance(0.4)
        highlight = bump(torch.hypot(x - c.around(0, 0.6), y - c.around(0, 0.6)), 0.12) * c.chance(0.3)
        relief = c.texture(x * c.log_uniform(1, 8), y * c.log_uniform(1, 8)) * c.mostly_small(0.4)
        rim = step(distance - c.uniform(0.6, 0.95), 0.03) * c.around(0, 1)
        disc = c.mostly_small(1) * c.around(1, 0.4, 3) * (1 + core + relief + rim).clamp(min=0) + highlight
        image = mix(image, disc, step(1 - distance, c.log_uniform(0.02, 0.25)) * allowed * c.chance(often))
    return image
