"""Models that are no networks. Each is an ONNX file too: its graph gives the method's numbers, and no more."""

import math
from pathlib import Path

import cv2
import numpy as np
import xxhash

from dataset.errors import OcuboxError, require_extra
from dataset.images import Picture, load_image
from prefill.daugman import Daugman
from prefill.hog_svm import HogSvm
from prefill.network import open_session
from prefill.prediction import Prediction, empty_confidence
from prefill.preprocess import Placement
from prefill.styles import Style, clip, iris_box

Method = Daugman | HogSvm

METHOD_KEY = "ocubox-method"
"""In the file's metadata, for the method's name."""
METHODS: dict[str, type[Method]] = {"daugman": Daugman, "hog-svm": HogSvm}
_MOST_BYTES = 2**20


class ClassicalDetector:
    """It gives one box for each region, since in both methods the best candidate wins."""

    def __init__(self, method: Method, identity: str, style: Style, min_score: float) -> None:
        self.identity, self.styled = identity, method.styled
        self._method, self._style, self._min_score = method, style, min_score

    def detect_file(self, path: Path, outlines: bool = False) -> Prediction:
        return self.detect(load_image(path, pixels_needed(self._method.side), grey=True))

    def detect(self, picture: Picture, outlines: bool = False) -> Prediction:
        grey, placement = working_copy(picture, self._method.side)
        found, marks = self._method.find(grey), []
        for mark in found:
            box = clip(placement.to_image(mark.box), picture.size)
            if box.area > 0 and (mark.score or 0) >= self._min_score:
                box = iris_box(self._style, box, box, picture.size) if self.styled else box
                marks.append(mark._replace(box=box, model=self.identity))
        weakest = min((mark.score or 0 for mark in found), default=0)
        return Prediction(tuple(marks), weakest if marks else empty_confidence(weakest), picture.size)


def pixels_needed(side: float) -> int:
    """Along an image's longer side, for `working_copy`, up to a shape of 2:1."""
    return round(side * math.sqrt(2))


def working_copy(picture: Picture, side: float) -> tuple[np.ndarray, Placement]:
    """Grey, in the image's own shape, and with about side × side pixels."""
    grey = picture.pixels if picture.pixels.ndim == 2 else cv2.cvtColor(picture.pixels, cv2.COLOR_BGR2GRAY)
    scale = side / math.sqrt(math.prod(picture.size))
    width, height = (max(1, round(length * scale)) for length in picture.size)
    how = cv2.INTER_AREA if width < grey.shape[1] else cv2.INTER_LINEAR
    placement = Placement(width / picture.size[0], height / picture.size[1])
    return cv2.resize(grey, (width, height), interpolation=how), placement


def open_classical(path: Path, style: str | None, min_score: float) -> ClassicalDetector | None:
    """None if the file holds a network."""
    if path.stat().st_size > _MOST_BYTES or METHOD_KEY.encode() not in (data := path.read_bytes()):
        return None
    session = open_session(path, data)
    name = session.get_modelmeta().custom_metadata_map.get(METHOD_KEY)
    if name not in METHODS:
        raise OcuboxError(f"{path} is for the method '{name}', which this Ocubox lacks: upgrade to use it.")
    if METHODS[name] is HogSvm:
        require_extra("train", "skimage")
    try:
        names = [output.name for output in session.get_outputs()]
        method = METHODS[name].from_arrays(dict(zip(names, session.run(names, {}), strict=True)))
    except (KeyError, TypeError, ValueError) as error:
        raise OcuboxError(f"{path} is not a valid {name} model ({error}): train it again.") from error
    identity = f"{name}-{xxhash.xxh3_64_hexdigest(data)[:12]}"
    return ClassicalDetector(method, identity, Style(style or Style.COARSE), min_score)
