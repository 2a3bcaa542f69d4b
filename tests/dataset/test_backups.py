import os
import shutil
from itertools import product
from random import Random
from unittest.mock import Mock

import pytest
from sqlalchemy import delete

from dataset import backups, entries, labels
from dataset.backups import back_up, back_up_if_due, list_backups
from dataset.boxes import REGIONS, Region
from dataset.cancelling import watched_by
from dataset.databases import list_databases, update_database
from dataset.errors import OcuboxError
from dataset.maintenance import remove_database
from dataset.markers import STORE_FILE
from dataset.outbox import Outbox, waiting
from dataset.project import open_project
from dataset.releases import create_release, delete_release, list_releases, release_contents
from dataset.restoring import restore
from dataset.revisions import State, Verdict
from dataset.schema import revisions
from dataset.store import StoreError
from dataset.team.handouts import hand_out, handed_out
from dataset.team.merging import merge
from tests.support import add_images, entry_of, eye, say, write_image


@pytest.fixture
def images(store, tmp_path):
    """One labelled before the backup, and one after it."""
    before, after = add_images(store, tmp_path / "eyes", ["before.png", "after.png"]).values()
    say(store, before, eye())
    back_up(store, "asked")
    say(store, after, eye())
    return before, after


def root_page(store, name):
    with store.read() as connection:
        return connection.exec_driver_sql(
            "SELECT rootpage FROM sqlite_master WHERE name = ?", (name,)
        ).scalar()


def damage(store, page):
    store.close()
    with (store.folder / STORE_FILE).open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def test_backups_are_made_when_due_and_rotate(store, images, monkeypatch):
    assert back_up_if_due(store) is None
    monkeypatch.setattr(backups, "EVERY_SECONDS", -1)
    assert back_up_if_due(store) == list_backups(store.folder)[0]
    of_another_day = list_backups(store.folder)[-1].rename(
        store.folder / "backups" / "20200101-0-asked.sqlite"
    )
    made = [back_up(store, "asked") for _ in range(7)]
    assert list_backups(store.folder) == [*made[:1:-1], of_another_day]


def test_attempts_at_an_upgrade_push_out_no_backup_and_the_last_one_stays(store, images):
    earlier = list_backups(store.folder)
    *_, last = (back_up(store, backups.BEFORE_UPGRADE) for _ in range(7))
    assert list_backups(store.folder) == [last, *earlier]
    later = [back_up(store, "asked") for _ in range(7)]
    assert list_backups(store.folder) == [*later[:1:-1], last]


def test_a_backup_is_of_one_moment_though_others_write_between_its_steps(store, images, monkeypatch):
    monkeypatch.setattr(backups, "_PAGES", 5)
    steps = []

    def meanwhile(step, done, total):
        if step == "Backing up":
            steps.append(done)
            if len(steps) < 3:
                say(store, images[0], eye(iris=(1, 1, 9, 9)))

    with watched_by(meanwhile):
        name = back_up(store, "asked").name
    assert len(steps) > 3 and steps == sorted(set(steps))
    store.close()
    restore(store.folder, name)
    assert entry_of(store, images[0]).marks == eye()


def test_a_store_that_cannot_be_opened_names_the_remedy_and_the_remedy_works(store, images, ocubox):
    damage(store, 1)
    assert "ocubox restore" in ocubox("status", store.folder, fails=True).stderr
    assert "may be lost" in ocubox("restore", store.folder).stdout
    with open_project(store.folder) as restored:
        assert entry_of(restored, images[0]).marks == eye()


def test_edits_newer_than_the_backup_are_rescued_and_the_damage_is_not_backed_up(store, images):
    damage(store, root_page(store, "images"))
    with pytest.raises(StoreError, match="damaged"):
        back_up(store, "asked")
    assert restore(store.folder)[2:] == (1, 0, True, False)
    with open_project(store.folder) as restored:
        assert [entry_of(restored, image).marks for image in images] == [eye(), eye()]


def test_going_back_to_a_named_backup_keeps_the_store_that_it_replaces(store, images):
    name = list_backups(store.folder)[0].name
    with pytest.raises(OcuboxError, match="is open"):
        restore(store.folder, name)
    store.close()
    replaced = restore(store.folder, name).replaced
    with open_project(store.folder) as restored:
        assert entry_of(restored, images[1]).state == State.TODO
    restore(store.folder, replaced.name)
    assert entry_of(store, images[1]).state == State.LABELLED


def test_a_sound_store_is_left_as_it_is(store, images, ocubox):
    store.close()
    before = (store.folder / STORE_FILE).read_bytes()
    assert "nothing was changed" in ocubox("restore", store.folder).stdout
    assert (store.folder / STORE_FILE).read_bytes() == before


@pytest.mark.parametrize("damaged", ["images_by_state", "released"])
def test_recovery_keeps_later_subjects_splits_names_and_releases(store, images, damaged):
    entries.update_images(store, [{"image_id": images[0].id, "subject": "7", "split": "val"}])
    update_database(store, list_databases(store)[0], name="renamed")
    create_release(store, "v1")
    store.set_setting("new", 1)
    before = list(entries.iterate(store)), list_databases(store), store.setting("new")
    frozen = release_contents(store, "v1")
    damage(store, root_page(store, damaged))
    summary = " ".join(restore(store.folder).summary())
    assert (list(entries.iterate(store)), list_databases(store), store.setting("new")) == before
    if damaged == "released":
        assert "releases or settings from since that backup may be lost" in summary and not list_releases(
            store
        )
    else:
        assert "lost" not in summary and release_contents(store, "v1") == frozen


def test_recovery_keeps_a_database_that_was_added_and_labelled_after_the_backup(store, images, tmp_path):
    late = add_images(store, tmp_path / "late", ["late.png"])["late.png"]
    say(store, late, eye())
    damage(store, root_page(store, "images_by_state"))
    assert restore(store.folder).rescued == 2
    assert entry_of(store, late)[:3] == (late, State.LABELLED, eye())


def test_recovery_counts_the_edits_whose_images_are_lost(store, images, tmp_path, ocubox):
    say(store, add_images(store, tmp_path / "late", ["late.png"])["late.png"], eye())
    damage(store, root_page(store, "images"))
    assert "Left out 1 edit" in ocubox("restore", store.folder).stdout


def test_a_gap_in_a_rescued_history_makes_no_conflict_and_spoils_no_handout(store, images, tmp_path):
    lost = say(store, images[0], eye(), Verdict.DRAFT)
    say(store, images[0], eye(periocular=None), regions=[Region.IRIS])
    last = say(store, images[0], eye(iris=(10, 10, 20, 20)))
    say(store, images[0], eye(), Verdict.DRAFT)
    with store.write() as connection:
        connection.execute(delete(revisions).where(revisions.c.id == lost.id))
    damage(store, root_page(store, "images_by_state"))
    restore(store.folder)
    assert entry_of(store, images[0])[1:3] == (State.LABELLED, last.marks)
    hand_out(store, tmp_path / "ana", "Ana", list_databases(store))
    assert merge(store, [tmp_path / "ana"]).revisions == 0


def test_a_damaged_backup_is_passed_over_and_never_takes_the_stores_place(store, images):
    bad = back_up(store, "asked")
    bad.write_bytes(bad.read_bytes()[:8192])
    damage(store, root_page(store, "images_by_state"))
    with pytest.raises(OcuboxError, match="is damaged"):
        restore(store.folder, bad.name)
    assert restore(store.folder).backup != bad
    assert [entry_of(store, image).marks for image in images] == [eye(), eye()]


def test_no_id_is_used_twice_after_going_back(store, images, tmp_path):
    gone = add_images(store, tmp_path / "gone", ["a.png"])["a.png"]
    store.close()
    restore(store.folder, list_backups(store.folder)[0].name)
    new = add_images(store, tmp_path / "new", ["a.png"])["a.png"]
    assert new.id > gone.id and new.database_id > gone.database_id


def keep_waiting(store, image, marks=(), verdict=Verdict.CONFIRMED, **more):
    """As the app does with an edit that a damaged store refuses."""
    with Outbox(store.folder) as box:
        box.keep([image.revise(labels.history(store, image.id), "first", verdict, marks, REGIONS, **more)])


def test_recovery_keeps_a_waiting_edit_of_an_image_that_is_newer_than_the_backup(store, images, tmp_path):
    late = add_images(store, tmp_path / "late", ["late.png"])["late.png"]
    keep_waiting(store, late, eye())
    damage(store, root_page(store, "images_by_state"))
    restore(store.folder)
    assert entry_of(store, late).marks == eye() and not waiting(store.folder)


def test_waiting_edits_follow_the_rescued_ones_that_they_correct_or_undo(store, images):
    say(store, images[0], eye(iris=(30, 20, 44, 36)))
    keep_waiting(store, images[0], last := eye(iris=(10, 10, 20, 20)))
    keep_waiting(store, images[1], verdict=Verdict.UNDO, undoes=labels.history(store, images[1].id)[0].id)
    damage(store, root_page(store, "images_by_state"))
    restore(store.folder)
    assert [entry_of(store, image)[1:3] for image in images] == [(State.LABELLED, last), (State.TODO, ())]


def test_a_waiting_edit_whose_parent_is_lost_makes_no_conflict(store, images):
    say(store, images[0], eye(), Verdict.DRAFT)
    keep_waiting(store, images[0], last := eye(iris=(10, 10, 20, 20)))
    damage(store, 1)
    restore(store.folder)
    assert entry_of(store, images[0])[1:3] == (State.LABELLED, last)


def everything(store):
    return list(entries.iterate(store)), list_databases(store), list_releases(store), handed_out(store)


def test_recovery_follows_removals_renumbered_files_and_handouts(store, images, tmp_path):
    add_images(store, tmp_path / "again", ["a.png"])
    create_release(store, "deleted")
    remove_database(store, list_databases(store)[-1], with_labels=True)
    delete_release(store, "deleted")
    say(store, add_images(store, tmp_path / "again", [])["a.png"], eye())
    (tmp_path / "eyes/before.png").rename(tmp_path / "eyes/zz.png")
    (tmp_path / "eyes/after.png").rename(tmp_path / "eyes/before.png")
    write_image(tmp_path / "eyes/after.png", seed=1)
    add_images(store, tmp_path / "eyes", [])
    hand_out(store, tmp_path / "ana", "Ana", list_databases(store))
    before = everything(store)
    damage(store, root_page(store, "images_by_state"))
    restore(store.folder)
    assert everything(store) == before


def test_recovery_does_not_bring_back_what_a_restore_left_behind(store, images):
    earlier = list_backups(store.folder)[0].name
    back_up(store, "asked")
    store.close()
    restore(store.folder, earlier)
    damage(store, root_page(store, "images_by_state"))
    restore(store.folder)
    assert entry_of(store, images[1]).state == State.TODO


def test_what_is_left_of_a_store_that_was_cut_short_is_rescued(store, images):
    store.close()
    os.truncate(file := store.folder / STORE_FILE, file.stat().st_size - 4096)
    assert restore(store.folder).rescued == 1


def test_a_restore_gives_way_to_someone_who_opens_the_project_meanwhile(store, images, monkeypatch):
    store.close()
    monkeypatch.setattr("dataset.restoring.forget_again", lambda *_: entries.count(store))
    with pytest.raises(OcuboxError, match="is open"):
        restore(store.folder, list_backups(store.folder)[0].name)
    assert entry_of(store, images[1]).state == State.LABELLED


@pytest.mark.parametrize("step", ["dataset.restoring.rescue_revisions", "dataset.files._sync_file"])
def test_a_recovery_that_was_stopped_can_be_repeated(store, images, monkeypatch, step):
    damage(store, root_page(store, "images_by_state"))
    with monkeypatch.context() as stopped, pytest.raises(KeyboardInterrupt):
        stopped.setattr(step, Mock(side_effect=KeyboardInterrupt))
        restore(store.folder)
    assert restore(store.folder).rescued == 1


@pytest.mark.parametrize("table", ["images", "revisions", "databases", None])
def test_no_bad_sector_costs_what_the_backup_has(store, tmp_path, table):
    images = list(add_images(store, tmp_path / "eyes", [f"{n}.png" for n in range(8)]).values())
    for image in images:
        say(store, image, eye())
    back_up(store, "asked")
    page, before, random = root_page(store, table) or 1, everything(store), Random(0)
    store.close()
    for sector, garbage in product(range(4, 8), (bytes(512), random.randbytes(512))):
        copy = shutil.copytree(store.folder, tmp_path / f"copy-{sector}-{any(garbage)}")
        with (copy / STORE_FILE).open("r+b") as file:
            file.seek((page - 1) * 4096 + sector * 512)
            file.write(garbage)
        restore(copy)
        with open_project(copy) as restored:
            assert everything(restored) == before
