import pytest

from dataset import backups
from dataset.backups import back_up, back_up_if_due, list_backups
from dataset.errors import OcuboxError
from dataset.project import open_project
from dataset.restoring import restore
from dataset.revisions import State
from dataset.store import STORE_FILE, StoreError
from tests.support import add_images, entry_of, eye, say


@pytest.fixture
def images(store, tmp_path):
    """One labelled before the backup, and one after it."""
    before, after = add_images(store, tmp_path / "eyes", ["before.png", "after.png"]).values()
    say(store, before, eye())
    back_up(store, "asked")
    say(store, after, eye())
    return before, after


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


def test_a_store_that_cannot_be_opened_names_the_remedy_and_the_remedy_works(store, images, ocubox):
    damage(store, 1)
    assert "ocubox restore" in ocubox("status", store.folder, fails=True).stderr
    ocubox("restore", store.folder)
    with open_project(store.folder) as restored:
        assert entry_of(restored, images[0]).marks == eye()


def test_edits_newer_than_the_backup_are_rescued_and_the_damage_is_not_backed_up(store, images):
    with store.read() as connection:
        page = connection.exec_driver_sql("SELECT rootpage FROM sqlite_master WHERE name = 'images'").scalar()
    damage(store, page)
    with pytest.raises(StoreError, match="damaged"):
        back_up(store, "asked")
    assert restore(store.folder).rescued == 1
    with open_project(store.folder) as restored:
        assert [entry_of(restored, image).marks for image in images] == [eye(), eye()]


def test_going_back_to_a_named_backup_keeps_the_store_that_it_replaces(store, images):
    name = list_backups(store.folder)[0].name
    with pytest.raises(OcuboxError, match="is open"):
        restore(store.folder, name)
    store.close()
    assert restore(store.folder, name).replaced.exists()
    with open_project(store.folder) as restored:
        assert entry_of(restored, images[1]).state == State.TODO
