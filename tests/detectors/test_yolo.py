import pytest
import torch
from torch import nn

from prefill.spec import Kind, Layer, ModelSpec
from training.detectors.contract import Targets
from training.detectors.yolo import Yolo, fit_anchors

BOTH = (Layer.IRIS, Layer.PERIOCULAR)
ANCHORS = torch.tensor([[8.0, 8], [16, 16], [30, 30], [60, 40], [120, 90]])

# Lucio et al., as filters, kernel and the side of the output. A pooling layer has no filters.
PAPER = [
    *[(32, 3, 416), (None, 2, 208), (64, 3, 208), (None, 2, 104)],
    *[(128, 3, 104), (64, 1, 104), (128, 3, 104), (None, 2, 52)],
    *[(256, 3, 52), (128, 1, 52), (256, 3, 52), (None, 2, 26)],
    *[(512, 3, 26), (256, 1, 26), (512, 3, 26), (256, 1, 26), (512, 3, 26), (None, 2, 13)],
    *[(1024, 3, 13), (512, 1, 13), (1024, 3, 13), (512, 1, 13), (1024, 3, 13)],
]


def network(name="fast-yolo", layers=BOTH, side=128, channels=3):
    with torch.device("meta"):  # shapes, and no weights
        return Yolo(ModelSpec(name, Kind.BOXES, layers, (side, side), channels=channels), ANCHORS)


def layer_shapes(yolo):
    x, shapes = torch.empty(2, yolo.spec.channels, 416, 416, device="meta"), []
    for layer in yolo.layers:
        x = layer(x)
        if isinstance(layer, nn.Conv2d):
            shapes.append((x.shape[1], layer.kernel_size[0], x.shape[2]))
        elif isinstance(layer, nn.MaxPool2d):
            shapes.append((None, layer.kernel_size, x.shape[2]))
    return shapes


@pytest.mark.parametrize(("layers", "channels", "filters"), [(BOTH, 3, 35), (BOTH[:1], 1, 30)])
def test_yolov2_has_the_papers_layers(layers, channels, filters):
    yolo = network("yolov2", layers, 416, channels)
    assert layer_shapes(yolo) == [*PAPER, (filters, 1, 13)]
    kinds = [type(layer) for layer in yolo.layers]
    counts = [kinds.count(kind) for kind in (nn.Conv2d, nn.BatchNorm2d, nn.LeakyReLU, nn.MaxPool2d)]
    assert counts == [19, 18, 18, 5]


def test_fast_yolo_keeps_its_grid_through_the_last_pool():
    shapes = layer_shapes(network(side=416))
    assert [filters for filters, _, _ in shapes if filters] == [16, 32, 64, 128, 256, 512, 1024, 1024, 35]
    assert shapes[-5:-3] == [(512, 3, 13), (None, 2, 13)]


def test_concentric_boxes_of_one_shape_get_an_anchor_each():
    truths = torch.tensor([[[33.0, 33, 63, 63], [32, 32, 64, 64]]])
    cells, anchors, slots = network().assign(truths, torch.ones(1, 2, dtype=torch.bool))
    assert cells.tolist() == [[[1, 1], [1, 1]]]
    assert anchors.tolist() == [[2, 3]]
    assert slots.tolist() == [[27, 28]]


def test_the_region_loss_of_a_worked_example():
    """One iris of 30 px in the middle of a cell. All sizes are their anchors', and all centres the cells'."""
    yolo = network(layers=BOTH[:1], side=64)
    truth = torch.tensor([1.0, 1, 31, 31]).view(1, 1, 1, 4)
    targets = Targets(truth, torch.ones(1, 1, 1, dtype=torch.bool), torch.ones(1, 1, dtype=torch.bool))
    raw = torch.zeros(1, 20, 6)
    # An objectness of a half: 19 predictions should say 0, and one should say its IoU of 1, at weight 5.
    assert float(yolo.region_loss(raw, targets)) == pytest.approx((19 * 0.25 + 5 * 0.25) / 2)

    raw[0, 1, 2:4] = torch.tensor(28 / 16).log()  # a neighbour that overlaps by over 0.6 is let be
    assert float(yolo.region_loss(raw, targets)) == pytest.approx((18 * 0.25 + 5 * 0.25) / 2)

    raw[0, 2, 2] = torch.tensor(0.5).log()  # half as wide: the IoU is a half, so its objectness is right
    place = (2 - 30 * 30 / 64**2) * 0.693147**2
    assert float(yolo.region_loss(raw, targets)) == pytest.approx((18 * 0.25 + place) / 2, rel=1e-4)


def test_anchors_settle_on_the_shapes_of_the_data():
    shapes = ANCHORS.repeat(40, 1) * (0.97 + 0.06 * torch.rand(200, 2, generator=torch.manual_seed(0)))
    assert torch.allclose(fit_anchors(shapes), ANCHORS, rtol=0.02)
    assert fit_anchors(torch.tensor([[10.0, 20]] * 3)).tolist() == [[10, 20]] * 5
