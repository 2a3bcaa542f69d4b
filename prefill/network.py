"""A network with the steps before and after it, and how an ONNX file becomes one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from dataset.boxes import Box
from dataset.errors import OcuboxError
from dataset.images import Picture, load_image
from prefill.plain import has_channels_last, plain_logits, plain_spec
from prefill.preprocess import Placement, prepare, to_input
from prefill.spec import METADATA_KEY, Kind, ModelSpec

MAX_BYTES = 2**31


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
    channels_last = plain and has_channels_last(source.shape)
    try:
        spec = plain_spec(source.shape) if plain else ModelSpec.from_json(metadata, path)
    except ValueError as error:
        raise _mismatch(path, str(error)) from None

    def infer(batch: np.ndarray) -> np.ndarray:
        feed = {source.name: np.moveaxis(batch, 1, 3) if channels_last else batch}
        try:
            output = session.run(outputs, feed)[0].astype(np.float32, copy=False)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise _mismatch(path, f"it fails on one float32 image: {_first_line(error)}") from error
        try:
            return plain_logits(output) if plain else _checked(spec, output)
        except ValueError as error:
            raise _mismatch(path, str(error)) from None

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


def _checked(spec: ModelSpec, output: np.ndarray) -> np.ndarray:
    shape = output.shape
    if spec.kind == Kind.MASKS:
        fits = len(shape) == 4 and shape[1] == len(spec.layers)
    elif spec.kind == Kind.YOLO:
        fits = len(shape) == 3 and shape[1] == 4 + len(spec.layers)
    else:
        fits = len(shape) in (2, 3) and shape[-1] == 6
    if not fits:
        raise ValueError(f"its first output has the shape {shape}")
    return output


def _mismatch(path: Path, cause: str) -> OcuboxError:
    return OcuboxError(f"Ocubox cannot use {path} ({cause}): export it as docs/models.md describes.")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rpartition(" : ")[2].rstrip(". ")
