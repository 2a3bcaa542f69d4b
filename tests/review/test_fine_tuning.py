"""With the bundled model, the demo's rendered eyes and the real queue."""

from dataclasses import replace
from statistics import fmean

import pytest

import resources
from dataset import entries
from dataset.adding import add_folder
from dataset.boxes import Mark, Origin, Region, agreement, boxes_of
from dataset.databases import list_databases
from dataset.proposals import offered
from prefill.calibration import calibrate
from prefill.fill import prefill
from tests.support import say
from training import aid, manifest
from training.run import Status
from training.runs import list_runs


@pytest.fixture
def tight_team(store):
    """The team boxes the visible iris and the eye opening. It has done all but the last 8 images with one eye."""
    prefill(store, [add_folder(store, resources.FOLDER / "demo").database])
    wanted = {
        entry.image: [Mark(mark.region, mark.tight, Origin.CORRECTED) for mark in entry.proposal.marks]
        for entry in entries.iterate(store)
        if len(entry.proposal.marks) == 2 and all(mark.tight for mark in entry.proposal.marks)
    }
    for image in list(wanted)[:-8]:
        say(store, image, wanted.pop(image))

    def fit(region):
        database, found = list_databases(store)[0], entries.fetch(store, [image.id for image in wanted])
        return fmean(
            agreement(boxes_of(marks, region), boxes_of(offered(found[image.id], database), region))
            for image, marks in wanted.items()
        )

    return fit


def test_margins_alone_take_on_a_tight_style(store, tight_team):
    assert tight_team(Region.IRIS) < 0.8 and tight_team(Region.PERIOCULAR) < 0.5
    calibrate(store, list_databases(store)[0])
    assert tight_team(Region.IRIS) > 0.95 and tight_team(Region.PERIOCULAR) > 0.95


def test_learn_trains_a_run_and_judges_it(store, tight_team, ocubox, monkeypatch):
    def brief(folder, settings, samples):
        return manifest.create_run(folder, replace(settings, epochs=2, device="cpu"), samples)

    monkeypatch.setattr("training.aid.create_run", brief)
    ocubox("learn", store.folder)
    (run,), database = list_runs(store), list_databases(store)[0]
    outcome = aid.last_outcome(database)
    assert run.settings.quick and run.state().status == Status.FINISHED
    assert len({each.model_path.read_bytes() for each in (run, *run.rehearsals)}) == 3
    assert not list(run.folder.rglob("*.safetensors"))
    assert outcome.images == len(run.samples) - 2 and 0.5 < outcome.after < outcome.before
    assert database.model is None, "the labels are the bundled model's own boxes, so nothing beats it"
