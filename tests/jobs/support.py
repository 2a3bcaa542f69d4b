"""Labelled discs that any model finds, runs that need no training, and waiting for jobs."""

import time
import zlib
from contextlib import suppress

import cv2
import numpy as np
import psutil

from dataset import entries
from dataset.adding import add_folder
from dataset.boxes import REGIONS
from dataset.images import encode_image
from tests.support import eye, say
from training import jobs
from training.manifest import to_sample
from training.predictions import store_predictions
from training.run import Run, Settings, State, Status
from training.runs import ACTIVE, list_runs

SIDES = ("train", "test", "train", "test", "val")


def add_discs(store, folder, subjects="abcde", each=3, sensors=("one",), regions=REGIONS, sides=SIDES):
    """A database named after its folder. The subjects take the sides by turns. Returns its entries."""
    boxes = {}
    for sensor in sensors:
        for subject in subjects:
            for number in range(each):
                path = f"{sensor}/{subject}/{number}.png"
                boxes[path] = _draw(folder / path, zlib.crc32(f"{folder.name}/{path}".encode()))
    database = add_folder(store, folder, layout="{sensor}/{subject}/*", regions=regions).database
    selection = entries.Selection((database.id,))
    for entry in entries.iterate(store, selection):
        marks = [mark for mark in eye(*boxes[entry.image.path]) if mark.region in regions]
        say(store, entry.image, marks, regions=regions)
        if sides:
            side = sides[subjects.index(entry.image.subject) % len(sides)]
            entries.update_images(store, [{"image_id": entry.image.id, "split": side}])
    return list(entries.iterate(store, selection))


def _draw(file, seed):
    random = np.random.default_rng(seed)
    x, y, radius = (int(random.integers(*span)) for span in ((38, 58), (28, 44), (11, 14)))
    pixels = random.integers(140, 150, (72, 96), np.uint8)
    cv2.ellipse(pixels, (x, y), (2 * radius, radius + 4), 0, 0, 360, 225, -1)
    cv2.circle(pixels, (x, y), radius, 70, -1)
    cv2.circle(pixels, (x, y), radius // 3, 15, -1)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(encode_image(pixels))
    return [
        (x - across, y - down, x + across, y + down)
        for across, down in ((radius, radius), (2 * radius, radius + 4))
    ]


def finished_run(store, database, trained_on, predictions, name="run", **settings):
    """A run as a worker would leave it, with boxes stored for these entries' images in place of a model."""
    samples = [to_sample(database, entry, REGIONS, entry.image.split or "train") for entry in trained_on]
    run = Run.create(store.runs / name, Settings(**settings), samples)
    run.model_path.write_bytes(name.encode())
    run.set_state(State(Status.FINISHED))
    store_predictions(run, {entry.image.hash: tuple(marks) for entry, marks in predictions})
    return run


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def process_of(folder):
    """The job that trains this run's folder, or the dispatcher of this folder of runs."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or [""]
        if words[-1] == str(folder) and words[-2].startswith("training."):
            return process
    return None


def steps_done(run):
    state = run.state()
    assert state.status in ACTIVE, (state, run.log_path.read_text())
    return state.done if (state.status, state.step) == (Status.RUNNING, "Training") else 0


def end_jobs(store):
    """So that no test, passed or failed, leaves a process behind."""
    for run in list_runs(store):
        run.cancel()
        with suppress(psutil.NoSuchProcess):
            if process := process_of(run.folder):
                process.kill()
    if jobs.read_tickets(store.runs):
        jobs.wake(store.runs)
        wait_for(lambda: not jobs.read_tickets(store.runs))
