"""Iris segmenters that carry no metadata: what their shapes and values must mean."""

from collections.abc import Sequence

import numpy as np

from prefill.spec import MAX_ASPECT, Kind, Layer, ModelSpec

FREE_SIZE = (320, 256)
"""For a segmenter that takes any size."""
_CERTAIN = 1e-4
_CHANNELS_FIRST = (0, 3, 1, 2)

Shape = Sequence[int | str | None]
"""As ONNX Runtime gives it: a free axis has a name, or nothing."""


def has_channels_last(shape: Shape) -> bool:
    return len(shape) == 4 and shape[3] in (1, 3)


def plain_spec(shape: Shape) -> ModelSpec:
    """From the input's shape. Raises ValueError with the cause if that is not an image's."""
    ordered = [shape[axis] for axis in _CHANNELS_FIRST] if has_channels_last(shape) else shape
    if len(ordered) != 4 or ordered[1] not in (1, 3):
        raise ValueError(f"its input has the shape {shape}, which is not that of a grey or RGB image")
    _, channels, rows, columns = ordered
    size = (columns, rows) if isinstance(rows, int) and isinstance(columns, int) else FREE_SIZE
    return ModelSpec("segmenter", Kind.MASKS, (Layer.VISIBLE_IRIS,), size, channels=1 if channels == 1 else 3)


def plain_logits(output: np.ndarray) -> np.ndarray:
    """One layer of logits, from iris or background and iris, as logits, probabilities or a black and white mask.
    Raises ValueError with the cause if the output could mean something else."""
    layers = output
    if output.ndim == 3 and _is_picture(*output.shape[1:]):
        layers = output[:, None]
    elif output.ndim == 4 and output.shape[3] <= 2:
        layers = output.transpose(_CHANNELS_FIRST)
    if layers.ndim != 4 or layers.shape[1] > 2:
        raise ValueError(f"its first output has the shape {output.shape}")
    lowest, highest = layers.min(), layers.max()
    if lowest >= 0 and highest > 1 and layers.shape[1] == 1:
        if highest == 255:
            layers, highest = layers / 255, 1
        elif (layers == layers.round()).all():
            raise ValueError("its output numbers several classes, and nothing says which is the iris")
    if lowest >= 0 and highest <= 1:
        iris = layers[:, -1:].clip(_CERTAIN, 1 - _CERTAIN)
        return np.log(iris / (1 - iris))
    return layers[:, 1:] - layers[:, :1] if layers.shape[1] == 2 else layers


def _is_picture(rows: int, columns: int) -> bool:
    """And not a detector's table of candidates, which is long and thin."""
    return max(rows, columns) <= MAX_ASPECT * min(rows, columns)
