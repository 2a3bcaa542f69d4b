import shutil
import sqlite3
from contextlib import closing

import pytest

from dataset import entries, labels, outbox
from dataset.adding import add_folder
from dataset.databases import list_databases
from dataset.entries import Selection
from dataset.errors import OcuboxError
from dataset.forgetting import find_subject, forget
from dataset.maintenance import relink, remove_database
from dataset.markers import STORE_FILE
from dataset.project import create_project, open_project
from dataset.records import Proposal
from dataset.revisions import State, Verdict
from dataset.team.handouts import handed_out, recall
from dataset.team.instructions import Instructions, read_instructions, write_instructions
from dataset.team.merging import merge
from dataset.team.shares import Share
from prefill.detector import BUNDLED_MODEL
from prefill.fill import proposer, use_model
from tests.support import entry_of, eye, say, write_image


def queue(store, volunteer="lead"):
    return [entry.image for entry in entries.iterate(store, Selection(to_do=True, volunteer=volunteer))]


def test_volunteers_get_whole_subjects_that_nobody_else_has(any_store, images, handout):
    first, second = queue(handout("Ana", 4)), queue(handout("Ben", 1))
    assert (len(first), len(second), len(queue(any_store))) == (6, 3, 3)
    assert len({image.subject for image in first}) == 2 and not set(first) & set(second)
    assert handed_out(any_store) == {"Ana": 6, "Ben": 3}
    assert queue(handout("Ben", 1)) == second  # a lost hand-out can be made again
    assert recall(any_store, "Ana") == 6 and len(queue(any_store)) == 9


def test_a_handout_works_far_from_the_project(any_store, images, handout, tmp_path):
    shutil.copy(BUNDLED_MODEL, tmp_path / "own.onnx")
    database = use_model(any_store, list_databases(any_store)[0], tmp_path / "own.onnx")
    name = proposer(any_store, database)
    entries.save_proposals(any_store, [(image.id, Proposal(eye(origin=None), 0.5, name)) for image in images])
    say(any_store, images[0], eye())
    write_instructions(any_store, Instructions("Take in the brow.", (images[0].id,)))
    (made := handout("Ana", with_images=True)).close()
    made.folder.rename(tmp_path / "laptop")
    (tmp_path / "own.onnx").unlink()
    shutil.rmtree(tmp_path / "eyes")

    with open_project(tmp_path / "laptop") as theirs:
        (database,) = list_databases(theirs)
        assert proposer(theirs, database) == name
        assert all((database.root / e.image.path).exists() and e.proposal for e in entries.iterate(theirs))
        assert read_instructions(theirs) == ("Take in the brow.", (images[0].id,))
        assert entry_of(theirs, images[0]).marks == eye()
        with pytest.raises(OcuboxError, match="is a hand-out"):
            add_folder(theirs, database.root)


def test_a_handout_holds_nothing_of_other_subjects_and_can_be_relinked(any_store, images, handout, tmp_path):
    theirs = handout("Ana", 1)
    shutil.copytree(tmp_path / "eyes", tmp_path / "their copy")
    relink(theirs, list_databases(theirs), tmp_path / "their copy")
    own = queue(theirs)
    assert len(own) == 3 and list_databases(theirs)[0].root == tmp_path / "their copy"
    theirs.close()
    data = (theirs.folder / STORE_FILE).read_bytes()
    assert [image for image in images if image.hash.encode() in data] == own


def test_half_done_work_merges_while_the_handout_is_open_and_again_later(any_store, images, handout, ocubox):
    theirs = handout("Ana")
    say(theirs, images[0], eye(), author="Ana")
    say(theirs, images[1], eye(), Verdict.DRAFT, author="Ana")
    assert "Merged 2 edits on 2 images" in ocubox("merge", any_store.folder, theirs.folder).stdout
    assert merge(any_store, [theirs.folder]).revisions == 0
    assert handed_out(any_store) == {"Ana": 11}
    with outbox.Outbox(theirs.folder) as box:
        box.keep([images[1].revise(labels.history(theirs, images[1].id), "Ana", Verdict.NO_EYE)])
    assert merge(any_store, [theirs.folder / STORE_FILE]).revisions == 1
    assert [entry_of(any_store, image).state for image in images[:3]] == [
        State.LABELLED,
        State.NO_EYE,
        State.TODO,
    ]


def test_a_history_that_spans_several_pages_merges_whole(any_store, images, handout, monkeypatch):
    monkeypatch.setattr("dataset.listing._PAGE", 2)
    theirs = handout("Ana")
    for edge in range(10, 13):
        for image in images[:3]:
            say(theirs, image, eye(iris=(edge, 16, 40, 32)))
    assert merge(any_store, [theirs.folder]) == (9, 3, 0, 0)
    assert [entry_of(any_store, image).marks for image in images[:3]] == [eye(iris=(12, 16, 40, 32))] * 3


def test_a_forgotten_subject_does_not_come_back(any_store, images, handout):
    theirs = handout("Ana")
    for image in images:
        say(theirs, image, eye())
    forget(any_store, find_subject(any_store, "a"))
    assert merge(any_store, [theirs.folder])[:3] == (9, 9, 3)
    assert {entry.image.subject for entry in entries.iterate(any_store)} == set("bcd")


def test_work_finds_its_images_in_a_database_that_was_added_again(any_store, images, handout, tmp_path):
    theirs = handout("Ana")
    say(theirs, images[4], eye())
    remove_database(any_store, list_databases(any_store)[0])
    add_folder(any_store, tmp_path / "eyes")
    merge(any_store, [theirs.folder])
    assert [entry.image.path for entry in entries.iterate(any_store) if entry.marks] == [images[4].path]


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def edit(statement):
    def run(file):
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute(statement)

    return run


@pytest.mark.parametrize(
    "damage",
    [
        cut,
        lambda file: file.write_bytes(b""),
        edit("DELETE FROM revisions WHERE verdict = 'draft'"),
        edit("UPDATE revisions SET marks = '[[\"iris\", 1'"),
        edit("UPDATE revisions SET marks = replace(marks, '56', '956')"),
    ],
)
def test_a_damaged_handout_is_refused_with_nothing_changed(any_store, images, handout, damage, monkeypatch):
    monkeypatch.setattr("dataset.listing._PAGE", 1)
    good, bad = handout("Ana", 1), handout("Ben", 1)
    for theirs in (good, bad):
        say(theirs, image := queue(theirs)[0], eye(), Verdict.DRAFT)
        say(theirs, image, eye())
        theirs.close()
    damage(bad.folder / STORE_FILE)
    with pytest.raises(OcuboxError, match="is damaged, so nothing was merged"):
        merge(any_store, [good.folder, bad.folder])
    assert not labels.histories(any_store, [image.id for image in images])


def test_a_handout_of_another_project_is_refused(any_store, images, handout, tmp_path):
    theirs = handout("Ana")
    say(theirs, images[0], eye())
    with create_project(tmp_path / "other") as other:
        add_folder(other, tmp_path / "eyes")
        with pytest.raises(OcuboxError, match="another project"):
            merge(other, [theirs.folder])
        assert entry_of(other, images[0]).state == State.TODO


def test_a_handout_that_fails_leaves_no_folder_and_holds_nothing(any_store, images, handout, tmp_path):
    (tmp_path / "eyes" / images[-1].path).unlink()
    with pytest.raises(OcuboxError, match="is missing"):
        handout("Ana", with_images=True)
    assert not list(tmp_path.glob("Ana*")) and not handed_out(any_store)


def test_others_write_while_the_images_are_copied_and_the_share_follows(any_store, images, handout):
    first = queue(handout("Ana", 4))
    recall(any_store, "Ana")
    withdrawn = []

    def meanwhile(step, done, total):
        if step == "Copying images" and not withdrawn:
            withdrawn.append(first[0].subject)
            with open_project(any_store.folder) as other:
                with other.write(patience=0):
                    erasure = find_subject(other, withdrawn[0])
                forget(other, erasure)

    theirs = handout("Ana", 4, with_images=True, progress=meanwhile)
    share = queue(theirs)
    assert len(share) == handed_out(any_store)["Ana"] == 6 and set(share) & set(first) == set(first[3:])
    assert {file.name for file in theirs.folder.rglob("*.png")} == {image.path for image in share}


def test_relinking_a_handout_one_folder_too_high_is_refused(images, handout, tmp_path):
    theirs = handout("Ana")
    shutil.copytree(tmp_path / "eyes", tmp_path / "data" / "eyes")
    with pytest.raises(OcuboxError, match=r"give the folder that holds a_0\.png"):
        relink(theirs, list_databases(theirs), tmp_path / "data")


def test_merging_the_wrong_way_round_is_refused(any_store, images, handout):
    (theirs := handout("Ana")).close()
    with (
        open_project(theirs.folder) as theirs,
        pytest.raises(OcuboxError, match="name the lead's project first"),
    ):
        merge(theirs, [any_store.folder])


def test_a_share_does_not_give_a_subject_the_images_that_have_none():
    assert Share([1, 2, 3], [], 1, 0).summary() == "3 images of 1 subject to label"
    assert Share([1, 2, 3], [], 1, 1).summary() == "3 images of 1 subject and of unknown ones to label"


def test_a_file_that_has_changed_is_not_handed_out(images, handout, tmp_path):
    write_image(tmp_path / "eyes" / images[0].path, seed=1)
    with pytest.raises(OcuboxError, match="it has changed"):
        handout("Ana", with_images=True)


def test_new_instructions_keep_their_examples(any_store, images, ocubox):
    say(any_store, images[0], eye())
    ocubox("instructions", any_store.folder, "--example", images[0].path)
    assert "Example" in ocubox("instructions", any_store.folder, "Mind the brow").stdout
    assert ocubox("instructions", any_store.folder, "--no-examples").stdout == "Mind the brow\n"
