"""How quickly the real window answers in a large project, beside labelImg and labelme.

    python -m benchmarks.interaction CACHE [--images 161590] [--peers PYTHON]

It needs Linux and a display with a window manager, such as Xvfb at 1920×1080 with openbox. CACHE keeps the
image files between runs. PYTHON is that of an environment with Python 3.12 and
`labelImg labelme setuptools PyQt5==5.15.11`; that PyQt also needs libxcb-xinerama0.
Once its folder has been added, the first half of the project is labelled.
Each figure comes from a fresh process with a maximised window. Every tool's clock stops when its canvas has
painted the new image and the last one is saved. For Ocubox that is when the edit has been synced to disk, in its
outbox; the peers do not sync. There is a 250 ms pause between images.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np

from benchmarks.data import LARGE, LAYOUT, SMALL, labels_of, make_images
from benchmarks.interaction_peer import STEPS
from benchmarks.team_work import label_half
from dataset.adding import add_folder
from dataset.project import open_project
from prefill.fill import prefill
from prefill.learnt import set_automatic, set_blind_share
from training.run import Run, Status

PEERS = ("labelImg", "labelme")
_LAUNCHES = 3
_ROOT = Path(__file__).parents[1]

Figures = dict[str, str]


def drive(home: Path, *command: object) -> dict[str, Any]:
    """Run a driver, and read the figures that it prints last."""
    environment = os.environ | {"OCUBOX_HOME": str(home), "HOME": str(home), "ORT_DISABLE_TELEMETRY": "1"}
    environment |= {"BEGAN": str(time.time())}
    for name in (
        "QT_QPA_PLATFORM_PLUGIN_PATH",
        "QT_QPA_FONTDIR",
        "LD_LIBRARY_PATH",
    ):  # OpenCV's, for its own Qt
        environment.pop(name, None)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # no user compiles the source at every launch
    ended = subprocess.run(
        list(map(str, command)), env=environment, cwd=_ROOT, capture_output=True, text=True
    )
    if ended.returncode:
        raise click.ClickException(f"{command} failed:\n{ended.stderr[-3000:]}")
    return json.loads(ended.stdout.splitlines()[-1])


def spread(seconds: list[float]) -> str:
    return "{:.1f} / {:.1f} ms".format(*1000 * np.percentile(seconds, (50, 95)))


def ocubox(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "ocubox", *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def training(project: Path, images: Path) -> Iterator[None]:
    """An ordinary job on the CPU, under way."""
    ocubox("add", project, images, "--layout", LAYOUT)
    ocubox("import", project, labels_of(images))
    ocubox("split", project)
    ocubox("train", project, "--run", "load", "--epochs", 1000, "--device", "cpu", "--background")
    try:
        run = Run(project / "runs" / "load")
        while (state := run.state()).step != "Training":
            if state.status not in (Status.QUEUED, Status.RUNNING):
                raise click.ClickException(f"The training did not start: {state.message}")
            time.sleep(0.5)
        yield
    finally:
        ocubox("runs", project, "--cancel", "load")


def time_ocubox(scratch: Path, many: Path, small: Path, large: Path, train: bool) -> Figures:
    project = scratch / "project"

    def app(*arguments: object) -> dict[str, Any]:
        home = Path(tempfile.mkdtemp(dir=scratch))  # or it would reopen where the last run left off
        return drive(home, sys.executable, "-m", "benchmarks.interaction_app", project, *arguments)

    added = app("add", many)
    label_half(project)
    with open_project(project) as store:
        for name, folder in (("small", small), ("large", large)):
            database = add_folder(store, folder, name).database
            set_blind_share(store, database, 0)
            set_automatic(store, database, False)
            prefill(store, [database])
    launch = median(app("launch")["seconds"] for _ in range(_LAUNCHES))
    plain, browsed = app("confirm", "small", "large"), app("browse", max(max(many.iterdir()).iterdir()).stem)
    filling = app("prefill", "small", "large")
    figures = {
        "Confirm to next, 640×480, median / p95": spread(plain["small"]["saved"]),
        "The same until the store has taken the edit in": spread(plain["small"]["stored"]),
        "The same at 2322×4128": spread(plain["large"]["saved"]),
        "The same at 640×480, with pre-fill running": spread(filling["small"]["saved"]),
    }
    if train:
        with training(scratch / "training", small):
            loaded = app("prefill", "small")
        figures["The same with pre-fill and training running"] = spread(loaded["small"]["saved"])
    return figures | {
        "Launch to first image": f"{launch:.2f} s",
        "Add the folder: first image": f"{added['seconds']:.2f} s",
        "The window's longest stall during the scan": f"{1000 * added['stall']:.0f} ms",
        "Peak memory": f"{plain['megabytes']} MB",
        "Peak memory with pre-fill": f"{filling['megabytes']} MB",
        **{title: f"{1000 * seconds:.0f} ms" for title, seconds in browsed["steps"].items()},
    }


def time_peer(python: Path, name: str, scratch: Path, many: Path, small: Path, large: Path) -> Figures:
    """It confirms within the small folders alone, where it is at its fastest."""

    def peer(*arguments: object) -> dict[str, Any]:
        home = Path(tempfile.mkdtemp(dir=scratch))
        return drive(home, python, "-P", _ROOT / "benchmarks" / "interaction_peer.py", name, *arguments)

    def confirm(folder: Path) -> str:
        copy = shutil.copytree(folder.parent, Path(tempfile.mkdtemp(dir=scratch)) / "copy") / folder.name
        return spread(peer("confirm", copy, STEPS)["steps"])

    added = peer("add", many)
    return {
        "Confirm to next, 640×480, median / p95": confirm(small),
        "The same at 2322×4128": confirm(large),
        "Launch to first image": f"{peer('launch', many)['seconds']:.2f} s",
        "Add the folder: first image": f"{added['seconds']:.2f} s",
        "Peak memory": f"{added['megabytes']} MB",
    }


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--images", default=161_590, show_default=True, help="In the project.")
@click.option("--peers", metavar="PYTHON", type=click.Path(exists=True, path_type=Path))
@click.option("--training/--no-training", "train", default=True, help="It needs the `train` extra.")
def main(cache: Path, images: int, peers: Path | None, train: bool) -> None:
    folders = (
        make_images(cache, images),
        make_images(cache, 4 * STEPS, SMALL, quality=90),
        make_images(cache, 2 * STEPS + 10, LARGE, quality=90),
    )
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        columns = {"Ocubox": time_ocubox(Path(scratch), *folders, train)}
        for name in PEERS if peers else ():
            columns[name] = time_peer(peers.absolute(), name, Path(scratch), *folders)
    click.echo(f"| At {images:,} images | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    for title in columns["Ocubox"]:
        click.echo(f"| {title} | {' | '.join(column.get(title, '') for column in columns.values())} |")


if __name__ == "__main__":
    main()
