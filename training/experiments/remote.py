"""What a Dask worker does. A job trains in a process of its own, which ends if the worker does:
`python -P -m training.experiments.remote RUN_FOLDER`."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from dataset.errors import OcuboxError
from dataset.parallel import usable_cores
from training import jobs, worker
from training.dispatcher import pinned_to
from training.run import Run, State, Status

_WORKER_PID = "OCUBOX_WORKER_PID"
_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
"""Dask sets each to 1, for tasks that share a process."""


def survey(folder: Path, wants_gpus: bool) -> list[str]:
    """The UUIDs of this worker's GPUs, in CUDA's order. Refuses if it cannot see a run and its images."""
    if not folder.is_dir() or not Path(Run(folder).samples[0].path).parent.is_dir():
        raise OcuboxError(f"it cannot see {folder} or its images; mount them at the same paths everywhere.")
    return jobs.ask("training.experiments.gpus").split() if wants_gpus else []


@dataclass(frozen=True)
class Job:
    folder: Path
    device: str
    files: dict[str, str]
    """To run the finished model on, by content hash."""

    def carry_out(self) -> State:
        from distributed import get_worker, secede

        from training.predictions import predict

        secede()  # a worker with one thread and several GPUs takes the next job too
        run, threads = Run(self.folder), min(get_worker().state.nthreads, usable_cores())
        while run.state().status == Status.RUNNING:  # a lost machine's lock takes a while to lapse
            time.sleep(1)
        if run.state().status == Status.KILLED:
            run.requeue()
        environment = pinned_to(self.device, os.environ) | dict.fromkeys(_THREAD_LIMITS, str(threads))
        environment[_WORKER_PID] = str(os.getpid())
        code = jobs.start_process(__name__, run.folder, run.log_path, environment).wait()
        if run.state().status == Status.QUEUED:
            jobs.fail_to_start(run, code)
        state = run.state()
        if state.status == Status.FINISHED:
            with suppress(OcuboxError):  # scoring meets the same problem, and reports it
                predict(run, {content: Path(path) for content, path in self.files.items()}, threads=threads)
        return state


def _end_with(pid: int) -> None:
    """Or the job would hold its GPU, and its run, with nobody to report to."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(jobs.POLL)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=[int(os.environ[_WORKER_PID])], daemon=True).start()
    worker.main()
