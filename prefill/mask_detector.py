"""Boxes from a network that gives masks: pairing, styles, confidence, and a second look at small eyes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dataset.boxes import Box, Mark, Region, Size, enclose, match, overlap
from dataset.images import Picture
from prefill.blobs import Blob, find_blobs, probability
from prefill.network import Network
from prefill.prediction import Prediction, empty_confidence
from prefill.spec import Layer
from prefill.styles import Style, clip, iris_box, square_around

SMALL_IRIS = 0.1
"""An iris narrower than this share of the image's longer side gets a second look."""
WINDOW_IRISES = 6
"""The width of that second look, in widths of the iris."""
SECOND_EYE_PEAK = 0.9
"""Beside a clear eye, another must be this sure. So must a periocular region with no iris: a closed eye."""


class _Sighting(NamedTuple):
    """One eye. The whole iris comes only with a visible one."""

    iris: Blob | None
    whole: Blob | None
    periocular: Blob | None


class MaskDetector:
    def __init__(self, network: Network, style: Style, min_score: float) -> None:
        self.identity = network.identity
        self.styled = Layer.VISIBLE_IRIS in network.spec.layers
        self._network, self._style, self._min_score = network, style, min_score
        self._iris_layer = Layer.VISIBLE_IRIS if self.styled else Layer.IRIS

    def detect(self, picture: Picture, outlines: bool = False) -> Prediction:
        return self._detect(picture, lambda zoom: picture, outlines)

    def detect_file(self, path: Path, outlines: bool = False) -> Prediction:
        return self._detect(self._network.load(path), lambda zoom: self._network.load(path, zoom), outlines)

    def _detect(self, picture: Picture, sharper: Callable[[float], Picture], outlines: bool) -> Prediction:
        eyes, best = self._look(picture)
        windows = [self._window(eye, picture.size) for eye in eyes]
        if any(windows):
            detailed = sharper(max(picture.size) / min(window.width for window in windows if window))
            seen = [self._look_again(detailed, *pair) for pair in zip(eyes, windows, strict=True)]
            eyes = [eye for eye in seen if eye]
        marks = tuple(mark for eye in eyes for mark in self._marks(eye, picture.size))
        confidence = min(map(self._confidence, eyes)) if eyes else empty_confidence(best)
        polygons = tuple(eye.iris.outline() for eye in eyes if eye.iris) if outlines else ()
        return Prediction(marks, confidence, picture.size, polygons)

    def _look(self, picture: Picture, window: Box | None = None) -> tuple[list[_Sighting], float]:
        """The eyes in one pass of the network, and the highest probability in any layer."""
        logits, placement = self._network.run(picture, window)
        layers = dict(zip(self._network.spec.layers, logits, strict=True))

        def blobs(layer: Layer) -> list[Blob]:
            found = find_blobs(layers[layer], placement, self._min_score) if layer in layers else []
            return _credible([blob for blob in found if clip(blob.box, picture.size).area > 0])

        irises = blobs(self._iris_layer)
        wholes = blobs(Layer.WHOLE_IRIS) if irises and self._style != Style.TIGHT else []
        surrounds = blobs(Layer.PERIOCULAR)
        eyes = [
            _Sighting(*parts)
            for parts in zip(irises, _partners(irises, wholes), _partners(irises, surrounds), strict=True)
        ]
        for blob in surrounds:
            alone = all(blob is not eye.periocular for eye in eyes)
            if alone and (blob.peak >= SECOND_EYE_PEAK or not (self.styled or eyes)):
                eyes.append(_Sighting(None, None, blob))
        return eyes, probability(float(logits.max()))

    def _window(self, eye: _Sighting, size: Size) -> Box | None:
        if not (self._network.spec.second_look and eye.iris):
            return None
        return close_up(eye.iris.box, eye.periocular.box if eye.periocular else None, size)

    def _look_again(self, picture: Picture, eye: _Sighting, window: Box | None) -> _Sighting | None:
        """The same eye from close up, or None if it turns out to be no eye."""
        if not (window and eye.iris):
            return eye
        first = eye.iris.box
        for closer in self._look(picture, window)[0]:
            if (blob := closer.iris or closer.periocular) and overlap(blob.box, first):
                return closer
        return None

    def _marks(self, eye: _Sighting, size: Size) -> list[Mark]:
        marks = []
        if eye.iris:
            box = clip(eye.iris.box, size)
            if self.styled:
                whole = enclose(clip(eye.whole.box, size), box) if eye.whole else square_around(box, size)
                box = iris_box(self._style, box, whole, size)
            marks.append(Mark(Region.IRIS, box, model=self.identity, score=eye.iris.score))
        if eye.periocular:
            box = clip(eye.periocular.box, size)
            if self.styled:
                box = enclose(box, *(mark.box for mark in marks))
            marks.append(Mark(Region.PERIOCULAR, box, model=self.identity, score=eye.periocular.score))
        return marks

    def _confidence(self, eye: _Sighting) -> float:
        if self.styled:  # the periocular region has no visible edge, so its firmness says little
            return eye.iris.score if eye.iris else empty_confidence(0)
        parts = {Layer.IRIS: eye.iris, Layer.PERIOCULAR: eye.periocular}
        expected = [blob for layer, blob in parts.items() if layer in self._network.spec.layers]
        return min(blob.score if blob else empty_confidence(0) for blob in expected)


def close_up(iris: Box, periocular: Box | None, size: Size) -> Box | None:
    """The window for a second look at an eye, or None if the eye is large enough already."""
    across = max(iris.width, iris.height)
    if across >= SMALL_IRIS * max(size):
        return None
    x, y = iris.centre
    reach = max(across * WINDOW_IRISES, periocular.width * 1.3 if periocular else 0) / 2
    return clip(Box(x - reach, y - reach * 0.85, x + reach, y + reach * 0.65), size)


def _credible(blobs: list[Blob]) -> list[Blob]:
    best = max(blobs, key=lambda blob: blob.peak, default=None)
    return [blob for blob in blobs if blob is best or blob.peak >= SECOND_EYE_PEAK]


def _partners(irises: list[Blob], others: list[Blob]) -> list[Blob | None]:
    pairs = {i: others[j] for i, j, _ in match([blob.box for blob in irises], [blob.box for blob in others])}
    return [pairs.get(i) for i in range(len(irises))]
