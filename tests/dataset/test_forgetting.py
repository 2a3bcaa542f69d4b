import shutil

import pytest

from dataset import entries
from dataset.adding import add_folder
from dataset.backups import back_up
from dataset.errors import OcuboxError
from dataset.forgetting import find_subject, forget
from dataset.releases import create_release, release_contents
from tests.support import add_images, eye, say, write_image

LAYOUT = "{subject}_*.png"


def test_no_byte_of_the_project_names_a_forgotten_subject(any_store, tmp_path, ocubox):
    images = add_images(any_store, tmp_path / "eyes", ["withdrawn_1.png", "staying_1.png"], layout=LAYOUT)
    for image in images.values():
        say(any_store, image, eye())
    create_release(any_store, "v1")
    back_up(any_store, "asked")

    assert "No run was trained" in ocubox("forget", any_store.folder, "withdrawn", "--yes").stdout
    everything = b"".join(file.read_bytes() for file in any_store.folder.rglob("*") if file.is_file())
    assert b"withdrawn" not in everything and images["withdrawn_1.png"].hash.encode() not in everything
    for kept in (entries.iterate(any_store), release_contents(any_store, "v1")[1]):
        assert [(entry.image.subject, entry.marks) for entry in kept] == [("staying", eye())]


def test_their_images_do_not_come_back_under_any_name(store, tmp_path):
    add_images(store, tmp_path / "eyes", ["7_1.png", "8_1.png"], layout=LAYOUT)
    (tmp_path / "subset").mkdir()
    shutil.copy(tmp_path / "eyes" / "7_1.png", tmp_path / "subset" / "anonymous.png")
    add_folder(store, tmp_path / "subset")
    forget(store, find_subject(store, "7"))
    write_image(tmp_path / "eyes" / "7_2.png")
    assert [add_folder(store, tmp_path / name).forgotten for name in ("eyes", "subset")] == [2, 1]
    assert [entry.image.path for entry in entries.iterate(store)] == ["8_1.png"]


def test_a_subject_number_in_two_databases_is_not_guessed_at(store, tmp_path, ocubox):
    for name in ("one", "two"):
        add_images(store, tmp_path / name, ["7_1.png"], layout=LAYOUT)
    with pytest.raises(OcuboxError, match="say which database"):
        find_subject(store, "7")
    ocubox("forget", store.folder, "7", "--database", "two", input="n\n", fails=True)
    assert entries.count(store) == 2
