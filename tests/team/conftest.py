import pytest

from dataset.databases import list_databases
from dataset.project import open_project
from dataset.team.handouts import hand_out
from tests.support import add_images


@pytest.fixture
def images(any_store, tmp_path):
    """Four subjects with three images each."""
    paths = [f"{subject}_{number}.png" for subject in "abcd" for number in range(3)]
    return list(add_images(any_store, tmp_path / "eyes", paths, layout="{subject}_*.png").values())


@pytest.fixture
def handout(any_store, tmp_path):
    """Makes a volunteer's hand-out, and opens it."""
    opened = []

    def make(name, count=None, **options):
        hand_out(
            any_store, tmp_path / f"{name}-{len(opened)}", name, list_databases(any_store), count, **options
        )
        opened.append(open_project(tmp_path / f"{name}-{len(opened)}"))
        return opened[-1]

    yield make
    for store in opened:
        store.close()
