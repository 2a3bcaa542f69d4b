"""The package patches other libraries when it is imported, so each run here has a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import torch

from dataset.boxes import Region
from prefill.detector import load_detector
from training.run import Status

GUARDED_WORKER = """
import sys
from pathlib import Path
from training.run import Run
from training.worker import work

def guard(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("NETWORK", args, file=sys.__stdout__)
        raise OSError("no network in this test")

sys.addaudithook(guard)
for folder in map(Path, sys.argv[2:]):
    run, stop_after = Run(folder), int(sys.argv[1])
    Run.cancel_requested = lambda self: 0 < stop_after <= len(run.history())
    work(folder)
"""


def guarded(home, *runs, stop_after=0):
    """Train with the network refused, and see that nothing asked for it or wrote to the user's folders."""
    home.mkdir(exist_ok=True)
    environment = os.environ | {"HOME": str(home), "XDG_CONFIG_HOME": str(home), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", GUARDED_WORKER, str(stop_after), *(run.folder for run in runs)]
    output = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True, check=True)
    assert "NETWORK" not in output.stdout
    assert not [path for path in home.rglob("*") if "ltralytics" in path.name or path.name == "runs"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_learns_and_resumes_without_the_network_or_the_original_files(new_run, eyes, tmp_path):
    images = Path(shutil.copytree(Path(eyes[0].path).parent, tmp_path / "images"))
    samples = [sample._replace(path=str(images / Path(sample.path).name)) for sample in eyes]
    with Path(samples[0].path).open("ab") as file:
        file.write(b"trailing bytes, for which Ultralytics would rewrite the file")
    before = contents(images)
    run = new_run("ultralytics:yolo26n", samples=samples[:48] * 8 + samples[48:], epochs=8, batch=12)

    guarded(tmp_path / "home", run, stop_after=2)
    assert run.state().status == Status.CANCELLED
    assert not list(run.folder.rglob("*.jpg"))
    shutil.copy(run.folder / "ultralytics/last.pt", tmp_path / "own.pt")
    run.requeue()
    own = new_run(f"ultralytics:{tmp_path / 'own.pt'}", "own", epochs=1, regions=(Region.IRIS,))
    guarded(tmp_path / "home", run, own)

    assert run.state().status == Status.FINISHED, run.log_path.read_text()
    assert "Resuming after epoch" in run.log_path.read_text()
    history = run.history()
    assert [point.epoch for point in history] == list(range(1, 9))
    assert history[-1].loss < 0.7 * history[0].loss
    assert max(point.mean_iou for point in history) > history[0].mean_iou + 0.3
    assert contents(images) == before
    assert not (run.folder / "ultralytics").exists()
    assert own.state().status == Status.FINISHED, own.log_path.read_text()
    found = load_detector(own.folder, min_score=0).detect_file(Path(eyes[-1].path))
    assert {mark.region for mark in found.marks} == {Region.IRIS}


def test_code_in_a_weights_file_is_not_run_and_other_names_are_refused(new_run, eyes, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model": Trap()}, tmp_path / "trap.pt")
    (tmp_path / "empty.pt").touch()
    halves = [
        s._replace(regions=(s.marks[i % 2].region,), marks=(s.marks[i % 2],)) for i, s in enumerate(eyes)
    ]
    runs = {
        new_run(f"ultralytics:{tmp_path / 'trap.pt'}", "trap"): "was not run",
        new_run(f"ultralytics:{tmp_path / 'empty.pt'}", "empty"): "is damaged",
        new_run("ultralytics:yolo26n-seg", "segmenter"): "has no detector 'yolo26n-seg'",
        new_run("ultralytics:yolo99n", "unknown"): "has no detector 'yolo99n'",
        new_run("ultralytics:yolo26n", "halves", halves): "train one region at a time",
    }
    guarded(tmp_path / "home", *runs)
    for run, message in runs.items():
        assert message in run.state().message
    assert not (tmp_path / "sprung").exists()
