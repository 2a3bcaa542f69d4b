import pytest

from dataset.project import open_project
from prefill.styles import Style
from training.manifest import prepare_run
from training.render.database import PLAIN, render_images, write_database
from training.run import Settings, Status
from training.worker import work


@pytest.fixture(scope="session")
def eyes(tmp_path_factory):
    """A folder with 50 rendered eyes and their fine boxes in `images`, and their iris masks in `masks`."""
    folder = tmp_path_factory.mktemp("eyes")
    images = render_images(50, (160, 120), seed=3, shots=PLAIN, style=Style.FINE)
    write_database(folder / "images", images, folder / "masks")
    return folder


@pytest.fixture
def project(eyes, ocubox, tmp_path):
    ocubox("add", tmp_path / "project", eyes / "images")
    ocubox("import", tmp_path / "project", eyes / "images" / "boxes.csv")
    ocubox("split", tmp_path / "project", "--ratios", "60/30/10")
    return tmp_path / "project"


@pytest.fixture
def train(project):
    """Carries out a run in this process."""

    def carry_out(model, **settings):
        with open_project(project) as store:
            run = prepare_run(store, "run", Settings(model, device="cpu", **settings))
        state = work(run.folder)
        assert state.status == Status.FINISHED, run.log_path.read_text()
        return run

    return carry_out
