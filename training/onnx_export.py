"""Writing a network as an ONNX file that keeps to the contract in `prefill.spec`."""

import copy
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.numpy_helper import from_array, to_array
from torch import nn

from dataset.files import replacing
from prefill.spec import METADATA_KEY, ModelSpec, Resize

OPSET = 17


def export_onnx(network: nn.Module, spec: ModelSpec, path: Path) -> None:
    """The network takes a batch from 0 to 1 and gives the one output that the spec describes.

    Batch norm stays unfolded and the weights keep their names, so the file is a checkpoint as well.
    ONNX Runtime folds it when it loads.
    """
    network = copy.deepcopy(network).float().cpu().eval()
    example = torch.rand(1, spec.channels, spec.size[1], spec.size[0])
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing is deprecated, but many times faster than torch.export
        torch.onnx.export(
            network,
            (example,),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            do_constant_folding=False,
            input_names=["image"],
            output_names=[spec.kind.value],
            dynamic_axes={"image": {2: "rows", 3: "columns"}} if spec.resize == Resize.AREA else None,
        )
    save_onnx(onnx.load_from_string(buffer.getvalue()), spec, path)


def blend_onnx(path: Path, others: Iterable[Path]) -> None:
    """Move a network's weights halfway to the mean of others that were fine-tuned from the same start. That evens
    out what each owes to chance, and costs nothing to run. Any with another spec is left out."""
    model = onnx.load_from_string(path.read_bytes())
    loaded = (onnx.load_from_string(other.read_bytes()) for other in others)
    alike = [
        {tensor.name: to_array(tensor) for tensor in other.graph.initializer}
        for other in loaded
        if other.metadata_props == model.metadata_props
    ]
    for tensor in model.graph.initializer:
        if theirs := [weights[tensor.name] for weights in alike if tensor.name in weights]:
            tensor.CopyFrom(from_array((to_array(tensor) + np.mean(theirs, 0)) / 2, tensor.name))
    _write(model, path)


def save_onnx(model: onnx.ModelProto, spec: ModelSpec, path: Path) -> None:
    """Replace the model's metadata by the spec, and write it so that no reader sees half of it."""
    onnx.helper.set_model_props(model, {METADATA_KEY: spec.to_json()})
    _write(model, path)


def _write(model: onnx.ModelProto, path: Path) -> None:
    with replacing(path) as aside:
        aside.write_bytes(model.SerializeToString())
