"""Seeing a vague iris once more, mirrored and closer. That steadies its box, and shows when it is wrong."""

import math
from dataclasses import replace

import numpy as np

from dataset.boxes import Box, iou, overlap
from dataset.images import Picture
from prefill.blobs import Blob, find_blobs
from prefill.network import Network
from prefill.sightings import Sighting
from prefill.spec import Layer, ModelSpec, Resize
from prefill.styles import clip

SURE = 0.85
"""From this score on, an iris is not checked."""
CLOSE_UP = 0.5
"""Nor is one that spans this share of the image's longer side, since the check would see it far less sharply."""
INPUT = (160, 96)
IRIS_PIXELS = 60
"""The width of the whole iris in that input."""
UNSEEN = 0.5
"""The share of its score that an iris keeps if the check does not find it."""


class DoubleCheck:
    def __init__(self, network: Network) -> None:
        def mirrored(batch: np.ndarray) -> np.ndarray:
            return network.infer(batch[..., ::-1].copy())[..., ::-1]

        self._network = network._replace(spec=replace(network.spec, size=INPUT), infer=mirrored)

    @staticmethod
    def suits(spec: ModelSpec) -> bool:
        """The network must know close-ups, take any size, and say how large the whole iris is."""
        layers = {Layer.VISIBLE_IRIS, Layer.WHOLE_IRIS}
        return spec.second_look and spec.resize == Resize.AREA and layers <= set(spec.layers)

    def __call__(self, picture: Picture, eye: Sighting) -> Sighting:
        if not eye.iris or eye.iris.score >= SURE:
            return eye
        whole = (eye.whole or eye.iris).box
        if max(whole.width, whole.height) >= CLOSE_UP * max(picture.size):
            return eye
        logits, placement = self._network.run(picture, _window(whole, picture))
        layers = dict(zip(self._network.spec.layers, logits, strict=True))

        def checked(first: Blob, layer: Layer) -> Blob:
            found = find_blobs(layers[layer], placement, min_peak=0)
            return _blend(first, next((blob for blob in found if overlap(blob.box, first.box)), None))

        return eye._replace(
            iris=checked(eye.iris, Layer.VISIBLE_IRIS),
            whole=checked(eye.whole, Layer.WHOLE_IRIS) if eye.whole else None,
        )


def _window(iris: Box, picture: Picture) -> Box:
    x, y = iris.centre
    across, down = (side / IRIS_PIXELS * max(iris.width, iris.height) / 2 for side in INPUT)
    return clip(Box(x - across, y - down, x + across, y + down), picture.size)


def _blend(first: Blob, second: Blob | None) -> Blob:
    """A box's error grows about as its score falls short of 1, so each look weighs the inverse square of that."""
    if second is None:
        return first._replace(score=first.score * UNSEEN)
    first_variance, second_variance = ((1.001 - blob.score) ** 2 for blob in (first, second))
    share = first_variance / (first_variance + second_variance)
    pairs = zip((*first.box, first.score), (*second.box, second.score), strict=True)
    *edges, score = (a + (b - a) * share for a, b in pairs)
    return first._replace(box=Box(*edges), score=score * max(math.sqrt(iou(first.box, second.box)), UNSEEN))
