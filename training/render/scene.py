"""A batch of clean images with their masks."""

from typing import NamedTuple

import torch
from torch import Tensor

from training.render.canvas import Canvas, grey, mix
from training.render.eyeball import paint_eyeball
from training.render.hair import paint_brow, paint_lashes
from training.render.pose import Pose, Shots, draw_pose, periocular_distance
from training.render.skin import paint_skin
from training.render.surroundings import paint_glasses, paint_surroundings

WHITE = 1.5
"""The brightest value in a clean image. Lamps' reflections pass 1, so they stay bright in a dark exposure."""
_LEAST_IRIS = 0.15
"""The visible area under which an iris does not count, in square radii."""


class Scenes(NamedTuple):
    images: Tensor
    """RGB, from 0 to `WHITE`."""
    masks: Tensor
    """Each pixel's cover by the visible iris, the whole iris, the opening and the periocular region."""
    side: Tensor
    """1 or −1 for each pixel: which eye it belongs to."""


def render_scenes(canvas: Canvas, shots: Shots) -> Scenes:
    pose = draw_pose(canvas, shots)
    skin = paint_skin(canvas, pose)
    image = paint_brow(canvas, pose, skin, skin.image)
    opening = pose.edge(-pose.outside, canvas.mostly_small(0.03)) * (pose.droop < 1)
    image = mix(image, paint_eyeball(canvas, pose, skin), opening)
    image = paint_lashes(canvas, pose, skin, image)
    image = paint_surroundings(canvas, pose, skin, image)
    image = paint_glasses(canvas, pose, image, canvas.chance(shots.glasses) * pose.present)
    image = mix(grey(image), image, pose.visible_light)
    return Scenes(image.clamp_(0, WHITE), _masks(pose), pose.side)


def _masks(pose: Pose) -> Tensor:
    def for_each_eye(field: Tensor) -> Tensor:
        """The area that a field covers on a pixel's own side of the face, in square radii."""
        first = (field * (pose.side > 0)).sum((2, 3), keepdim=True)
        return torch.where(pose.side > 0, first, field.sum((2, 3), keepdim=True) - first) * pose.pixel**2

    disc = pose.edge(1 - pose.radius)
    opening = pose.edge(-pose.outside) * (pose.present * (pose.droop < 1))
    visible = torch.minimum(disc, opening)
    has_iris = for_each_eye(visible) > _LEAST_IRIS
    has_eye = has_iris | (for_each_eye(disc * pose.present) > 2)
    periocular = pose.edge(-periocular_distance(pose))
    return torch.cat([visible * has_iris, disc * has_iris, opening, periocular * has_eye], 1)
