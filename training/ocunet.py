"""ocunet: a small U-Net of plain 3×3 convolutions, which a CPU runs faster than mobile blocks of equal cost.

It stops at a quarter of the input's resolution. Box edges are found between its cells.
"""

from itertools import pairwise
from pathlib import Path

import onnx
import torch
from segmentation_models_pytorch.base import SegmentationHead, SegmentationModel
from segmentation_models_pytorch.base.modules import Conv2dReLU
from torch import Tensor, nn
from torch.nn import functional as F

from prefill.detector import BUNDLED_MODEL
from prefill.spec import STRIDE, Kind, Layer, ModelSpec, Resize

LAYERS = (Layer.VISIBLE_IRIS, Layer.WHOLE_IRIS, Layer.OPENING, Layer.PERIOCULAR)
SPEC = ModelSpec("ocunet", Kind.MASKS, LAYERS, (256, 192), Resize.AREA, second_look=True)
CELL = 4
"""Input pixels to an output cell."""

_STEM = 16
_WIDTHS = (16, 48, 80, 128)
"""At 1/4, 1/8, 1/16 and 1/32 of the input's size."""
_ENCODER_DEPTHS = (1, 1, 3, 6)
_DECODER_DEPTHS = (1, 1, 2)
_FLAT_IMAGE = 1e-4
"""Added to an image's variance, so that a blank frame's noise is not blown up."""


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(width)
        nn.init.constant_(self.norm.weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.norm(self.conv(x)) + x)


def _residuals(width: int, depth: int) -> nn.Sequential:
    return nn.Sequential(*(_Residual(width) for _ in range(depth)))


class _Encoder(nn.Module):
    output_stride = STRIDE

    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv2dReLU(3, _STEM, 3, padding=1, stride=2)
        self.stages = nn.ModuleList(
            nn.Sequential(Conv2dReLU(before, width, 3, padding=1, stride=2), _residuals(width, depth))
            for (before, width), depth in zip(pairwise((_STEM, *_WIDTHS)), _ENCODER_DEPTHS, strict=True)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        # Standardising each colour takes out exposure and white balance.
        ones = torch.ones(3, device=images.device)
        x = self.stem(F.instance_norm(images, weight=ones, bias=ones - 1, eps=_FLAT_IMAGE))
        return [x := stage(x) for stage in self.stages]


class _Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(Conv2dReLU(deep, width, 1) for width, deep in pairwise(_WIDTHS))
        self.stages = nn.ModuleList(map(_residuals, _WIDTHS, _DECODER_DEPTHS))

    def forward(self, features: list[Tensor]) -> Tensor:
        x = features[-1]
        for level in reversed(range(len(self.stages))):
            x = self.stages[level](features[level] + F.interpolate(self.narrow[level](x), scale_factor=2.0))
        return x


class Ocunet(SegmentationModel):
    """RGB from 0 to 1 in, with sides that are multiples of 32. Logits for `LAYERS` out."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = _Encoder()
        self.decoder = _Decoder()
        self.segmentation_head = SegmentationHead(_WIDTHS[0], len(LAYERS))
        self.classification_head = None

    def keep_layers(self, *layers: Layer) -> None:
        """Give only these of `LAYERS` from now on, in this order, as a start for fine-tuning."""
        head, kept = self.segmentation_head[0], [LAYERS.index(layer) for layer in layers]
        head.weight, head.bias = nn.Parameter(head.weight.data[kept]), nn.Parameter(head.bias.data[kept])
        head.out_channels = len(kept)


def load_ocunet(path: Path = BUNDLED_MODEL) -> Ocunet:
    """The pretrained network, from the same file that ONNX Runtime runs."""
    network = Ocunet()
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(path.read_bytes()).graph.initializer}
    for name, value in network.state_dict().items():
        if not name.endswith("num_batches_tracked"):
            value.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))
    return network
