import numpy as np
import torch

from prefill.detector import BUNDLED_MODEL
from prefill.network import open_network
from training.ocunet import SPEC, Ocunet, load_ocunet
from training.pretrain import mask_loss, pretrain
from training.render.canvas import Canvas
from training.render.database import PLAIN
from training.render.scene import render_scenes


def scenes(size):
    return render_scenes(Canvas(8, size, torch.Generator().manual_seed(9)), PLAIN)


@torch.no_grad()
def test_the_bundled_file_is_the_same_network_in_torch_and_in_onnx_runtime():
    network, image = open_network(BUNDLED_MODEL), scenes((96, 128)).images[:1].clamp(max=1)
    assert network.spec == SPEC
    np.testing.assert_allclose(network.infer(image.numpy()), load_ocunet().eval()(image), atol=5e-3)


def test_the_loss_is_least_where_the_edges_are():
    masks = scenes((96, 64)).masks
    losses = [mask_loss((masks.roll(shift, 3) - 0.5) * 12, masks).mean() for shift in (0, 1, 3)]
    assert losses == sorted(losses)


def test_a_short_pretraining_learns_and_writes_a_model(tmp_path):
    out = tmp_path / "new/model.onnx"
    pretrain(out, 30, 4, torch.device("cpu"), sizes=[(64, 64), (96, 64)])
    assert open_network(out).spec == SPEC
    images, masks, _ = scenes((64, 64))
    with torch.no_grad():
        before, after = (mask_loss(net.train()(images), masks).mean() for net in (Ocunet(), load_ocunet(out)))
    assert after < 0.7 * before
