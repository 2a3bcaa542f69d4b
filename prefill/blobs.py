"""From a layer of logits to rectangles, with edges found between the cells."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dataset.boxes import Box, iou
from prefill.preprocess import Placement

MAX_BLOBS = 8
MIN_AREA_SHARE = 0.15
"""Of the largest blob. Eyes in one image are of a size, so anything much smaller is a speck."""
_WEAK_DEPTH = 1.5
"""A layer that barely reaches a logit of 0, if at all, is cut this far under its peak instead."""
_DOUBT = 1.5
"""How far the cut is moved each way, in logits, to see how far the edges follow."""
_MARGIN = 3
_FAR_BELOW = -30.0
_OUTLINE_ZOOM = 4


class Blob(NamedTuple):
    box: Box
    """In the image's pixels."""
    peak: float
    """Its highest probability."""
    score: float
    """The peak times the IoU of its boxes at a stricter and at a looser cut: near 1 where all four edges are sure."""
    patch: np.ndarray
    """Its logits, less the cut, with a margin around them."""
    placement: Placement
    """Of the image on the patch."""

    def outline(self) -> np.ndarray:
        fine = cv2.resize(
            self.patch, None, fx=_OUTLINE_ZOOM, fy=_OUTLINE_ZOOM, interpolation=cv2.INTER_LINEAR
        )
        inside = (fine > min(0, fine.max() - 1e-3)).view(np.uint8)
        contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_KCOS)
        points = (max(contours, key=cv2.contourArea)[:, 0] + 0.5) / _OUTLINE_ZOOM
        return (points - self.placement[2:]) / self.placement[:2]


def probability(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def find_blobs(logits: np.ndarray, placement: Placement, min_peak: float) -> list[Blob]:
    """The connected parts of a mask, largest first."""
    top = float(logits.max())
    if not probability(top) >= min_peak:
        return []
    cut = min(0.0, top - _WEAK_DEPTH)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((logits > cut).view(np.uint8))
    parts = sorted(enumerate(stats.tolist()[1:], 1), key=lambda part: -part[1][cv2.CC_STAT_AREA])
    blobs: list[Blob] = []
    for label, (x, y, width, height, area) in parts[:MAX_BLOBS]:
        if blobs and area < MIN_AREA_SHARE * parts[0][1][cv2.CC_STAT_AREA]:
            break
        left, upper = max(0, x - _MARGIN), max(0, y - _MARGIN)
        near = np.s_[upper : y + height + _MARGIN, left : x + width + _MARGIN]
        patch = logits[near] - cut
        if len(parts) > 1:
            patch[(labels[near] != label) & (patch > 0)] = _FAR_BELOW
        on_patch = placement._replace(left=placement.left - left, top=placement.top - upper)
        blob = _measure(patch, on_patch, cut)
        if blob.peak >= min_peak:
            blobs.append(blob)
    return blobs


def _measure(patch: np.ndarray, placement: Placement, cut: float) -> Blob:
    columns, rows = patch.max(0).tolist(), patch.max(1).tolist()
    top = max(rows)

    def rectangle(level: float) -> Box:
        (x1, x2), (y1, y2) = _span(columns, level), _span(rows, level)
        return Box(x1, y1, x2, y2)

    firmness = iou(rectangle(min(_DOUBT, top * 0.9)), rectangle(-_DOUBT))
    peak = probability(top + cut)
    return Blob(placement.to_image(rectangle(0)), peak, peak * firmness, patch, placement)


def _span(profile: list[float], level: float) -> tuple[float, float]:
    """Where a profile first rises above a level and last falls below it. Cell i is centred on i + 0.5."""
    above = [i for i, value in enumerate(profile) if value > level]
    first, last = above[0], above[-1]
    start, end = 0.0, float(len(profile))
    if first > 0:
        start = first + 0.5 - (profile[first] - level) / (profile[first] - profile[first - 1])
    if last < len(profile) - 1:
        end = last + 0.5 + (profile[last] - level) / (profile[last] - profile[last + 1])
    return start, end
