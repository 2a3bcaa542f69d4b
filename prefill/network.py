"""A network with the steps before and after it, and how an ONNX file becomes one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from dataset.boxes import Box
from dataset.errors import OcuboxError
from dataset.images import Picture, load_image
from prefill.preprocess import Placement, prepare, to_input
from prefill.spec import MAX_ASPECT, METADATA_KEY, Kind, Layer, ModelSpec

PLAIN_SIZE = (320, 256)
"""For a segmenter with no metadata that takes any size."""
MAX_BYTES = 2**31
_CERTAIN = 1e-4
_CHANNELS_FIRST = (0, 3, 1, 2)


class Network(NamedTuple):
    spec: ModelSpec
    identity: str
    infer: Callable[[np.ndarray], np.ndarray]
    """From the input that the spec describes to its output."""

    def load(self, path: Path, zoom: float = 1) -> Picture:
        """An image with enough pixels for a view of all of it, or of a part `zoom` times smaller."""
        return load_image(path, at_least=round(max(self.spec.size) * zoom), grey=self.spec.channels == 1)

    def run(self, picture: Picture, window: Box | None = None) -> tuple[np.ndarray, Placement]:
        """Layers of logits or rows of boxes, and where the image lies in their coordinates."""
        pixels, placement = prepare(picture, self.spec, window)
        output = self.infer(to_input(pixels))
        if self.spec.kind != Kind.MASKS:
            return (output.reshape(-1, 6) if self.spec.kind == Kind.BOXES else output[0].T), placement
        return output[0], placement.scaled(
            output.shape[3] / pixels.shape[1], output.shape[2] / pixels.shape[0]
        )


def open_network(path: Path) -> Network:
    """Each run uses one core: whole images side by side go faster than one image split between cores."""
    if path.stat().st_size >= MAX_BYTES:
        raise OcuboxError(f"{path} is past ONNX's limit of 2 GB: give a smaller model.")
    data = path.read_bytes()
    session = open_session(path, data)
    source, outputs = session.get_inputs()[0], [session.get_outputs()[0].name]
    metadata = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
    plain = metadata is None
    channels_last = plain and len(source.shape) == 4 and source.shape[3] in (1, 3)
    shape = [source.shape[axis] for axis in _CHANNELS_FIRST] if channels_last else source.shape
    spec = _plain_spec(path, shape) if plain else ModelSpec.from_json(metadata, path)

    def infer(batch: np.ndarray) -> np.ndarray:
        feed = {source.name: np.moveaxis(batch, 1, 3) if channels_last else batch}
        try:
            output = session.run(outputs, feed)[0].astype(np.float32, copy=False)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise _mismatch(path, f"it fails on one float32 image: {_first_line(error)}") from error
        result = _plain_logits(output) if plain else output
        if not _fits(spec, result.shape):
            raise _mismatch(path, f"its first output has the shape {output.shape}")
        return result

    return Network(spec, f"{spec.name}-{xxhash.xxh3_64_hexdigest(data)[:12]}", infer)


def open_session(path: Path, data: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures become OcuboxError
    try:
        return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise OcuboxError(
            f"{path} does not load as an ONNX model ({_first_line(error)}): "
            "give a run's folder, or an ONNX file with its weights inside it."
        ) from error


def _fits(spec: ModelSpec, shape: tuple[int, ...]) -> bool:
    if spec.kind == Kind.MASKS:
        return len(shape) == 4 and shape[1] == len(spec.layers)
    if spec.kind == Kind.YOLO:
        return len(shape) == 3 and shape[1] == 4 + len(spec.layers)
    return len(shape) in (2, 3) and shape[-1] == 6


def _plain_spec(path: Path, shape: list[Any]) -> ModelSpec:
    if len(shape) != 4 or shape[1] not in (1, 3):
        raise _mismatch(path, f"its input has the shape {shape}, not 1 × (1 or 3) × rows × columns")
    fixed = isinstance(shape[2], int) and isinstance(shape[3], int)
    size = (shape[3], shape[2]) if fixed else PLAIN_SIZE
    return ModelSpec("segmenter", Kind.MASKS, (Layer.VISIBLE_IRIS,), size, channels=shape[1])


def _plain_logits(output: np.ndarray) -> np.ndarray:
    """A plain segmenter gives iris, or background and iris, as logits or as probabilities."""
    if output.ndim == 3 and _is_picture(*output.shape[1:]):
        output = output[:, None]
    elif output.ndim == 4 and output.shape[3] <= 2:
        output = output.transpose(_CHANNELS_FIRST)
    if output.ndim != 4 or output.shape[1] > 2:
        return output
    if output.min() >= 0 and output.max() <= 1:
        iris = output[:, -1:].clip(_CERTAIN, 1 - _CERTAIN)
        return np.log(iris / (1 - iris))
    return output[:, 1:] - output[:, :1] if output.shape[1] == 2 else output


def _is_picture(rows: int, columns: int) -> bool:
    """And not a detector's table of candidates, which is long and thin."""
    return max(rows, columns) <= MAX_ASPECT * min(rows, columns)


def _mismatch(path: Path, cause: str) -> OcuboxError:
    return OcuboxError(f"Ocubox cannot use {path} ({cause}): export it as docs/models.md describes.")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rpartition(" : ")[2].rstrip(". ")
