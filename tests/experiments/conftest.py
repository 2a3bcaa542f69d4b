from tests.jobs.conftest import discs, queue  # noqa: F401
