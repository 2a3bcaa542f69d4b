import os
import sys

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from dataset.errors import lacks_library

try:
    import cv2  # noqa: F401
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    sys.exit(str(error if isinstance(error, ModuleNotFoundError) else lacks_library(error)))

import pytest
from click.testing import CliRunner
from hypothesis import settings

from dataset.project import create_project, open_project
from dataset.team.moving import move_to_server
from ocubox.cli import cli
from tests import postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture
def store(tmp_path):
    """An empty project."""
    with create_project(tmp_path / "project") as store:
        yield store


@pytest.fixture
def address(tmp_path, monkeypatch):
    """Of an empty database on the test server. The password in it goes to a password file of the test's own."""
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    with postgres.empty_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def any_store(request, tmp_path):
    """An empty project, once with each kind of store."""
    create_project(tmp_path / "project").close()
    if request.param == "postgresql":
        move_to_server(tmp_path / "project", request.getfixturevalue("address"))
    with open_project(tmp_path / "project") as store:
        yield store


@pytest.fixture
def ocubox():
    """Runs a command in this process, checks that it ends as expected, and returns click's result."""

    def run(*args, fails=False, input=None):
        result = CliRunner().invoke(cli, [str(arg) for arg in args], input=input, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run
