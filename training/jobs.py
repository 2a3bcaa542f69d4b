"""A project's queue of runs. It lives in `runs/.queue`, and a process of its own works through it."""

import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dataset.errors import OcuboxError
from dataset.files import replacing
from dataset.progress import Progress, quiet
from training.run import Run, State, Status
from training.runs import ACTIVE

Tickets = dict[str, str | None]
"""The names of the runs in the queue, in order, each with its device once it has been started."""

POLL = 0.2
"""Seconds between looks at a run or at the queue."""
_WAKE_EVERY = 5.0
_LEAST_ROOM = 2**20
"""Bytes. With fewer free, a worker may not even have been able to write down why it stopped."""


def submit(*runs: Run) -> None:
    """Queue new runs, or resume stopped ones. They train whether or not this process lives on."""
    for run in runs:
        with tickets(run.folder.parent) as queue:
            if run.state().status not in ACTIVE:
                queue.pop(run.name, None)
                run.requeue()
            if run.state().status == Status.QUEUED:
                queue.setdefault(run.name, None)
    for folder in {run.folder.parent for run in runs}:
        wake(folder)


def wake(folder: Path) -> None:
    """See that a dispatcher serves the queue of this folder of runs, after a restart of the machine too."""
    if not read_tickets(folder):
        return
    try:
        with dispatcher_lock(folder, timeout=0):
            pass
    except Timeout:
        return
    start_process("training.dispatcher", folder, _queue_folder(folder) / "log.txt")


def follow(run: Run, progress: Progress = quiet) -> State:
    """Wait for a submitted run to end, and say how it did. An interruption leaves it training."""
    return next(_watch([run], progress))[1]


def train_all(runs: Sequence[Run], progress: Progress = quiet) -> Generator[tuple[Run, State], None, None]:
    """Submit the runs, and yield each as it ends."""
    submit(*runs)
    yield from _watch(runs, progress)


def _watch(runs: Sequence[Run], progress: Progress) -> Iterator[tuple[Run, State]]:
    woken = time.monotonic()
    while states := {run: _state_of(run) for run in runs}:
        yield from ((run, state) for run, state in states.items() if state.status not in ACTIVE)
        if not (runs := [run for run, state in states.items() if state.status in ACTIVE]):
            return
        state = states[runs[0]]
        if state.status == Status.RUNNING:
            progress(state.step, state.done, state.total)
        else:
            progress("Waiting in the queue", 0, 0)
        if time.monotonic() - woken > _WAKE_EVERY:
            wake(runs[0].folder.parent)
            woken = time.monotonic()
        time.sleep(POLL)


def _state_of(run: Run) -> State:
    try:
        return run.state()
    except FileNotFoundError:
        return State(Status.FAILED, message=f"{run.folder} was deleted: train it again.")


def fail_to_start(run: Run, exit_code: int | None) -> None:
    """Record that a job's process ended before it took the run."""
    message = f"Training did not start (exit code {exit_code}): see {run.log_path}, and resume once it is put right."
    run.set_state(run.state()._replace(status=Status.FAILED, message=message))


def why_stopped(run: Run, state: State) -> str:
    """The cause and the remedy, for a run that ended without a model."""
    if state.status == Status.KILLED and shutil.disk_usage(run.folder.parent).free < _LEAST_ROOM:
        return f"The disk that holds {run.folder} is full: free some space on it, and resume the run."
    if state.status == Status.KILLED:
        return (
            f"The process of {run.name} was killed, as happens when a machine restarts, or runs out of memory "
            "or disk space: resume it to go on from its last checkpoint."
        )
    if state.status == Status.CANCELLED:
        return f"{run.name} was cancelled: resume it to go on from where it stopped."
    return state.message


@cache
def find_devices() -> dict[str, str]:
    """A description for each device's name, the best first and the CPU last. It takes a few seconds."""
    return dict(line.split("\t", 1) for line in ask("training.devices").splitlines() if "\t" in line)


def ask(module: str) -> str:
    """What a module that needs PyTorch prints, run in a process of its own."""
    probe = subprocess.run(_command(module), capture_output=True, text=True, **_apart())
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2] or f"exit code {probe.returncode}"
        raise OcuboxError(f"PyTorch does not start ({cause}): install the 'train' extra again.")
    return probe.stdout


@contextmanager
def tickets(folder: Path) -> Iterator[Tickets]:
    """The queue, for this process alone to change."""
    with FileLock(_queue_folder(folder) / "tickets.lock"):
        before = read_tickets(folder)
        queue = dict(before)
        yield queue
        if list(queue.items()) != list(before.items()):
            with replacing(_queue_folder(folder) / "tickets.json") as aside:
                aside.write_text(json.dumps(queue), "utf-8")


def read_tickets(folder: Path) -> Tickets:
    try:
        return json.loads((_queue_folder(folder) / "tickets.json").read_bytes())
    except FileNotFoundError:
        return {}


def dispatcher_lock(folder: Path, timeout: float) -> FileLock:
    return FileLock(_queue_folder(folder) / "dispatcher.lock", timeout=timeout)


def start_process(
    module: str, folder: Path, log: Path, environment: dict[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Run a module on a folder, out of the reach of this terminal and its Ctrl+C."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            [*_command(module), str(folder)], stdout=output, stderr=output, env=environment, **_apart()
        )
    threading.Thread(target=process.wait, daemon=True).start()  # so that it leaves no zombie
    return process


def _command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def _apart() -> dict[str, Any]:
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        return {"stdin": subprocess.DEVNULL, "creationflags": flags}
    return {"stdin": subprocess.DEVNULL, "start_new_session": True}


def _queue_folder(folder: Path) -> Path:
    return folder / ".queue"
