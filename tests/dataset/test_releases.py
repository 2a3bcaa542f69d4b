import pytest

from dataset import entries
from dataset.databases import get_database, update_database
from dataset.errors import OcuboxError
from dataset.maintenance import remove_database
from dataset.releases import compare_releases, create_release, release_contents
from dataset.revisions import Verdict
from tests.support import add_images, entry_of, eye, say


def test_a_release_stays_as_it_was_and_the_differences_are_listed(any_store, tmp_path):
    a, b, c = add_images(any_store, tmp_path / "eyes", ["a.png", "b.png", "c.png"]).values()
    say(any_store, a, eye())
    say(any_store, b, eye())
    assert create_release(any_store, "v1").images == 2
    frozen = release_contents(any_store, "v1")

    say(any_store, a, eye(iris=(20, 16, 40, 32)))
    entries.update_images(any_store, [{"image_id": a.id, "split": "test"}])
    say(any_store, b, verdict=Verdict.UNUSABLE)
    say(any_store, c, verdict=Verdict.NO_EYE)
    create_release(any_store, "v2")
    assert [difference[2:] for difference in compare_releases(any_store, "v1", "v2")] == [
        ("a.png", "iris: 24,16,40,32 -> 20,16,40,32"),
        ("a.png", "split: none -> test"),
        ("b.png", "removed"),
        ("c.png", "added"),
    ]
    assert compare_releases(any_store, "v2") == []
    renamed = update_database(any_store, get_database(any_store, "eyes"), name="new")
    assert release_contents(any_store, "v1", ["new"]) == frozen
    update_database(any_store, renamed, name="eyes")
    remove_database(any_store, get_database(any_store, "eyes"), with_labels=True)
    assert release_contents(any_store, "v1") == frozen
    with pytest.raises(OcuboxError, match="already"):
        create_release(any_store, "v1")


def test_an_earlier_label_is_restored_from_the_command_line(store, tmp_path, ocubox):
    image = add_images(store, tmp_path / "eyes", ["a.png"])["a.png"]
    say(store, image, eye())
    say(store, image, verdict=Verdict.NO_EYE)
    shown = ocubox("history", store.folder, "a.png", "--restore", 1).stdout
    assert entry_of(store, image).marks == eye()
    assert "no eye" in shown and "confirmed, restored" in shown


def test_freezing_says_which_work_it_lacks(store, tmp_path, ocubox):
    a, b = add_images(store, tmp_path / "eyes", ["a.png", "b.png"]).values()
    say(store, a, eye())
    say(store, b, eye(), Verdict.DRAFT)
    assert ocubox("release", store.folder, "v1").stdout.splitlines() == [
        "Froze 1 labelled image as v1.",
        "Edits that nobody has confirmed are not in it: 1 image.",
    ]


def test_a_removed_databases_release_follows_a_namesake_only_if_its_folder_is_gone(store, tmp_path):
    say(store, add_images(store, tmp_path / "old/eyes", ["a.png"])["a.png"], eye())
    create_release(store, "v1")
    remove_database(store, get_database(store, "eyes"), with_labels=True)
    add_images(store, tmp_path / "new/eyes", ["a.png"])
    assert release_contents(store, "v1")[0][0].root == tmp_path / "old/eyes"
    (tmp_path / "old").rename(tmp_path / "gone")
    assert release_contents(store, "v1")[0][0].root == tmp_path / "new/eyes"
