"""Jobs in processes of their own: queued, cancelled, killed and resumed."""

import errno
import json
import signal
import subprocess
import sys
from unittest.mock import Mock

import pytest

from dataset import entries
from dataset.errors import OcuboxError
from tests.jobs.support import add_discs, process_of, steps_done, wait_for
from training import dispatcher, jobs
from training.dispatcher import Dispatcher, free_device, pinned_to
from training.manifest import prepare_run
from training.run import Run, Settings, State, Status
from training.runs import ACTIVE
from training.worker import work

TWO_GPUS = dict.fromkeys(["cuda:0", "cuda:1", "cpu"], "")


def test_train_makes_a_split_and_ends_with_the_test_figures(store, tmp_path, queue, ocubox):
    add_discs(store, tmp_path / "discs", sides=None)
    result = ocubox("train", store.folder, "--model", "daugman", "--json")
    assert "Split: discs: 6 train, 6 test, 3 val" in result.stderr
    assert json.loads(result.stdout)[0]["iou"] > 0.8
    listed = json.loads(ocubox("runs", store.folder, "--json").stdout)
    assert [(run["run"], run["status"]) for run in listed] == [("daugman-1", "finished")]
    wait_for(lambda: not process_of(queue))

    ocubox("prefill", store.folder, "--model", queue / "daugman-1")
    assert "pre-fills with" in ocubox("runs", store.folder, "--delete", "daugman-1", fails=True).stderr
    ocubox("prefill", store.folder, "--model", "bundled")
    ocubox("runs", store.folder, "--delete", "daugman-1")
    assert not (queue / "daugman-1").exists()


def test_a_run_survives_an_interruption_a_kill_and_the_end_of_its_command(store, discs, queue, ocubox):
    train = ["train", str(store.folder), "--run", "long", "--resume"]
    options = ["--model", "ocunet", "--epochs", "60", "--size", "64", "--batch", "2", "--device", "cpu"]
    with subprocess.Popen(
        [sys.executable, "-m", "ocubox", *train, *options], stderr=subprocess.PIPE
    ) as command:
        wait_for((queue / "long").exists)
        run = Run(queue / "long")
        wait_for(run.history)
        command.send_signal(signal.SIGTERM)
        assert b"--resume" in command.communicate()[1]
    stopped = run.state()
    assert command.returncode and stopped.status == Status.CANCELLED and run.checkpoint_path.exists()

    subprocess.run([sys.executable, "-m", "ocubox", *train, "--background"], check=True)
    ocubox("train", store.folder, "--model", "daugman", "--run", "next", "--background")
    wait_for(lambda: steps_done(run) >= stopped.done)
    assert Run(queue / "next").state().status == Status.QUEUED
    for folder in (queue, run.folder):  # as when the machine loses power
        process_of(folder).kill()
    wait_for(lambda: run.state().status == Status.KILLED)
    assert "Killed at" in ocubox("runs", store.folder).stdout

    assert "another --epochs" in ocubox(*train, "--epochs", "5", fails=True).stderr
    assert "periocular" in ocubox(*train, *options).stdout
    assert run.log_path.read_text().count("Resuming from step") == 2
    assert run.history()[-1].epoch == 60
    assert jobs.follow(Run(queue / "next")).status == Status.FINISHED


def test_the_queue_goes_on_past_a_failed_and_a_cancelled_run(store, tmp_path, discs, queue, ocubox):
    failing, cancelled, last = (prepare_run(store, name, Settings("daugman")) for name in "abc")
    manifest = failing.folder / "manifest.jsonl"
    manifest.write_text(manifest.read_text().replace(".png", ".gone"))
    jobs.submit(failing, cancelled, last)
    ocubox("runs", store.folder, "--cancel", "b")
    assert jobs.follow(last).status == Status.FINISHED
    assert (failing.state().status, cancelled.state().status) == (Status.FAILED, Status.CANCELLED)
    assert failing.state().message in ocubox("runs", store.folder).stdout


def test_a_job_that_cannot_start_fails_and_is_not_started_for_ever(store, discs, monkeypatch):
    monkeypatch.setattr(jobs, "wake", lambda folder: None)
    monkeypatch.setattr(jobs, "_command", lambda module: [sys.executable, "-c", "raise SystemExit(3)"])
    jobs.submit(run := prepare_run(store, "run", Settings()))
    dispatcher.serve(store.runs)
    assert run.state().status == Status.FAILED and "exit code 3" in run.state().message


def test_a_stopped_run_can_resume_on_another_device(store, discs, ocubox, monkeypatch):
    monkeypatch.setattr(jobs, "wake", lambda folder: None)
    prepare_run(store, "run", Settings(device="cuda")).cancel()
    resume = "train", store.folder, "--run", "run", "--resume", "--background", "--device"
    assert "no device" in ocubox(*resume, "tpu", fails=True).stderr
    ocubox(*resume, "cpu")
    run = Run(store.runs / "run")
    assert (run.settings, run.state().status) == (Settings(device="cpu"), Status.QUEUED)


class Held:
    """In place of a job's process."""

    code = None

    def poll(self):
        return self.code


def test_each_gpu_gets_one_job_and_a_labelling_aid_does_not_wait(store, discs, monkeypatch):
    started = {}

    def start(module, folder, log, environment):
        started[folder.name] = Held(), environment.get("CUDA_VISIBLE_DEVICES")
        return started[folder.name][0]

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(jobs, "wake", lambda folder: None)
    monkeypatch.setattr(jobs, "start_process", start)
    monkeypatch.setattr(jobs, "find_devices", lambda: TWO_GPUS)
    runs = {name: prepare_run(store, name, Settings()) for name in ("first", "second", "third")}
    jobs.submit(*runs.values(), prepare_run(store, "classical", Settings("daugman")))
    serving = Dispatcher(store.runs)
    serving.step()
    jobs.submit(prepare_run(store, "aid", Settings(quick=True)))
    serving.step()
    assert {name: gpus for name, (_, gpus) in started.items()} == {
        "first": None,
        "second": "1",
        "classical": "-1",
        "aid": "-1",
    }
    runs["second"].set_state(runs["second"].state()._replace(status=Status.FINISHED))
    started["second"][0].code = 0
    serving.step()
    assert started["third"][1] == "1" and runs["first"].state().status in ACTIVE


def test_a_named_device_waits_for_itself_and_a_schedulers_limits_hold():
    assert free_device("cuda", ["auto"], lambda: list(TWO_GPUS)) is None
    assert free_device("cuda:1", ["cuda:0"], lambda: list(TWO_GPUS)) == "cuda:1"
    assert free_device("auto", ["auto"], lambda: ["cpu"]) is None
    assert pinned_to("cuda:1", {"CUDA_VISIBLE_DEVICES": "4,6"}) == {"CUDA_VISIBLE_DEVICES": "6"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--model", "yolov9"], "choose one of"),
        (["--run", "../out"], "cannot name a run"),
        (["--size", "100"], "multiple of 32"),
        (["--database", "few"], "label more images"),
        (["--resume"], "needs the run's name"),
    ],
)
def test_a_refused_run_changes_nothing(store, tmp_path, ocubox, options, words):
    add_discs(store, tmp_path / "few", each=1, sides=None)
    assert words in ocubox("train", store.folder, *options, fails=True).stderr
    assert not list(store.runs.glob("*")) and not any(entry.image.split for entry in entries.iterate(store))


def test_a_full_disk_is_named_as_the_cause(store, discs, monkeypatch):
    run = prepare_run(store, "run", Settings())
    full = OSError(errno.ENOSPC, "No space left on device", str(run.checkpoint_path))
    monkeypatch.setattr("training.worker.load_fit", Mock(side_effect=full))
    assert "free some space" in work(run.folder).message
    run.set_state(State(Status.RUNNING))  # as a worker leaves it that could write nothing more
    monkeypatch.setattr("shutil.disk_usage", lambda folder: Mock(free=0))
    assert "is full" in jobs.why_stopped(run, run.state())


@pytest.mark.parametrize("name", ["nul", "COM1.txt", "a/b", "dot."])
def test_a_runs_name_must_suit_every_system(store, discs, name):
    with pytest.raises(OcuboxError, match="cannot name a run"):
        prepare_run(store, name, Settings())


def test_a_stopped_run_goes_on_after_its_images_were_relinked(store, queue, discs, tmp_path, ocubox):
    prepare_run(store, "run", Settings("daugman")).cancel()
    ocubox("relink", store.folder, (tmp_path / "discs").rename(tmp_path / "moved"))
    assert "discs" in ocubox("train", store.folder, "--run", "run", "--resume").stdout


def test_no_run_is_deleted_if_one_must_stay(store, discs, ocubox):
    prepare_run(store, "stopped", Settings()).cancel()
    prepare_run(store, "queued", Settings())
    said = ocubox("runs", store.folder, "--delete", "stopped", "--delete", "queued", fails=True).stderr
    assert "Nothing was deleted" in said and (store.runs / "stopped").is_dir()
