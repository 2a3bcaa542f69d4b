"""A real Dask cluster on 127.0.0.1."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from dataset.boxes import Region
from dataset.errors import OcuboxError
from tests.jobs.support import add_discs, process_of, wait_for
from training import jobs
from training.checkpoint import SECONDS_APART
from training.experiments import cluster, remote
from training.experiments.cluster import Slot, free_slot
from training.experiments.conducting import conduct
from training.experiments.design import draft_design
from training.experiments.plan import make_plan
from training.run import Run, Status


@pytest.fixture
def scheduler(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as two_workers:
        for nanny in two_workers.workers.values():
            nanny.close_gracefully()  # which only keeps it from replacing its worker
        yield two_workers


def test_a_lost_workers_job_resumes_on_the_other(store, tmp_path, queue, scheduler):
    add_discs(store, tmp_path / "discs", regions=(Region.IRIS,))
    given = {"models": ["ocunet", "daugman"], "epochs": 60, "size": 64, "batch": 2, "device": "cpu"}
    plan, news = make_plan(store, draft_design(store, "regions", "grid", given)), []
    with ThreadPoolExecutor(1) as pool:
        grid = pool.submit(conduct, store, plan, scheduler.scheduler_address, tell=news.append)
        folder = queue / "grid-discs-ocunet-iris"
        wait_for(lambda: grid.done() or (folder.exists() and Run(folder).history()))
        assert not grid.done(), grid.result()
        job = process_of(folder)
        job.suspend()  # until a checkpoint is due, however fast the machine
        time.sleep(SECONDS_APART[0])
        job.resume()
        wait_for(Run(folder).checkpoint_path.exists)
        doomed = job.parent()
        assert doomed.pid in {nanny.pid for nanny in scheduler.workers.values()}
        doomed.kill()
        _, outcomes = grid.result()

    run = Run(folder)
    assert [outcome.problem for outcome in outcomes] == ["", ""]
    assert all(outcome.scores[0].iou > 0.6 for outcome in outcomes)
    assert len(scheduler.scheduler.workers) == 1
    assert any(line.startswith(f"{run.name} was lost") for line in news)
    assert run.log_path.read_text().count("Resuming from step") == 1
    assert run.state().status == Status.FINISHED and run.history()[-1].epoch == 60
    assert not jobs.read_tickets(queue) and not process_of(folder)


def test_a_gpu_gets_one_job_however_many_workers_see_it():
    gpus = {"a": ["x", "y"], "b": ["x", "y"], "c": ["z"], "d": []}
    taken = []
    while slot := free_slot(gpus, taken, wants_gpu=True):
        taken.append(slot)
    assert taken == [Slot("a", "cuda:0", "x"), Slot("b", "cuda:1", "y"), Slot("c", "cuda:0", "z")]
    assert free_slot(gpus, taken, wants_gpu=False) == Slot("d", "cpu", "d")
    assert free_slot({"d": []}, [], wants_gpu=True) == Slot("d", "cpu", "d")


def test_a_worker_without_the_shared_storage_says_so(tmp_path):
    with pytest.raises(OcuboxError, match="mount them at the same paths"):
        remote.survey(tmp_path / "absent", False)


def test_an_absent_scheduler_is_one_sentence(store, discs, ocubox, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.2)
    with socket.socket() as silent:  # ours, and not listening
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        result = ocubox("experiment", store.folder, "regions", "--scheduler", address, fails=True)
    assert "No Dask scheduler answers" in result.stderr and not store.runs.exists()
