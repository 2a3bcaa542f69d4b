"""The ONNX contract: what a model takes and gives, stored as JSON in its metadata. See docs/models.md."""

import json
import math
from dataclasses import asdict, dataclass
from enum import StrEnum

from dataset.boxes import Size
from dataset.errors import OcuboxError
from prefill.styles import Style

METADATA_KEY = "ocubox"
FORMAT = 1
STRIDE = 32
"""The sides of an input that follows the image's shape are multiples of this."""
MAX_SIDE = 4096
MAX_ASPECT = 4


class Kind(StrEnum):
    """The layout of the first output. Boxes are in the input's pixels."""

    MASKS = "masks"
    """1 × layers × rows × columns of logits, covering the whole input at any resolution."""
    BOXES = "boxes"
    """N × 6 or 1 × N × 6: x1, y1, x2, y2, score, class. Ocubox drops weak and overlapping ones."""
    YOLO = "yolo"
    """1 × (4 + classes) × N: centre x, centre y, width, height, then a score for each class."""


class Resize(StrEnum):
    STRETCH = "stretch"
    """To exactly the model's size."""
    LETTERBOX = "letterbox"
    """Keeping the shape, centred on grey 114."""
    AREA = "area"
    """Stretched to about as many pixels as the model's size, in about the image's own shape."""


class Layer(StrEnum):
    """What a mask layer or a class means. The first two are regions in the style of the training labels."""

    IRIS = "iris"
    PERIOCULAR = "periocular"
    VISIBLE_IRIS = "visible-iris"
    WHOLE_IRIS = "whole-iris"
    OPENING = "opening"
    OTHER = "other"


@dataclass(frozen=True)
class ModelSpec:
    """The input is always one float32 image, 1 × channels × rows × columns, RGB or grey, from 0 to 1."""

    name: str
    kind: Kind
    layers: tuple[Layer, ...]
    size: Size
    resize: Resize = Resize.STRETCH
    channels: int = 3
    second_look: bool = False
    """Whether the network also knows close-ups, so that a small eye is worth a crop and another run."""
    style: Style = Style.COARSE
    """Of the boxes around a visible iris, where the caller names none."""

    def input_size(self, image: Size) -> Size:
        if self.resize != Resize.AREA:
            return self.size
        area = self.size[0] * self.size[1]
        aspect = min(max(image[0] / image[1], 1 / MAX_ASPECT), MAX_ASPECT)
        width, height = math.sqrt(area * aspect), math.sqrt(area / aspect)
        return max(1, round(width / STRIDE)) * STRIDE, max(1, round(height / STRIDE)) * STRIDE

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str, source: object) -> "ModelSpec":
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT:
                raise OcuboxError(f"{source} was made by a newer Ocubox: upgrade Ocubox to use it.")
            width, height = map(int, fields["size"])
            spec = cls(
                name=str(fields["name"]),
                kind=Kind(fields["kind"]),
                layers=tuple(map(Layer, fields["layers"])),
                size=(width, height),
                resize=Resize(fields.get("resize", cls.resize)),
                channels=fields.get("channels", cls.channels),
                second_look=bool(fields.get("second_look")),
                style=Style(fields.get("style", cls.style)),
            )
            if spec.channels not in (1, 3) or not all(0 < side <= MAX_SIDE for side in spec.size):
                raise ValueError(f"channels must be 1 or 3, and each side from 1 to {MAX_SIDE}")
            if not set(spec.layers) & {Layer.IRIS, Layer.VISIBLE_IRIS, Layer.PERIOCULAR}:
                raise ValueError("no layer is iris, visible-iris or periocular")
        except (KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise OcuboxError(
                f"The metadata of {source} is not valid ({cause}): write it as docs/models.md describes."
            ) from error
        return spec
