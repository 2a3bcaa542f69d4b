import pytest
import torch
from torch import nn

from training.muon import ADAM_SIZE, MOST_FILTERS, Muon, levelled


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(32, 144), (128, 64), (2 * MOST_FILTERS, 1024), (300, 900)])
def test_levelling_keeps_a_matrix_directions_and_evens_out_their_weights(shape, dtype):
    torch.manual_seed(0)
    lopsided = (
        torch.randn(shape) * torch.logspace(-1, 0, shape[1]) * torch.logspace(-0.5, 0, shape[0])[:, None]
    )
    result = levelled(lopsided.to(dtype)).float()
    block = MOST_FILTERS if shape[0] % MOST_FILTERS == 0 else shape[0]
    for before, after in zip(lopsided.split(block), result.split(block), strict=True):
        left, _, right = torch.linalg.svd(before, full_matrices=False)
        weights = left.T @ after @ right.T / max(before.shape) ** 0.5
        assert weights.diag().min() > 0.5 and weights.diag().max() < 1.5
        assert (weights - weights.diag().diag()).abs().max() < 0.1


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("outputs", [30, 35])
def test_the_two_ends_are_left_alone_whatever_the_colours_and_regions(channels, outputs):
    network = nn.Sequential(nn.Conv2d(channels, 64, 7), nn.Conv2d(64, 32, 1), nn.Conv2d(32, outputs, 3))
    assert list(Muon(network, torch.float32).momenta) == ["1.weight"]


def test_no_gradient_gives_no_step():
    assert not levelled(torch.zeros(32, 64)).any()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_steps_are_those_of_pytorch_on_the_flattened_kernel(layout):
    if not hasattr(torch.optim, "Muon"):
        pytest.skip("this PyTorch has no Muon to compare with")
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 16, 3), nn.Conv2d(16, 32, 3)).to(memory_format=layout)
    first, kernel = network[0].weight, network[1].weight
    flat = nn.Parameter(kernel.detach().flatten(1).clone())
    start, ours = flat.detach().clone(), Muon(network, torch.float32)
    theirs = torch.optim.Muon([flat], 0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        first.grad, kernel.grad = torch.ones_like(first), torch.randn_like(kernel)
        flat.grad = kernel.grad.flatten(1).clone()
        ours.step(0.01, 0.01 * 0.5)
        theirs.step()
        assert kernel.grad is None and first.grad is not None
    assert (flat - start).std() > 0.01 * ADAM_SIZE
    assert (kernel.flatten(1) - flat).norm() < 0.03 * (flat - start).norm()
