"""Boxes from a network that gives scored candidates."""

from pathlib import Path

import numpy as np

from dataset.boxes import REGIONS, Box, Mark, Region, iou
from dataset.images import Picture
from prefill.network import Network
from prefill.prediction import Prediction, empty_confidence
from prefill.spec import Kind
from prefill.styles import clip

MAX_CANDIDATES = 100
SAME_OBJECT = 0.3
"""Two eyes hardly overlap, so boxes of one region with this IoU are on the same eye."""


class BoxDetector:
    styled = False

    def __init__(self, network: Network, min_score: float) -> None:
        self.identity = network.identity
        self._network, self._min_score = network, min_score
        self._regions = {i: Region(layer) for i, layer in enumerate(network.spec.layers) if layer in REGIONS}

    def detect_file(self, path: Path, outlines: bool = False) -> Prediction:
        return self.detect(self._network.load(path))

    def detect(self, picture: Picture, outlines: bool = False) -> Prediction:
        rows, placement = self._network.run(picture)
        if self._network.spec.kind == Kind.YOLO:
            rows = _from_yolo(rows)
        best = float(np.nanmax(rows[:, 4], initial=0))
        rows = rows[rows[:, 4] >= self._min_score]
        marks: list[Mark] = []
        for *corners, score, index in rows[np.argsort(-rows[:, 4])[:MAX_CANDIDATES]].tolist():
            region, box = self._regions.get(index), clip(placement.to_image(Box(*corners)), picture.size)
            repeated = any(mark.region == region and iou(mark.box, box) >= SAME_OBJECT for mark in marks)
            if region and box.width > 0 and box.height > 0 and not repeated:
                marks.append(Mark(region, box, model=self.identity, score=score))
        return Prediction(tuple(marks), self._confidence(marks, best), picture.size)

    def _confidence(self, marks: list[Mark], best: float) -> float:
        weakest = min((mark.score or 0 for mark in marks), default=empty_confidence(best))
        complete = {mark.region for mark in marks} == set(self._regions.values())
        return weakest if complete else min(weakest, empty_confidence(0))


def _from_yolo(rows: np.ndarray) -> np.ndarray:
    centres, halves, scores = rows[:, :2], rows[:, 2:4] / 2, rows[:, 4:]
    return np.column_stack([centres - halves, centres + halves, scores.max(1), scores.argmax(1)])
