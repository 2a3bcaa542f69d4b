"""Carry out one run in this process: `python -P -m training.worker RUN_FOLDER`."""

import os
import platform
import sys
import time
import traceback
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil

from dataset.errors import OcuboxError, file_failure
from dataset.progress import Cancelled
from training.catalog import check_run, load_fit
from training.run import Run, State, Status

REPORT_EVERY = 0.5
"""Seconds."""
PACKAGES = (
    *("ocubox", "numpy", "opencv-python", "onnx", "onnxruntime", "scikit-image", "scikit-learn"),
    *("torch", "torchvision", "timm", "segmentation-models-pytorch", "ultralytics"),
)
OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed")
BRIEF_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "2000"}
"""PyTorch's threads otherwise spin while they wait for one whose core another program has taken."""


class Reporter:
    """A `Progress` that writes the run's state, and that stops the work when the run is cancelled."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.state = run.state()._replace(status=Status.RUNNING, seconds_left=None, message="")
        self.began = time.monotonic() - self.state.seconds
        self.reported = 0.0
        self.pace_from: tuple[str, int, float] | None = None

    def __call__(self, step: str, done: int, total: int) -> None:
        now = time.monotonic()
        self.state = self.state._replace(step=step, done=done, total=total)
        if self.pace_from is None or self.pace_from[0] != step:
            self.pace_from = step, done, now
        elif now - self.reported < REPORT_EVERY:
            return
        if self.run.cancel_requested():
            raise Cancelled
        _, first, since = self.pace_from
        left = (total - done) * (now - since) / (done - first) if total >= done > first else None
        self.reported = now
        self.write(Status.RUNNING, left)

    def write(self, status: Status, seconds_left: float | None = None, message: str = "") -> State:
        seconds = time.monotonic() - self.began
        self.state = self.state._replace(
            status=status, seconds=seconds, seconds_left=seconds_left, message=message
        )
        self.run.set_state(self.state)
        return self.state


def work(folder: Path) -> State:
    """Train, from the checkpoint if there is one, and say how it ended. A finished run is left as it is."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    run = Run(folder)
    with run.claimed():
        if run.state().status == Status.FINISHED:
            return run.state()
        report = Reporter(run)
        try:
            report("Starting", 0, 0)
            check_run(run.settings, run.samples)
            run.note_environment(system=platform.platform(), versions=_versions())
            load_fit(run.settings.model)(run, report)
        except (Cancelled, KeyboardInterrupt):
            run.log("Cancelled.")
            return report.write(Status.CANCELLED)
        except Exception as error:
            message = _explain(error, run)
            run.log(message if isinstance(error, OcuboxError) else traceback.format_exc() + message)
            return report.write(Status.FAILED, message=message)
        run.log("Finished.")
        state = report.write(Status.FINISHED)
        run.checkpoint_path.unlink(missing_ok=True)
        return state


def _explain(error: Exception, run: Run) -> str:
    if isinstance(error, OcuboxError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{file_failure(error)} Then resume the run."
    if isinstance(error, MemoryError) or any(words in str(error).lower() for words in OUT_OF_MEMORY):
        return (
            "Training ran out of memory: close other programs and resume, "
            "or start a new run with a smaller batch or input size."
        )
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"Training stopped on an error ({cause}): see {run.log_path}, and resume once it is put right."


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def main() -> None:
    for name, value in BRIEF_SPINNING.items():
        os.environ.setdefault(name, value)
    process = psutil.Process()  # give way to the app, so that annotation stays smooth
    process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else max(process.nice(), 10))
    try:
        state = work(Path(sys.argv[1]))
    except OcuboxError as error:
        sys.exit(str(error))
    sys.exit(state.status != Status.FINISHED)


if __name__ == "__main__":
    main()
