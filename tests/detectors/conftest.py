import pytest
import torch

from benchmarks.training import read_set
from training.render.database import PLAIN, render_images, write_database
from training.run import Run, Settings

SPLITS = ("train",) * 48 + ("val",) * 8 + ("test",) * 16


@pytest.fixture(autouse=True)
def one_thread():
    """Tiny networks gain nothing from more, and lose much when other tests hold the cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def eyes(tmp_path_factory):
    """Small rendered eyes, as samples of all three splits."""
    folder = tmp_path_factory.mktemp("eyes")
    shots = PLAIN._replace(iris=(0.11, 0.2), colour=0)
    write_database(folder, render_images(len(SPLITS), (96, 96), seed=4, shots=shots))
    return read_set(folder / "boxes.csv", folder, SPLITS)


@pytest.fixture
def new_run(tmp_path, eyes):
    def create(model="ocunet", name="run", samples=None, **settings):
        seen = [sample for sample in samples or eyes if sample.split != "test"]
        defaults = {"size": 64, "batch": 8, "device": "cpu"}
        return Run.create(tmp_path / name, Settings(model, **defaults | settings), seen)

    return create
