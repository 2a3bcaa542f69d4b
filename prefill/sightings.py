"""From the layers of one pass to eyes: which blobs belong together, and which eyes to believe."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dataset.boxes import Box, overlap
from prefill.blobs import Blob

SECOND_EYE_PEAK = 0.9
"""Beside a clear eye, another must be this sure."""
NEAREST_EYES = 2.0
"""In widths of an iris. A face's eyes are about five apart, so anything nearer is part of the same eye."""


class Sighting(NamedTuple):
    """One eye. It has an iris or a periocular region, or both."""

    iris: Blob | None
    whole: Blob | None
    opening: Blob | None
    periocular: Blob | None

    @property
    def lead(self) -> Blob:
        blob = self.iris or self.periocular
        assert blob
        return blob


def assemble(
    irises: list[Blob], wholes: list[Blob], openings: list[Blob], surrounds: list[Blob]
) -> list[Sighting]:
    """An eye for each iris, and one for each periocular region that has none. Blobs come largest first."""
    apart: list[Blob] = []
    for iris in irises:
        if not any(_same_eye(iris.box, other.box) for other in apart):
            apart.append(iris)
    eyes = [
        Sighting(iris, *(_over(iris, blobs) for blobs in (wholes, openings, surrounds))) for iris in apart
    ]
    lone = [blob for blob in surrounds if all(blob is not eye.periocular for eye in eyes)]
    return eyes + [Sighting(None, None, _over(blob, openings), blob) for blob in lone]


def believable(eyes: Sequence[Sighting]) -> list[Sighting]:
    """The likeliest eye and any others that are sure, each once and with a periocular box of its own."""
    kept: list[Sighting] = []
    for eye in sorted(eyes, key=lambda eye: (eye.iris is not None, eye.lead.score), reverse=True):
        repeated = any(overlap(eye.lead.box, other.lead.box) for other in kept)
        if not kept or (eye.lead.peak >= SECOND_EYE_PEAK and not repeated):
            kept.append(eye)
    return [_own_part(eye, kept) for eye in kept]


def _same_eye(a: Box, b: Box) -> bool:
    return math.dist(a.centre, b.centre) < NEAREST_EYES * max(a.width, a.height, b.width, b.height)


def _over(blob: Blob, others: list[Blob]) -> Blob | None:
    best = max(others, key=lambda other: overlap(blob.box, other.box), default=None)
    return best if best and overlap(blob.box, best.box) else None


def _own_part(eye: Sighting, eyes: list[Sighting]) -> Sighting:
    """Where two eyes' periocular regions have run together, part them halfway between the irises."""
    if not eye.periocular:
        return eye
    edges, here = list(eye.periocular.box), eye.lead.box.centre
    for other in eyes:
        if other is not eye and other.periocular is eye.periocular:
            there = other.lead.box.centre
            axis = 0 if abs(there[0] - here[0]) >= abs(there[1] - here[1]) else 1
            middle = (here[axis] + there[axis]) / 2
            if there[axis] > here[axis]:
                edges[axis + 2] = min(edges[axis + 2], middle)
            else:
                edges[axis] = max(edges[axis], middle)
    return eye._replace(periocular=eye.periocular._replace(box=Box(*edges)))
