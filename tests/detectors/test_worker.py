"""Runs that are stopped, resumed, or cannot work."""

import shutil
import subprocess
import sys
import time

import pytest
import torch

from dataset.boxes import Region
from dataset.errors import OcuboxError
from training import catalog, devices
from training.catalog import check_run
from training.detectors import faster_rcnn, ocunet
from training.learner import Learner
from training.run import Run, Settings, Status
from training.worker import work


def at_step(monkeypatch, step, action):
    learn = Learner.learn

    def watched(learner, *batch):
        if learner.step == step:
            action()
        return learn(learner, *batch)

    monkeypatch.setattr(Learner, "learn", watched)
    monkeypatch.setattr("training.worker.REPORT_EVERY", 0)


def curve(run):
    return [(point.epoch, point.iou) for point in run.history()]


@pytest.mark.parametrize(
    ("precision", "recipe"), [(None, {}), (torch.bfloat16, {}), (None, {"muon": 1})], ids=["32", "16", "muon"]
)
def test_a_cancelled_run_resumes_to_the_very_same_model(new_run, monkeypatch, precision, recipe):
    if precision and not devices.reduced_precision(torch.device("cpu")):
        pytest.skip("this CPU trains in float32")
    monkeypatch.setattr("training.learner.reduced_precision", lambda device: precision)
    monkeypatch.setattr(ocunet, "RECIPE", ocunet.RECIPE._replace(**recipe))
    straight, stopped = new_run(name="straight", epochs=3), new_run(name="stopped", epochs=3)
    work(straight.folder)
    with monkeypatch.context() as patch:
        at_step(patch, 8, stopped.cancel)
        assert work(stopped.folder).status == Status.CANCELLED
    assert not stopped.model_path.exists()
    stopped.requeue()
    assert work(stopped.folder).status == Status.FINISHED
    assert "Resuming from step 9 of" in stopped.log_path.read_text()
    assert curve(stopped) == curve(straight)
    assert stopped.model_path.read_bytes() == straight.model_path.read_bytes()


def test_a_checkpoint_with_no_momenta_for_muon_resumes(new_run, monkeypatch):
    """Releases up to 0.3.0 saved such ones."""
    run = new_run("faster-rcnn", epochs=1)
    with monkeypatch.context() as patch:
        patch.setattr(faster_rcnn, "RECIPE", faster_rcnn.RECIPE._replace(muon=0))
        at_step(patch, 2, run.cancel)
        assert work(run.folder).status == Status.CANCELLED
    run.requeue()
    assert work(run.folder).status == Status.FINISHED
    assert "Resuming from step 3 of 6" in run.log_path.read_text()


def test_a_killed_worker_shows_as_killed_and_resumes(new_run, monkeypatch):
    run = new_run(epochs=10_000)
    with subprocess.Popen([sys.executable, "-P", "-m", "training.worker", run.folder]) as worker:
        try:
            while not run.checkpoint_path.exists():
                assert worker.poll() is None, run.log_path.read_text()
                time.sleep(0.1)
            assert run.state().status == Status.RUNNING
            with pytest.raises(OcuboxError, match="is training already"):
                work(run.folder)
        finally:
            worker.kill()
    assert run.state().status == Status.KILLED

    steps = []
    learn = Learner.learn
    monkeypatch.setattr("training.worker.REPORT_EVERY", 0)
    monkeypatch.setattr(
        Learner, "learn", lambda self, *b: steps.append(self.step) or run.cancel() or learn(self, *b)
    )
    run.requeue()
    assert work(run.folder).status == Status.CANCELLED
    assert steps[0] > 0


def test_a_damaged_checkpoint_means_a_new_start(new_run):
    run = new_run(epochs=1)
    run.checkpoint_path.write_bytes(b"half a file")
    assert work(run.folder).status == Status.FINISHED
    assert "checkpoint is damaged" in run.log_path.read_text()


def test_the_best_weights_on_validation_are_kept(new_run, monkeypatch):
    scores, seen = iter([0.5, 0.9, 0.7]), []

    def score(validation, network):
        seen.append({name: value.clone() for name, value in network.state_dict().items()})
        return {"iris": next(scores)}

    kept = {}
    monkeypatch.setattr("training.validation.Validation.score", score)
    monkeypatch.setattr("training.loop.MOST_POINTS", 3)
    monkeypatch.setattr("training.loop.export_onnx", lambda network, *_: kept.update(network.state_dict()))
    work(new_run(epochs=3).folder)
    assert [all(torch.equal(kept[name], each[name]) for name in each) for each in seen] == [
        False,
        True,
        False,
    ]


def test_running_out_of_memory_names_the_remedy(new_run, monkeypatch):
    at_step(monkeypatch, 1, lambda: torch.empty(2**60, dtype=torch.uint8))
    state = work(new_run(epochs=1).folder)
    assert state.status == Status.FAILED
    assert "out of memory" in state.message
    assert "smaller batch" in state.message


def test_a_loss_that_is_not_finite_stops_the_run(new_run, monkeypatch):
    monkeypatch.setattr(ocunet, "RECIPE", ocunet.RECIPE._replace(learning_rate=1e20))
    run = new_run(epochs=3)
    state = work(run.folder)
    assert state.status == Status.FAILED
    assert "no longer a finite number" in state.message
    assert not run.model_path.exists()


def test_a_backbone_that_cannot_be_downloaded(new_run, monkeypatch):
    def offline(*args, **options):
        raise OSError("no route")

    monkeypatch.setattr(faster_rcnn.timm, "create_model", offline)
    assert "could not be downloaded" in work(new_run("faster-rcnn", pretrained=True).folder).message


def test_a_stray_bad_file_is_left_out_but_a_lost_folder_stops_the_run(new_run, eyes, tmp_path):
    def losing(count):
        return [
            s._replace(path=str(tmp_path / f"lost{i}.jpg")) if i < count else s for i, s in enumerate(eyes)
        ]

    run = new_run(name="one", samples=losing(1), epochs=1)
    assert work(run.folder).status == Status.FINISHED
    assert run.log_path.read_text().count("lost0.jpg: the file is missing. It is left out.") == 1

    run = new_run(name="many", samples=losing(10), epochs=1)
    assert "Too many images cannot be read" in work(run.folder).message
    for index in range(10):
        shutil.copy(eyes[index].path, tmp_path / f"lost{index}.jpg")
    run.requeue()
    assert work(run.folder).status == Status.FINISHED


def test_another_image_under_the_same_name_does_not_get_the_old_boxes(new_run, eyes):
    run = new_run(samples=[eyes[0]._replace(path=eyes[1].path), *eyes[2:]], epochs=1)
    assert work(run.folder).status == Status.FINISHED
    assert "it has changed since it was labelled. It is left out." in run.log_path.read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings("yolov9000"), "no model called 'yolov9000'"),
        (Settings(size=100), "multiple of 32"),
        (Settings(epochs=0), "at least 1"),
        (Settings(device="gpu"), "no device 'gpu'"),
        (Settings("yolov2", pretrained=True), "no pretrained backbone"),
        (Settings("ultralytics:yolo26n.pt"), "downloads no weights"),
    ],
)
def test_settings_that_cannot_work_are_refused(eyes, settings, message):
    with pytest.raises(OcuboxError, match=message):
        check_run(settings, eyes)


def test_too_few_labels(eyes):
    irises = [sample._replace(marks=sample.marks[:1]) for sample in eyes[4:]]
    with pytest.raises(OcuboxError, match=r"4 images with a box for periocular.*label more"):
        check_run(Settings(regions=(Region.PERIOCULAR,)), eyes[:4] + irises)


def test_a_missing_extra_names_the_command_that_installs_it(eyes, monkeypatch):
    model = catalog.MODELS["ultralytics:yolo26n"]._replace(modules=("not_installed",))
    monkeypatch.setitem(catalog.MODELS, "ultralytics:yolo26n", model)
    with pytest.raises(OcuboxError, match=r'pip install "\.\[ultralytics\]"'):
        check_run(Settings("ultralytics:yolo11n"), eyes)


def test_a_device_that_is_not_there(new_run):
    assert "finds no device 'cuda:99'" in work(new_run(device="cuda:99").folder).message
    assert devices.usable_devices()[-1] == torch.device("cpu")


def test_a_folder_that_is_no_run_or_a_newer_one(new_run, tmp_path):
    with pytest.raises(OcuboxError, match="is not a run"):
        Run(tmp_path)
    for foreign in ('{"accuracy": 0.9}', "[]"):
        (tmp_path / "run.json").write_text(foreign)
        with pytest.raises(OcuboxError, match="is not a run"):
            Run(tmp_path)
    file = new_run().folder / "run.json"
    file.write_text(file.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(OcuboxError, match="newer Ocubox"):
        Run(file.parent)


def test_a_damaged_state_leaves_a_run_resumable_or_finished(new_run):
    run = new_run()
    (run.folder / "state.json").write_text("{")
    assert run.state().status == Status.KILLED
    run.model_path.touch()
    assert run.state().status == Status.FINISHED


def test_a_worker_needs_neither_the_store_nor_qt():
    modules = ", ".join(sorted({model.fit.partition(":")[0] for model in catalog.MODELS.values()}))
    code = f"import sys, training.worker, {modules}; print({{'sqlalchemy', 'PySide6'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "set()"
