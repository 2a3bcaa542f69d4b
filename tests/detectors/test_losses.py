"""What an image without a region's box teaches: nothing, unless it is labelled as having none."""

import torch

from prefill.spec import Kind, Layer, ModelSpec
from training.detectors.contract import Targets
from training.detectors.faster_rcnn import head_loss, proposal_loss
from training.detectors.ocunet import box_loss
from training.detectors.yolo import Yolo

IRIS, PERIOCULAR = [24.0, 24, 40, 40], [4.0, 8, 60, 56]


def only_iris(periocular_is_labelled):
    boxes = torch.tensor([IRIS, [0.0] * 4]).view(1, 2, 1, 4)
    return Targets(boxes, torch.tensor([[[True], [False]]]), torch.tensor([[True, periocular_is_labelled]]))


def gradients(loss, values):
    """With the periocular region labelled as absent, and not labelled."""
    values.requires_grad_()
    return (torch.autograd.grad(loss(values, only_iris(known)), values)[0] for known in (True, False))


def test_ocunet():
    absent, unknown = gradients(box_loss, torch.zeros(1, 2, 16, 16))
    assert (absent[0, 1] > 0).all()
    assert not unknown[0, 1].any()
    assert torch.equal(absent[0, 0], unknown[0, 0])


def test_yolo():
    raw = torch.zeros(1, 20, 7)
    raw[0, 3, 6] = 20  # a confident periocular box
    spec = ModelSpec("fast-yolo", Kind.BOXES, (Layer.IRIS, Layer.PERIOCULAR), (64, 64))
    absent, unknown = gradients(Yolo(spec, torch.full((5, 2), 16.0)).region_loss, raw)
    assert absent[0, 3, 4] > 0.1
    assert unknown[0, 3, 4] < 1e-6


def test_faster_rcnns_proposals():
    anchors, moves = torch.tensor([IRIS, PERIOCULAR, [50.0, 50, 60, 60]]), torch.zeros(1, 3, 4)
    absent, unknown = gradients(lambda x, t: proposal_loss(anchors, x, moves, t), torch.zeros(1, 3))
    assert absent[0].sign().tolist() == [-1, 1, 1]
    assert unknown[0].sign().tolist() == [-1, 0, 1]


def test_faster_rcnns_head():
    rois, moves = torch.tensor([[IRIS, PERIOCULAR]]), torch.zeros(1, 2, 2, 4)
    absent, unknown = gradients(lambda x, t: head_loss(rois, x, moves, t), torch.zeros(1, 2, 3))
    assert absent[0, 1, 2] > 0
    assert unknown[0, 1, 2] <= 0


def test_ocunets_loss_is_least_for_the_mask_that_fills_the_box():
    def mask(x1, y1, x2, y2):
        places = (torch.arange(16) + 0.5) * 4
        across, down = torch.minimum(places - x1, x2 - places), torch.minimum(places - y1, y2 - places)
        return (torch.minimum(across, down[:, None]) / 4 * 2.5).expand(1, 2, 16, 16)

    best = box_loss(mask(*IRIS), only_iris(False))
    for edge in range(4):
        for shift in (-1, 1):
            moved = [value + shift * (index == edge) for index, value in enumerate(IRIS)]
            assert box_loss(mask(*moved), only_iris(False)) > best
