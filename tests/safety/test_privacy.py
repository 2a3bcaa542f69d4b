"""Everything that needs no network is done with connections refused and recorded, on images that must not change."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from training.catalog import MODELS
from training.render.database import PLAIN, render_images, write_database

GUARD = """
import os, socket, sys

def guard(event, arguments):
    local = event in ("socket.connect", "socket.sendto") and arguments[0].family == socket.AF_UNIX
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname") and not local:
        with open(os.environ["ATTEMPTS"], "a") as record:
            print(event, arguments, file=record)
        raise OSError("refused by the test")

sys.addaudithook(guard)
"""
"""Loaded by every Python process below the test, queued jobs included."""
SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE")


def can_trace():
    return shutil.which("strace") and not subprocess.run(["strace", "true"], capture_output=True).returncode


@pytest.fixture
def guarded(tmp_path):
    """Runs Python, and returns its attempts to connect. Where strace works it refuses those of compiled code too,
    and then Ocubox is left to switch off its libraries' telemetry itself."""
    (tmp_path / "guard").mkdir()
    (tmp_path / "guard" / "sitecustomize.py").write_text(GUARD)
    attempts, trace, tracer = tmp_path / "attempts.txt", tmp_path / "trace.txt", []
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "guard"), "ATTEMPTS": str(attempts)}
    environment |= {"OCUBOX_HOME": str(tmp_path / "home"), "OMP_NUM_THREADS": "1"}
    if can_trace():
        tracer = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-qq",
            "-A",
            "-o",
            trace,
            "-e",
            "trace=connect,sendto,sendmmsg",
        ]
        tracer += ["-e", "inject=connect:error=ENETUNREACH"]
        environment = {key: value for key, value in environment.items() if key not in SWITCHES}

    def run(*arguments, check=True):
        command = [*tracer, sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        for record in (attempts, trace):
            record.touch()
        return attempts.read_text().splitlines() + [
            line for line in trace.read_text().splitlines() if "AF_INET" in line
        ]

    return run


@pytest.fixture
def project(tmp_path, ocubox):
    """Labelled but for 30 images. Afterwards the images' folder must be as it was, to the byte and the time."""

    def look():
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in eyes.rglob("*")}

    eyes, labels = tmp_path / "eyes", tmp_path / "boxes.csv"
    write_database(
        eyes, render_images(50, (64, 64), 1, shots=PLAIN._replace(iris=(0.15, 0.2))), tmp_path / "masks"
    )
    labels.write_text("\n".join((eyes / "boxes.csv").read_text().splitlines()[:41]))
    before = look()
    ocubox("add", tmp_path / "project", eyes)
    ocubox("import", tmp_path / "project", labels)
    ocubox("split", tmp_path / "project")
    yield tmp_path / "project"
    assert look() == before


def test_the_guard_sees_and_refuses_an_attempt(guarded):
    with socket.create_server(("127.0.0.1", 0)) as own:
        assert guarded("-c", f"import socket; socket.socket().connect({own.getsockname()})", check=False)
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()


def test_labelling_prefill_and_export_try_no_connection(guarded, project, tmp_path):
    assert not guarded("-m", "tests.safety.victim", "annotate", project)
    assert not guarded("-m", "ocubox", "prefill", project)
    assert not guarded("-m", "ocubox", "check", project)
    for format in ("coco", "voc", "yolo", "csv", "crops"):
        assert not guarded(
            "-m", "ocubox", "export", project, tmp_path / format, "--format", format, "--images"
        )


def test_no_kind_of_training_tries_a_connection(guarded, project, tmp_path):
    commands = [
        ["train", str(project), "--model", name, "--device", "cpu"]
        + ["--epochs", "1", "--size", "64", "--batch", "4"]
        * ("torch" in model.modules or model.extra != "train")
        + ["--masks", str(tmp_path / "masks")] * model.needs_masks
        for name, model in MODELS.items()
    ]
    script = f"from ocubox.cli import cli\nfor command in {commands}: cli(command, standalone_mode=False)"
    assert not guarded("-c", script)
    assert len(list(project.glob("runs/*/model.onnx"))) == len(MODELS)
