import json
import shutil

import pytest

from dataset.backups import list_backups
from tests.safety.freeze import RELEASED, read


@pytest.mark.parametrize("version", sorted(folder.name for folder in RELEASED.iterdir()))
def test_what_a_release_stored_opens_whole(version, tmp_path, ocubox):
    folder = shutil.copytree(RELEASED / version, tmp_path / version)
    project = folder / "project"
    assert read(folder) == json.loads((folder / "expected.json").read_bytes())
    assert "Mind-the-brow" in ocubox("instructions", project).stdout
    assert "Finished" in ocubox("runs", project).stdout
    assert ",iris," in ocubox("detect", project / "eyes", "--model", project / "runs" / "run").stdout
    assert json.loads(ocubox("evaluate", project, "--run", "run", "--json").stdout)[0]["images"] > 0
    assert "2 of forgotten subjects left out" in ocubox("add", project, project / "eyes").stdout
    assert "Restored" in ocubox("restore", project, list_backups(project)[-1].name).stdout
