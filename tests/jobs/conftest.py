import pytest

from tests.jobs.support import add_discs, end_jobs


@pytest.fixture
def queue(store, monkeypatch):
    """For tests that start jobs."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    yield store.runs
    end_jobs(store)


@pytest.fixture
def discs(store, tmp_path):
    """The entries of a database called discs: six for training, six for testing and three for validation."""
    return add_discs(store, tmp_path / "discs")
