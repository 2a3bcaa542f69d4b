"""Work through a queue, one job to a device, and then end: `python -P -m training.dispatcher RUNS_FOLDER`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from dataset.errors import OcuboxError
from training import jobs
from training.run import Run, Settings, Status
from training.runs import is_neural

AUTO = "auto"
SPARE = "spare"
"""The CPU's second place, for a labelling aid whose device is taken: people are waiting for it."""


class _Job(NamedTuple):
    device: str
    process: subprocess.Popen[bytes]


def free_device(wanted: str, busy: Iterable[str], find_devices: Callable[[], list[str]]) -> str | None:
    """Where a run can start now. `auto` means any GPU, or the CPU if there is none. A job that has the
    machine to itself stays on `auto`, the first device, which saves the seconds that it takes to list them."""
    wanted, taken = "cuda:0" if wanted == "cuda" else wanted, set(busy)
    if not taken:
        return wanted
    if AUTO in taken:
        taken.add(find_devices()[0])
    if wanted != AUTO:
        return None if wanted in taken else wanted
    choices = [device for device in find_devices() if device != "cpu"] or ["cpu"]
    return next((device for device in choices if device not in taken), None)


def pinned_to(device: str, environment: Mapping[str, str]) -> dict[str, str]:
    """An environment in which `auto` picks this device, within the GPUs that a scheduler has allowed."""
    if device in ("cpu", SPARE):
        return {**environment, "CUDA_VISIBLE_DEVICES": "-1"}  # on Windows, empty means unset
    if not device.startswith("cuda:"):
        return dict(environment)
    number = device.removeprefix("cuda:")
    allowed = environment.get("CUDA_VISIBLE_DEVICES")
    return {**environment, "CUDA_VISIBLE_DEVICES": allowed.split(",")[int(number)] if allowed else number}


def wanted_device(settings: Settings) -> str:
    """A model that needs no PyTorch leaves the GPUs to those that do."""
    return settings.device if is_neural(settings.model) else "cpu"


def _devices() -> list[str]:
    try:
        return list(jobs.find_devices())
    except OcuboxError:  # each job then fails in turn, with the cause in its own log
        return ["cpu"]


class Dispatcher:
    """What it knows is in the tickets, so another can take over if it is killed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._started: dict[str, _Job] = {}

    def step(self) -> None:
        with jobs.tickets(self._folder) as queue:
            waiting, busy = self._take_stock(queue)
        for run in sorted(waiting, key=lambda run: not run.settings.quick):
            device = free_device(wanted_device(run.settings), set(busy) - {SPARE}, _devices)
            if not device and run.settings.quick and SPARE not in busy:
                device = SPARE
            if device:
                self._start(run, device)
                busy.append(device)

    def _take_stock(self, queue: jobs.Tickets) -> tuple[list[Run], list[str]]:
        """Drop the tickets of runs that have ended. Return the runs that wait and the devices in use."""
        ended = {name: job.process.poll() for name, job in self._started.items()}
        self._started = {name: job for name, job in self._started.items() if ended[name] is None}
        waiting, busy = [], [job.device for job in self._started.values()]
        for name in [name for name in queue if name not in self._started]:
            try:
                run = Run(self._folder / name)
                state = run.state()
            except (OcuboxError, OSError):  # its folder was deleted
                del queue[name]
                continue
            if state.status == Status.RUNNING:
                busy.append(queue[name] or wanted_device(run.settings))
            elif state.status != Status.QUEUED:
                del queue[name]
            elif queue[name] and name in ended:
                jobs.fail_to_start(run, ended[name])
                del queue[name]
            else:
                waiting.append(run)
        return waiting, busy

    def _start(self, run: Run, device: str) -> None:
        environment = pinned_to(device, os.environ) if run.settings.device == AUTO else None
        with jobs.tickets(self._folder) as queue, suppress(FileNotFoundError):
            process = jobs.start_process("training.worker", run.folder, run.log_path, environment)
            self._started[run.name], queue[run.name] = _Job(device, process), device


def serve(folder: Path) -> None:
    dispatcher = Dispatcher(folder)
    # A run that is submitted while the lock is being let go starts no dispatcher, hence the second look.
    while jobs.read_tickets(folder):
        with jobs.dispatcher_lock(folder, timeout=1):
            while jobs.read_tickets(folder):
                dispatcher.step()
                time.sleep(jobs.POLL)


if __name__ == "__main__":
    with suppress(Timeout):  # another dispatcher has the queue
        serve(Path(sys.argv[1]))
