from dataclasses import replace

import onnx
import torch
from onnx.numpy_helper import to_array

from training.ocunet import SPEC
from training.onnx_export import blend_onnx, export_onnx


def test_weights_move_halfway_to_the_mean_of_those_with_the_same_spec(tmp_path):
    def export(weight, spec=SPEC):
        network = torch.nn.Conv2d(3, len(spec.layers), 1, bias=False)
        torch.nn.init.constant_(network.weight, weight)
        export_onnx(network, spec, path := tmp_path / f"{weight}.onnx")
        return path

    ours, other_layers = export(1), export(100, replace(SPEC, layers=SPEC.layers[:1]))
    blend_onnx(ours, [export(2), export(4), other_layers])
    (tensor,) = onnx.load(ours).graph.initializer
    assert (to_array(tensor) == 2).all()
