"""What can be shown of the GPU paths without a GPU."""

import pytest
import torch

from prefill.spec import Kind, Layer, ModelSpec
from training import devices
from training.augment import augment
from training.detectors.contract import Recipe, Targets
from training.detectors.faster_rcnn import FasterRcnn
from training.detectors.fcn8s import Fcn8s
from training.detectors.ocunet import TunedOcunet
from training.detectors.yolo import Yolo
from training.dispatcher import SPARE, pinned_to
from training.feed import to_images
from training.learner import Learner
from training.muon import Muon
from training.ocunet import load_ocunet

SIDE = 64


def build(name):
    spec = ModelSpec(name, Kind.BOXES, (Layer.IRIS, Layer.PERIOCULAR), (SIDE, SIDE))
    if name == "ocunet":
        network = load_ocunet()
        network.keep_layers(Layer.WHOLE_IRIS, Layer.PERIOCULAR)
        return TunedOcunet(spec, network)
    if name == "fast-yolo":
        return Yolo(spec, torch.full((5, 2), 24.0))
    return {"faster-rcnn": FasterRcnn, "fcn8s": Fcn8s}[name](spec)


def batch():
    boxes = torch.tensor([[24.0, 24, 40, 40], [4, 8, 60, 56]]).view(1, 2, 1, 4).repeat(2, 1, 1, 1)
    masks = torch.zeros(2, 1, SIDE, SIDE, dtype=torch.uint8)
    targets = Targets(boxes, torch.ones(2, 2, 1, dtype=torch.bool), torch.ones(2, 2, dtype=torch.bool), masks)
    return torch.randint(256, (2, SIDE, SIDE, 3), dtype=torch.uint8), targets


@pytest.mark.parametrize("name", ["ocunet", "fast-yolo", "faster-rcnn", "fcn8s"])
def test_a_step_stays_on_its_device_and_reads_no_value(name):
    """PyTorch's meta device has shapes and no values, and refuses tensors that were left on the CPU."""
    detector, (pixels, targets) = build(name).to("meta"), batch()
    images, targets = augment(to_images(pixels.to("meta")), Targets(*(t.to("meta") for t in targets)), 1)
    detector.train().loss(images, targets).backward()
    assert all(weight.grad.is_meta for weight in detector.parameters())
    Muon(detector, torch.bfloat16).step(1e-3, 0)
    assert detector.eval()(images).is_meta


@pytest.mark.parametrize("muon", [0, 1])
def test_float16_scales_its_loss_and_learns(monkeypatch, muon):
    monkeypatch.setattr("training.learner.reduced_precision", lambda device: torch.float16)
    torch.manual_seed(0)
    learner = Learner(build("ocunet"), Recipe(1e-3, 0, 0, 1, (1, 1), muon), 30, torch.device("cpu"))
    example = batch()
    losses = torch.stack([learner.learn(*example) for _ in range(30)])
    assert losses[-5:].mean() < losses[:5].mean()
    assert all(value.isfinite().all() for value in learner.average.state_dict().values())


@pytest.mark.parametrize(
    ("built", "usable"),
    [(["sm_75", "sm_90a", "sm_120", "compute_120"], ["cuda:0"]), (["gfx90a"], ["cuda:0", "cuda:1"])],
)
def test_a_card_older_than_the_build_is_passed_over(monkeypatch, built, usable):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)
    monkeypatch.setattr(torch.cuda, "get_device_capability", [(7, 5), (6, 1)].__getitem__)
    assert [str(device) for device in devices.usable_devices() if device.type == "cuda"] == usable


def test_a_job_that_is_pinned_to_the_cpu_leaves_apples_gpu_alone(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("os.environ", {})
    assert devices.choose_device("auto").type == "mps"
    monkeypatch.setattr("os.environ", pinned_to(SPARE, {}))
    assert devices.choose_device("auto").type == "cpu"
