"""Training runs on a Dask cluster that shares the project's storage. Needs the `cluster` extra.

Dask counts threads and knows nothing of GPUs, so the jobs are dealt out here: each to a named worker, and one to
each GPU, however many workers see it.
"""

import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dataset.errors import OcuboxError, require_extra
from dataset.progress import Progress
from training import jobs
from training.dispatcher import wanted_device
from training.experiments import remote
from training.run import Run, State, Status

if TYPE_CHECKING:
    from distributed import Client, Future

ATTEMPTS = 4
"""For a run whose worker or process keeps dying."""
_PATIENCE = 15
"""Seconds to wait for an answer."""


class Slot(NamedTuple):
    worker: str
    device: str
    """As the worker numbers it."""
    identity: str
    """A GPU's UUID, or the worker's address for its CPU."""


def free_slot(gpus: Mapping[str, Sequence[str]], taken: Sequence[Slot], wants_gpu: bool) -> Slot | None:
    """`gpus` has each worker's UUIDs. A network waits for a GPU, if the cluster has any."""
    if wants_gpu and any(gpus.values()):
        slots = [Slot(worker, f"cuda:{n}", gpu) for worker, own in gpus.items() for n, gpu in enumerate(own)]
    else:
        slots = [Slot(worker, "cpu", worker) for worker in gpus]
    busy, load = {slot.identity for slot in taken}, Counter(slot.worker for slot in taken)
    free = (slot for slot in slots if slot.identity not in busy)
    return min(free, key=lambda slot: load[slot.worker], default=None)


def check_cluster(address: str, device: str) -> None:
    if device not in ("auto", "cuda", "cpu"):
        raise OcuboxError(
            f"A cluster deals out its own devices, so '{device}' cannot be used: use auto or cpu."
        )
    with _connected(address):
        pass


def train_on_cluster(
    address: str,
    runs: Sequence[Run],
    files: Callable[[Run], Mapping[str, Path]],
    progress: Progress,
    tell: Callable[[str], object],
) -> Generator[tuple[Run, State], None, None]:
    """Yield each run as it ends. Its worker also runs its model on its `files`, given by content hash."""
    with _connected(address) as client:
        dealer = _Dealer(client, runs, files, tell)
        while dealer.waiting or dealer.running:
            dealer.meet_workers()
            ended = dealer.collect()
            dealer.deal()
            yield from ended
            progress("Training", 0, 0)
            time.sleep(jobs.POLL)


@contextmanager
def _connected(address: str) -> Iterator["Client"]:
    require_extra("cluster", "distributed")
    from distributed import Client
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OcuboxError(
            f"No Dask scheduler answers at {address} ({error}): start one, and give it as tcp://HOST:8786."
        ) from None
    try:
        with client:
            yield client
    except (CommClosedError, ClosedClientError) as error:
        raise OcuboxError(
            f"The scheduler at {address} has gone: start it again, and repeat the command to go on."
        ) from error


class _Dealer:
    def __init__(
        self,
        client: "Client",
        runs: Sequence[Run],
        files: Callable[[Run], Mapping[str, Path]],
        tell: Callable[[str], object],
    ) -> None:
        self._client, self._files, self._tell, self._example = client, files, tell, runs[0]
        self._wants_gpus = any(wanted_device(run.settings) != "cpu" for run in runs)
        self.waiting = list(runs)
        self.running: dict[Run, tuple[Slot, Future]] = {}
        self._workers: set[str] | None = None
        self._surveys: dict[str, Future] = {}
        self._gpus: dict[str, list[str]] = {}
        self._unfit: dict[str, str] = {}
        self._losses = Counter[Run]()
        for run in runs:
            run.requeue()

    def meet_workers(self) -> None:
        """They may come and go at any time, as they do under Slurm."""
        before, self._workers = self._workers, set(self._client.nthreads())
        if not self._workers and before != self._workers:
            self._tell("The cluster has no worker: waiting for one.")
        for known in (self._surveys, self._gpus, self._unfit):
            for worker in known.keys() - self._workers:
                del known[worker]
        for worker in self._workers.difference(self._surveys, self._gpus, self._unfit):
            self._surveys[worker] = self._submit(
                worker, remote.survey, self._example.folder, self._wants_gpus
            )
        for worker in [worker for worker, future in self._surveys.items() if future.done()]:
            answer = _answer(self._surveys.pop(worker))
            if isinstance(answer, list):
                self._gpus[worker] = answer
            elif answer is not None:
                self._unfit[worker] = f"The worker {worker} cannot train: {_cause(answer)}"
                self._tell(self._unfit[worker])
        if self._unfit and len(self._unfit) == len(self._workers):
            raise OcuboxError(next(iter(self._unfit.values())))

    def collect(self) -> list[tuple[Run, State]]:
        ended = []
        for run, (slot, future) in list(self.running.items()):
            if slot.worker in self._gpus and not future.done():
                continue
            del self.running[run]
            answer = _answer(future) if future.done() else None
            future.cancel()
            if isinstance(answer, Exception):
                answer = State(Status.FAILED, message=f"It failed on {slot.worker}: {_cause(answer)}")
            if not isinstance(answer, State) or answer.status == Status.KILLED:
                self._losses[run] += 1
                if self._losses[run] < ATTEMPTS:
                    self._tell(f"{run.name} was lost on {slot.worker}, and will go on from its checkpoint.")
                    self.waiting.insert(0, run)
                    continue
                answer = State(Status.KILLED)
            ended.append((run, answer))
        return ended

    def deal(self) -> None:
        for run in list(self.waiting):
            wants_gpu = wanted_device(run.settings) != "cpu"
            if wants_gpu and self._surveys and not any(self._gpus.values()):
                continue  # a worker that has not answered yet may have one
            if slot := free_slot(self._gpus, [slot for slot, _ in self.running.values()], wants_gpu):
                files = {content: str(path) for content, path in self._files(run).items()}
                job = remote.Job(run.folder, slot.device, files)
                self.running[run] = slot, self._submit(slot.worker, job.carry_out)
                self.waiting.remove(run)

    def _submit(self, worker: str, task: Callable[..., object], *arguments: object) -> "Future":
        return self._client.submit(task, *arguments, workers=[worker], pure=False)


def _answer(future: "Future") -> object:
    """What a task returned or raised, or None if it was lost with its worker."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return future.result(timeout=_PATIENCE)
    except (KilledWorker, CancelledError, TimeoutError):
        return None
    except Exception as error:
        return error


def _cause(error: object) -> str:
    if isinstance(error, OcuboxError):
        return str(error)
    return (
        f"{error!r}; install the same Ocubox, with its 'cluster' extra, for the scheduler and every worker."
    )
