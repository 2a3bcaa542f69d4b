"""Boxes from a network that gives scored candidates."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dataset.boxes import Box, Mark, Region, Size, group_eyes, iou, overlap
from dataset.images import Picture
from prefill.mask_detector import close_up
from prefill.network import Network
from prefill.prediction import Prediction, empty_confidence
from prefill.spec import Kind, Layer
from prefill.styles import clip

MAX_CANDIDATES = 100
SAME_OBJECT = 0.3
"""Two eyes hardly overlap, so boxes of one region with this IoU are on the same eye."""
WORTH_A_LOOK = 0.05
"""From this score on, a small iris gets a second look, which can raise the score."""
MAX_LOOKS = 4
_REGIONS = {Layer.IRIS: Region.IRIS, Layer.VISIBLE_IRIS: Region.IRIS, Layer.PERIOCULAR: Region.PERIOCULAR}


class BoxDetector:
    styled = False

    def __init__(self, network: Network, min_score: float) -> None:
        self.identity = network.identity
        self._network, self._min_score = network, min_score
        self._regions = {
            i: _REGIONS[layer] for i, layer in enumerate(network.spec.layers) if layer in _REGIONS
        }

    def detect(self, picture: Picture, outlines: bool = False) -> Prediction:
        return self._detect(picture, lambda zoom: picture)

    def detect_file(self, path: Path, outlines: bool = False) -> Prediction:
        return self._detect(self._network.load(path), lambda zoom: self._network.load(path, zoom))

    def _detect(self, picture: Picture, sharper: Callable[[float], Picture]) -> Prediction:
        marks, best = self._look(picture)
        small = self._small_eyes(marks, picture.size) if self._network.spec.second_look else []
        if small:
            detailed = sharper(max(picture.size) / min(window.width for _, window in small))
            for iris, window in small:
                marks = _revised(marks, iris, self._look(detailed, window)[0])
        kept = [mark for mark in marks if _score(mark) >= self._min_score]
        return Prediction(tuple(kept), self._confidence(kept, best), picture.size)

    def _small_eyes(self, marks: list[Mark], size: Size) -> list[tuple[Mark, Box]]:
        """The likeliest irises that are too small to box well, each with the window for a second look."""
        likely = [mark for mark in marks if _score(mark) >= WORTH_A_LOOK]
        eyes = [(eye.iris, eye.periocular) for eye in group_eyes(likely) if eye.iris]
        eyes.sort(key=lambda eye: -_score(eye[0]))
        windows = [(iris, close_up(iris.box, around.box if around else None, size)) for iris, around in eyes]
        return [(iris, window) for iris, window in windows[:MAX_LOOKS] if window]

    def _look(self, picture: Picture, window: Box | None = None) -> tuple[list[Mark], float]:
        """The boxes of one pass of the network, the best first, and the highest score."""
        rows, placement = self._network.run(picture, window)
        if self._network.spec.kind == Kind.YOLO:
            rows = _from_yolo(rows)
        best = float(np.nanmax(rows[:, 4], initial=0))
        rows = rows[rows[:, 4] >= min(self._min_score, WORTH_A_LOOK)]
        marks: list[Mark] = []
        for *corners, score, index in rows[np.argsort(-rows[:, 4])[:MAX_CANDIDATES]].tolist():
            region, box = self._regions.get(index), clip(placement.to_image(Box(*corners)), picture.size)
            if region and box.width > 0 and box.height > 0 and not _repeats(region, box, marks):
                marks.append(Mark(region, box, model=self.identity, score=score))
        return marks, best

    def _confidence(self, marks: list[Mark], best: float) -> float:
        weakest = min(map(_score, marks), default=empty_confidence(best))
        complete = {mark.region for mark in marks} == set(self._regions.values())
        return weakest if complete else min(weakest, empty_confidence(0))


def _score(mark: Mark) -> float:
    return mark.score or 0


def _repeats(region: Region, box: Box, marks: list[Mark]) -> bool:
    return any(mark.region == region and iou(mark.box, box) >= SAME_OBJECT for mark in marks)


def _revised(marks: list[Mark], iris: Mark, closer: list[Mark]) -> list[Mark]:
    """Put a second look's boxes for one eye in place of the first's. If it saw no iris there, doubt that one."""
    on_eye = [mark for mark in closer if overlap(mark.box, iris.box) and _score(mark) >= WORTH_A_LOOK]
    better = list({mark.region: mark for mark in reversed(on_eye)}.values())
    if all(mark.region != Region.IRIS for mark in better):
        return [mark._replace(score=_score(mark) / 2) if mark is iris else mark for mark in marks]
    rest = [mark for mark in marks if mark is not iris and not _repeats(mark.region, mark.box, better)]
    return sorted(better + rest, key=_score, reverse=True)


def _from_yolo(rows: np.ndarray) -> np.ndarray:
    centres, halves, scores = rows[:, :2], rows[:, 2:4] / 2, rows[:, 4:]
    return np.column_stack([centres - halves, centres + halves, scores.max(1), scores.argmax(1)])
