"""The wheel, used far from the checkout and with every extra out of reach."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

BASE_ONLY = """
import sys
from pathlib import Path

extras = "torch torchvision timm onnx scipy skimage sklearn safetensors faster_coco_eval psycopg distributed"
sys.modules.update(dict.fromkeys(extras.split()))

import click
import annotator, resources
from annotator.launch import start
from ocubox.cli import cli

assert all(Path(module.__file__).is_relative_to(sys.argv[1]) for module in (annotator, resources))
window = start(Path("demo"), demo=True)
for title in ("Review", "Dataset", "Train", "Annotate"):
    window.view.show_tab(title)
window.close()
cli(["prefill", "demo"], standalone_mode=False)
cli(["export", "demo", "out", "--format", "csv", "--proposals"], standalone_mode=False)
try:
    cli(["train", "demo"], standalone_mode=False)
except click.ClickException as error:
    print(error.message)
"""


def test_the_wheel_runs_the_demo_prefill_and_export_with_no_extra(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[2])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
        assert (
            sum(file.file_size for file in archive.filelist if file.filename.endswith(".onnx")) <= 8_000_000
        )
    (tmp_path / "dataset.py").write_text("raise SystemExit('a file of the user was imported')")
    environment = os.environ | {"PYTHONPATH": str(site), "OCUBOX_HOME": str(tmp_path / "home")}
    command = [sys.executable, "-P", "-c", BASE_ONLY, site]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out" / "boxes.csv").read_text().count(",iris,") >= 20
    assert "needs the 'train' extra" in done.stdout
