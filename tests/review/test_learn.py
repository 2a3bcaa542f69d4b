import json
import sys
from unittest.mock import Mock

import pytest

from dataset import entries
from dataset.boxes import Origin, Region
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from prefill.learnt import blind_share, is_automatic
from tests.review.helpers import IRIS, PERIOCULAR, FakeDetector, make_database, propose, use_fake_models
from tests.support import entry_of, eye, say
from training import aid, jobs
from training.aid_status import acceptance, blind_estimate
from training.audit import disagreements
from training.run import State, Status
from training.runs import delete_runs
from training.upkeep import Upkeep


@pytest.fixture
def instant(monkeypatch):
    """A submitted run finishes at once, with no training."""

    def submit(run):
        for each in (run, *run.rehearsals):
            each.model_path.touch()
        run.set_state(State(Status.FINISHED))

    monkeypatch.setattr("training.jobs.submit", submit)


@pytest.fixture
def labelled(store, tmp_path):
    database, images = make_database(store, tmp_path / "eyes", 72)
    for index, image in enumerate(images[:22]):
        say(store, image, eye(IRIS, PERIOCULAR, Origin.PAGE if index < 6 else Origin.DRAWN), blind=index > 19)
    return database, images


def now(store):
    return list_databases(store)[0]


def unseen(run, images):
    return [image for image in images if image.hash not in {sample.hash for sample in run.samples}]


def test_a_better_run_takes_over_and_the_user_can_go_back(store, labelled, instant, monkeypatch, ocubox):
    use_fake_models(monkeypatch, bundled=6)
    images = labelled[1]
    propose(store, images[-2:])
    assert "learn-eyes-1 took over" in ocubox("learn", store.folder).stdout
    assert now(store).model == "runs/learn-eyes-1"
    assert entry_of(store, images[-1]).proposal.model == "learn-eyes-1"
    assert "took over" in ocubox("status", store.folder).stdout

    assert "back to the bundled model" in ocubox("learn", store.folder, "--back").stdout
    assert now(store).model is None
    assert entry_of(store, images[-1]).proposal.model == "fake"
    assert "no earlier model" in ocubox("learn", store.folder, "--back", fails=True).stderr


def test_a_worse_run_does_not_take_over(store, labelled, instant, monkeypatch, ocubox):
    use_fake_models(monkeypatch, runs=6)
    assert "no better" in ocubox("learn", store.folder).stdout
    assert now(store).model is None


def test_held_back_labels_are_peoples_own_and_new_to_both_models(
    store, labelled, instant, monkeypatch, ocubox
):
    use_fake_models(monkeypatch, bundled=6)
    images = labelled[1]
    ocubox("learn", store.folder)
    run = aid.run_of(store, now(store))
    first, second = (set(unseen(rehearsal, images[:22])) for rehearsal in run.rehearsals)
    assert first | second == set(images[6:22]), "all that people made, and no accepted one"
    assert first & second == set(images[20:22]) and len(first) == len(second)
    assert aid.last_outcome(now(store)).images == 14, "less the best and the worst"
    assert unseen(run, images[:22]) == images[20:22], "only the blind ones stay unlearnt"

    assert "3 new ones" in ocubox("learn", store.folder).stderr
    for image in images[22:28]:
        say(store, image, eye(IRIS, PERIOCULAR, Origin.DRAWN))
    first, second = (unseen(each, images[:28]) for each in aid.begin(store, now(store)).rehearsals)
    assert {*first, *second} == set(images[20:28])


@pytest.mark.parametrize("loser", ["rehearsal", "learn"])
def test_both_a_run_and_its_rehearsals_must_win(store, labelled, instant, monkeypatch, ocubox, loser):
    wobbles = {"resources": 4, loser: 8}
    monkeypatch.setattr(
        "prefill.fill._load",
        lambda file, *_: FakeDetector(file.parent.name, wobbles.get(file.parent.name.split("-")[0], 0)),
    )
    assert "no better" in ocubox("learn", store.folder).stdout


def test_with_many_labels_there_is_no_rehearsal(store, tmp_path, monkeypatch):
    use_fake_models(monkeypatch)
    database, images = make_database(store, tmp_path / "eyes", 48)
    for image in images:
        say(store, image, eye(IRIS, PERIOCULAR, Origin.DRAWN))
    run = aid.begin(store, database)
    assert not run.rehearsals and len(unseen(run, images)) == 8


def test_a_blind_label_that_was_corrected_is_held_back_once(store, labelled, instant, monkeypatch, ocubox):
    use_fake_models(monkeypatch, bundled=6)
    say(store, labelled[1][21], eye(IRIS, PERIOCULAR, Origin.CORRECTED))
    assert "on 14 held-back labels" in ocubox("learn", store.folder).stdout
    assert labelled[1][21] in unseen(aid.run_of(store, now(store)), labelled[1])


def test_a_region_that_nobody_has_labelled_is_still_taught(store, tmp_path, monkeypatch):
    use_fake_models(monkeypatch)
    database, images = make_database(store, tmp_path / "eyes", 10)
    for image in images:
        say(store, image, eye(IRIS, None, Origin.IMPORTED), regions=(Region.IRIS,))
    for sample in aid.begin(store, database).samples:
        assert [mark.box for mark in sample.marks] == [IRIS, PERIOCULAR]
    assert entry_of(store, images[0]).regions == (Region.IRIS,)


def test_accepted_labels_alone_cannot_judge_a_run(store, tmp_path, monkeypatch, ocubox):
    use_fake_models(monkeypatch)
    _, images = make_database(store, tmp_path / "eyes", 12)
    for image in images:
        say(store, image, eye(IRIS, PERIOCULAR, Origin.PAGE))
    assert "too few labels" in ocubox("learn", store.folder).stderr
    assert not list(store.runs.glob("learn*"))


def test_without_torch_the_margins_are_fitted_and_the_extra_is_named(store, tmp_path, monkeypatch, ocubox):
    use_fake_models(monkeypatch)
    monkeypatch.setitem(sys.modules, "torch", None)
    _, images = make_database(store, tmp_path / "eyes", 4)
    for image in images:
        say(store, image, eye((56, 40, 104, 80), PERIOCULAR))
    result = ocubox("learn", store.folder)
    assert "iris +10% +0% +10% +0%" in result.stdout
    assert ".[train]" in result.stderr


def test_the_settings_are_set_from_the_command_line(store, labelled, ocubox):
    ocubox("learn", store.folder, "--blind", "5", "--no-automatic")
    assert (blind_share(now(store)), is_automatic(store, now(store))) == (0.05, False)
    ocubox("learn", store.folder, "--blind", "101", fails=True)
    ocubox("learn", store.folder, "--blind", "nan", fails=True)
    ocubox("learn", store.folder, "--blind", "5", "--back", fails=True)


def keep_up(upkeep):
    rounds = [upkeep.step()]
    while rounds[-1].more or any(each.training for each in rounds[-1].standings.values()):
        rounds.append(upkeep.step())
    return rounds


def test_the_app_learns_by_itself_and_not_again_until_corrections_double(
    store, labelled, instant, monkeypatch
):
    use_fake_models(monkeypatch, bundled=6)
    upkeep = Upkeep(store)
    assert [news for each in keep_up(upkeep) for news in each.news] == ["eyes: the proposals have improved"]
    assert now(store).model == "runs/learn-eyes-1"
    say(store, labelled[1][22], eye(IRIS, PERIOCULAR))
    keep_up(upkeep)
    assert [folder.name for folder in store.runs.glob("learn*")] == ["learn-eyes-1"]


def test_a_failed_run_is_reported_once_and_changes_nothing(store, labelled, monkeypatch):
    use_fake_models(monkeypatch)
    monkeypatch.setattr(
        "training.jobs.submit", lambda run: run.set_state(State(Status.FAILED, message="Full."))
    )
    upkeep = Upkeep(store)
    failures = [failure for each in (*keep_up(upkeep), *keep_up(upkeep)) for failure in each.failures]
    assert failures == ["Fine-tuning eyes stopped. Full."]
    assert (now(store).model, aid.trial_of(store, now(store))) == (None, None)


def test_a_run_that_takes_a_deleted_ones_name_is_queued_too(store, labelled, monkeypatch):
    use_fake_models(monkeypatch)
    monkeypatch.setattr("training.jobs.submit", submit := Mock())
    upkeep = Upkeep(store)
    for _ in range(2):
        run = aid.begin(store, now(store))
        upkeep.step()
        run.cancel()
        upkeep.step()
        delete_runs(store, [run])
    assert [call.args[0].name for call in submit.call_args_list] == ["learn-eyes-1"] * 2


def test_a_run_that_a_restart_killed_goes_on_when_the_project_is_opened(
    store, labelled, instant, monkeypatch
):
    use_fake_models(monkeypatch, bundled=6)
    aid.begin(store, labelled[0]).set_state(State(Status.RUNNING, "Training", 1, 4))
    assert not any(each.failures for each in keep_up(Upkeep(store)))
    assert now(store).model == "runs/learn-eyes-1"


def test_a_killed_run_does_not_go_on_with_a_subject_who_was_forgotten_since(
    store, labelled, instant, monkeypatch, ocubox
):
    use_fake_models(monkeypatch, bundled=6)
    run = aid.begin(store, labelled[0])
    run.set_state(State(Status.RUNNING, "Training", 1, 4))
    theirs = next(image for image in labelled[1] if image.hash == run.samples[0].hash)
    entries.update_images(store, [{"image_id": theirs.id, "subject": "ana"}])
    ocubox("forget", store.folder, "ana", "--yes")
    keep_up(Upkeep(store))
    assert run.state().status == Status.CANCELLED and now(store).model != f"runs/{run.name}"


def test_each_new_trouble_is_told_once(store, labelled, monkeypatch):
    upkeep, told = Upkeep(store), []
    for trouble in ("One.", "One.", "Another.", "Another."):
        monkeypatch.setattr("training.upkeep.calibrate", Mock(side_effect=OcuboxError(trouble)))
        told += upkeep.step(everything=True).failures
    assert told == ["One.", "Another."]


def test_an_audit_of_unplugged_images_says_so(store, labelled):
    labelled[0].root.rename(labelled[0].root.with_name("gone"))
    with pytest.raises(OcuboxError, match="plug in its drive"):
        disagreements(store, [labelled[0]], None)


def test_unplugged_images_leave_the_model_as_it_was(store, labelled, instant, monkeypatch):
    use_fake_models(monkeypatch, bundled=6)
    jobs.submit(run := aid.begin(store, labelled[0]))
    labelled[0].root.rename(labelled[0].root.with_name("gone"))
    with pytest.raises(OcuboxError, match="to compare the models"):
        aid.conclude(store, labelled[0], run)
    assert now(store).model is None


def test_the_blind_estimate_counts_only_blind_labels(store, tmp_path, monkeypatch, ocubox):
    use_fake_models(monkeypatch)
    database, images = make_database(store, tmp_path / "eyes", 14)
    propose(store, images)
    for index, image in enumerate(images[:10]):
        say(store, image, eye(IRIS if index < 8 else (60, 40, 80, 80), PERIOCULAR), blind=True)
    for index, image in enumerate(images[10:]):
        say(store, image, eye(IRIS, PERIOCULAR, Origin.PAGE if index else Origin.CORRECTED))
    estimate = blind_estimate(store, database)
    assert (estimate.images, estimate.right.value) == (10, 0.8)
    assert (estimate.right.low, estimate.right.high) == pytest.approx((0.490, 0.943), abs=0.001)
    iris = estimate.iou[Region.IRIS]
    assert iris.low < iris.value == pytest.approx(0.9) and iris.high > 0.9
    assert str(acceptance(store, database)) == "75% of the last 4 accepted unchanged"
    assert "80% of proposals are right (49% to 94%)" in ocubox("status", store.folder).stdout
    facts = json.loads(ocubox("status", store.folder, "--json").stdout)[0]["prefill"]
    assert (facts["accepted_unchanged"], facts["blind_estimate"]["images"]) == (0.75, 10)


def test_an_audit_ranks_the_worst_first_and_leaves_out_what_the_model_saw(store, labelled, monkeypatch):
    use_fake_models(monkeypatch)
    database, images = labelled
    run = aid.begin(store, database)
    run.model_path.touch()
    say(store, images[24], eye((60, 40, 100, 70), PERIOCULAR))
    say(store, images[25], eye((0, 0, 20, 20), PERIOCULAR))
    found = list(disagreements(store, [database], f"runs/{run.name}"))
    assert found[:2] == [images[25].id, images[24].id]
    shown = {entry.image.hash for entry in entries.fetch(store, found).values()}
    assert shown.isdisjoint(sample.hash for sample in run.samples)
