import json

import pytest

from dataset import entries, labels
from dataset.adding import add_folder
from dataset.boxes import Box, Origin, Region
from dataset.databases import list_databases
from dataset.entries import Selection
from dataset.revisions import OPINION_NOTE, State, Verdict
from dataset.team.conflicts import list_conflicts
from dataset.team.merging import merge
from dataset.team.opinions import ask_for_opinions, compare_opinions
from dataset.team.volunteers import list_volunteers
from tests.support import entry_of, eye, say, write_image

WIDER = eye(iris=(24, 16, 56, 32))


def queue(store, volunteer):
    return list(entries.iterate(store, Selection(to_do=True, volunteer=volunteer)))


def test_real_disagreement_is_queued_and_settled_by_picking_or_averaging(any_store, images, handout, ocubox):
    theirs = handout("Ana")
    for image in images[:3]:
        say(any_store, image, eye(), author="Lead")
    say(theirs, images[0], WIDER, author="Ana")
    say(theirs, images[1], verdict=Verdict.NO_EYE, author="Ana")
    say(theirs, images[2], eye(iris=(24, 16, 41, 32)), author="Ana")
    assert merge(any_store, [theirs.folder]).conflicts == 2
    assert [conflict.image for conflict in list_conflicts(any_store)] == images[:2]
    assert "24,16,56,32" in ocubox("conflicts", any_store.folder).stdout

    ocubox("conflicts", any_store.folder, images[0].path, "--average")
    assert "pick one" in ocubox("conflicts", any_store.folder, images[1].path, "--average", fails=True).stderr
    ocubox("conflicts", any_store.folder, images[1].path, "--pick", 1)
    assert entry_of(any_store, images[0]).marks[0].box == Box(24, 16, 48, 32)
    assert entry_of(any_store, images[1]).state == State.NO_EYE
    assert merge(any_store, [theirs.folder]).conflicts == 0


def test_a_share_of_the_labels_goes_to_someone_else(any_store, images):
    for image in images:
        say(any_store, image, eye(), author="Ana")
    databases = list_databases(any_store)
    assert [ask_for_opinions(any_store, databases, percent, "Lead") for percent in (25, 25, 50)] == [3, 0, 3]
    asked = queue(any_store, "Ben")
    assert len(asked) == 6 and all(entry.asks_opinion_of("Ben") for entry in asked)
    assert queue(any_store, "Ana") == [] and entries.count(any_store, Selection(to_do=True)) == 0

    say(any_store, asked[0].image, WIDER, Verdict.DRAFT, "Ben", blind=True, note=OPINION_NOTE)
    assert not entry_of(any_store, asked[0].image).drafted
    opinion = say(any_store, asked[0].image, WIDER, Verdict.SECOND_OPINION, "Ben", blind=True)
    assert queue(any_store, "Ben") == asked[1:] and entry_of(any_store, asked[0].image).marks == eye()
    say(any_store, asked[0].image, verdict=Verdict.UNDO, author="Ben", undoes=opinion.id)
    assert len(queue(any_store, "Ben")) == 6


def test_agreement_and_page_errors_from_a_worked_case(any_store, images, handout, ocubox):
    for image in images:
        say(any_store, image, eye(origin=Origin.PAGE), author="Ana")
    ocubox("ask", any_store.folder, "--percent", 33)
    theirs = handout("Ben")
    asked = [entry.image for entry in queue(theirs, "Ben")]
    for image, marks in zip(asked, [WIDER, eye(), eye(), eye()], strict=True):
        say(theirs, image, marks, Verdict.SECOND_OPINION, "Ben", blind=True)
    merge(any_store, [theirs.folder])
    say(any_store, asked[0], WIDER, author="Lead")  # a later correction does not flatter the pair

    pairs, (errors,) = compare_opinions(any_store, list_databases(any_store))
    assert [pair[1:] for pair in pairs] == [
        (("Ana", "Ben"), Region.IRIS, 4, 0.875, 0.75),
        (("Ana", "Ben"), Region.PERIOCULAR, 4, 1.0, 1.0),
    ]
    assert errors[1:] == pytest.approx((11, 4, 1, 0.25, 0.0456, 0.6994), abs=1e-4)
    assert "about 3 of the 11 labels" in ocubox("team", any_store.folder).stdout
    assert json.loads(ocubox("team", any_store.folder, "--json").stdout)["agreement"][0]["iou"] == 0.875


def test_count_and_pace_leave_out_breaks_undos_and_imports(any_store, images):
    seconds = [0, 10, 20, 5000, 5010, 5020]
    said = [
        image.revise([], "Ana", Verdict.CONFIRMED, eye())._replace(time=time)
        for image, time in zip(images, seconds, strict=False)
    ]
    undo = images[5].revise(said[-1:], "Ana", Verdict.UNDO, undoes=said[-1].id)._replace(time=5030)
    labels.append(any_store, [*said, undo])
    say(any_store, images[7], eye(origin=Origin.IMPORTED), author=labels.IMPORTER, note="boxes.csv")
    assert list_volunteers(any_store, list_databases(any_store)) == [("Ana", 5, 0, 360, 0)]


def test_each_region_counts_for_the_person_who_drew_it(any_store, images):
    say(any_store, images[0], eye(), author="Ana")
    say(any_store, images[0], WIDER[:1], author="Ben", regions=[Region.IRIS])
    say(any_store, images[0], eye(), Verdict.SECOND_OPINION, "Cy", blind=True)
    pairs, _ = compare_opinions(any_store, list_databases(any_store))
    assert [pair[1:3] for pair in pairs] == [(("Ana", "Cy"), Region.PERIOCULAR), (("Ben", "Cy"), Region.IRIS)]


def dispute(store, image):
    versions = {"Ana": eye(), "Ben": WIDER}
    labels.append(
        store, [image.revise([], name, Verdict.CONFIRMED, marks) for name, marks in versions.items()]
    )


def test_boxes_from_before_a_file_changed_still_wait_once_they_are_chosen(
    any_store, images, tmp_path, ocubox
):
    for image in images[:3]:
        dispute(any_store, image)
        write_image(tmp_path / "eyes" / image.path, seed=image.id)
    add_folder(any_store, tmp_path / "eyes")
    ocubox("conflicts", any_store.folder, images[0].path, "--pick", 1)
    ocubox("conflicts", any_store.folder, images[1].path, "--average")
    ocubox("history", any_store.folder, images[2].path, "--restore", 1)
    assert {entry_of(any_store, image).state for image in images[:3]} == {State.CHANGED}


def test_a_pick_leaves_a_region_that_was_labelled_since(any_store, images, ocubox):
    dispute(any_store, images[0])
    later = say(any_store, images[0], eye(None, (2, 2, 60, 44)), regions=[Region.PERIOCULAR])
    ocubox("conflicts", any_store.folder, images[0].path, "--pick", 2)
    assert entry_of(any_store, images[0])[1:3] == (State.LABELLED, (WIDER[0], *later.marks))


def test_the_opinion_of_someone_whose_version_was_picked_is_no_second_one(any_store, images, handout, ocubox):
    dispute(any_store, images[0])
    ocubox("conflicts", any_store.folder, images[0].path, "--pick", 1, "--author", "Lead")
    ocubox("ask", any_store.folder, "--percent", 100)
    assert not any(entry.wants_opinion for entry in queue(handout("Ana"), "Ana"))
    say(any_store, images[0], eye(), Verdict.SECOND_OPINION, "Ana", blind=True)
    assert compare_opinions(any_store, list_databases(any_store)) == ([], [])
