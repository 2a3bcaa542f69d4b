"""Boxes from a network that gives masks: styles, confidence, and a second look at small eyes."""

from collections.abc import Callable
from pathlib import Path

from dataset.boxes import Box, Mark, Region, Size, enclose, overlap
from dataset.images import Picture
from prefill.blobs import Blob, find_blobs, probability
from prefill.double_check import DoubleCheck
from prefill.network import Network
from prefill.prediction import Prediction, empty_confidence
from prefill.sightings import Sighting, assemble, believable
from prefill.spec import Layer
from prefill.styles import Style, clip, iris_box, square_around

SMALL_IRIS = 0.1
"""An iris narrower than this share of the image's longer side gets a second look."""
WINDOW_IRISES = 6
"""The width of that second look, in widths of the iris."""
PERIOCULAR_IRISES = 4
"""About how many irises wide a periocular region is."""
FAINT_IRIS = 0.4
"""A share of the least score. An iris that scores less is a smudge with no edges, however high its peak."""
CLOSED_EYE = 0.6
"""The score that a periocular region needs where a network that knows closed eyes sees no iris."""


class MaskDetector:
    def __init__(self, network: Network, style: Style, min_score: float) -> None:
        self.identity = network.identity
        self.styled = Layer.VISIBLE_IRIS in network.spec.layers
        self._network, self._style, self._min_score = network, style, min_score
        self._iris_layer = Layer.VISIBLE_IRIS if self.styled else Layer.IRIS
        self._double_check = DoubleCheck(network) if DoubleCheck.suits(network.spec) else None

    def detect(self, picture: Picture, outlines: bool = False) -> Prediction:
        return self._detect(picture, lambda zoom: picture, outlines)

    def detect_file(self, path: Path, outlines: bool = False) -> Prediction:
        return self._detect(self._network.load(path), lambda zoom: self._network.load(path, zoom), outlines)

    def _detect(self, picture: Picture, sharper: Callable[[float], Picture], outlines: bool) -> Prediction:
        eyes, best = self._look(picture)
        windows = [self._window(eye, picture.size) for eye in eyes]
        if any(windows):
            picture = sharper(max(picture.size) / min(window.width for window in windows if window))
            seen = [self._look_again(picture, *pair) for pair in zip(eyes, windows, strict=True)]
            eyes = [eye for eye in seen if eye]
        eyes = believable([clear for eye in eyes if (clear := self._clear_part(eye))])
        if self._double_check:
            eyes = [self._double_check(picture, eye) for eye in eyes]
        marks = tuple(mark for eye in eyes for mark in self._marks(eye, picture.size))
        confidence = min(map(self._confidence, eyes)) if eyes else empty_confidence(best)
        polygons = tuple(eye.iris.outline() for eye in eyes if eye.iris) if outlines else ()
        return Prediction(marks, confidence, picture.size, polygons)

    def _look(self, picture: Picture, window: Box | None = None) -> tuple[list[Sighting], float]:
        """The eyes in one pass of the network, and the highest probability in any layer."""
        logits, placement = self._network.run(picture, window)
        layers = dict(zip(self._network.spec.layers, logits, strict=True))

        def blobs(layer: Layer) -> list[Blob]:
            found = find_blobs(layers[layer], placement, self._min_score) if layer in layers else []
            return [blob for blob in found if clip(blob.box, picture.size).area > 0]

        eyes = assemble(*map(blobs, (self._iris_layer, Layer.WHOLE_IRIS, Layer.OPENING, Layer.PERIOCULAR)))
        return eyes, probability(float(logits.max()))

    def _window(self, eye: Sighting, size: Size) -> Box | None:
        if not self._network.spec.second_look:
            return None
        around = eye.periocular.box if eye.periocular else None
        return close_up(eye.iris.box if eye.iris else _likely_iris(eye.lead.box), around, size)

    def _look_again(self, picture: Picture, eye: Sighting, window: Box | None) -> Sighting | None:
        """The same eye from close up, or None if it turns out to be no eye."""
        if not window:
            return eye
        closer = self._look(picture, window)[0]
        return next((found for found in closer if overlap(found.lead.box, eye.lead.box)), None)

    def _clear_part(self, eye: Sighting) -> Sighting | None:
        if not self.styled or (eye.iris and eye.iris.score >= FAINT_IRIS * self._min_score):
            return eye
        closed = eye.periocular and eye.periocular.score >= CLOSED_EYE
        return eye._replace(iris=None, whole=None) if closed else None

    def _marks(self, eye: Sighting, size: Size) -> list[Mark]:
        marks = []
        if eye.iris:
            seen = clip(eye.iris.box, size)
            mark = Mark(Region.IRIS, seen, model=self.identity, score=eye.iris.score)
            if self.styled:
                whole = clip(eye.whole.box, size) if eye.whole else square_around(seen, size)
                mark = mark._replace(box=iris_box(self._style, seen, enclose(whole, seen), size), tight=seen)
            marks.append(mark)
        if eye.periocular:
            box = clip(eye.periocular.box, size)
            mark = Mark(Region.PERIOCULAR, box, model=self.identity, score=eye.periocular.score)
            if self.styled:
                opening = clip(eye.opening.box, size) if eye.opening else None
                mark = mark._replace(box=enclose(box, *(iris.box for iris in marks)), tight=opening)
            marks.append(mark)
        return marks

    def _confidence(self, eye: Sighting) -> float:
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


def _likely_iris(periocular: Box) -> Box:
    """Where to look for an iris that was too small to see."""
    (x, y), radius = periocular.centre, max(periocular.width, periocular.height) / PERIOCULAR_IRISES / 2
    return Box(x - radius, y - radius, x + radius, y + radius)
