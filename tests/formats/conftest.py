import shutil

import pytest

from dataset.project import create_project, open_project
from tests.support import add_images


@pytest.fixture(scope="session")
def _blank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blank")
    with create_project(folder / "project") as store:
        images = add_images(store, folder / "eyes", ["a.jpg", "b.jpg", "c.jpg"])
    return folder / "project", images


@pytest.fixture
def project(_blank, tmp_path):
    """A store with a.jpg, b.jpg and c.jpg, of 64×48 pixels, whose files tests share and never change."""
    with open_project(shutil.copytree(_blank[0], tmp_path / "eyes-project")) as store:
        yield store


@pytest.fixture
def images(_blank):
    return _blank[1]
