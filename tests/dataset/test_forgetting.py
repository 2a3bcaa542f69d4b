import shutil
import unicodedata

import pytest

import dataset.store
from dataset import entries
from dataset.adding import add_folder
from dataset.backups import back_up
from dataset.cancelling import watched_by
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.forgetting import find_subject, forget
from dataset.history import find_image
from dataset.maintenance import remove_database
from dataset.progress import Cancelled
from dataset.releases import create_release, release_contents
from dataset.restoring import restore
from tests.support import add_images, eye, say, write_image
from training.consent import withdraw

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


def test_forgetting_waits_for_a_reader_who_keeps_the_old_pages(store, tmp_path, monkeypatch):
    add_images(store, tmp_path / "eyes", ["withdrawn_1.png", "staying_1.png"], layout=LAYOUT)
    erasure, briefly = find_subject(store, "withdrawn"), dataset.store._briefly
    reader = store.engine.connect()
    reader.exec_driver_sql("BEGIN")
    reader.exec_driver_sql("SELECT * FROM images").all()

    def leave_after_a_try(connection, statement):
        rows = briefly(connection, statement)
        if rows:
            assert rows[0].busy != reader.closed
            reader.close()
        return rows

    monkeypatch.setattr("dataset.store._briefly", leave_after_a_try)
    forget(store, erasure)
    assert not any(b"withdrawn" in file.read_bytes() for file in store.folder.glob("*.sqlite*"))


def test_giving_up_the_wait_for_a_reader_says_what_was_erased_and_what_is_left(store, tmp_path):
    add_images(store, tmp_path / "eyes", ["withdrawn_1.png", "staying_1.png"], layout=LAYOUT)

    def cancel_the_wait(step, *_):
        if step.startswith("Waiting"):
            raise Cancelled

    with store.engine.connect() as reader, watched_by(cancel_the_wait):
        reader.exec_driver_sql("BEGIN")
        reader.exec_driver_sql("SELECT * FROM images").all()
        with pytest.raises(
            OcuboxError, match=r"(?s)Erased subject withdrawn.*still in its files.*No run was trained"
        ):
            withdraw(store, find_subject(store, "withdrawn"))
    store.close()
    assert not any(b"withdrawn" in file.read_bytes() for file in store.folder.glob("*.sqlite*"))


def test_forgetting_that_was_killed_before_the_rewrite_can_be_done_again(store, tmp_path, monkeypatch):
    add_images(store, tmp_path / "eyes", ["withdrawn_1.png", "staying_1.png"], layout=LAYOUT)

    def traces():
        return any(b"withdrawn" in file.read_bytes() for file in store.folder.glob("*.sqlite*"))

    with monkeypatch.context() as killed:
        killed.setattr(store, "compact", lambda: True)
        forget(store, find_subject(store, "withdrawn"))
    assert traces()
    forget(store, find_subject(store, "withdrawn"))
    assert not traces() and entries.count(store) == 1


def test_their_images_do_not_come_back_under_any_name(store, tmp_path):
    add_images(store, tmp_path / "eyes", ["7_1.png", "8_1.png"], layout=LAYOUT)
    (tmp_path / "subset").mkdir()
    shutil.copy(tmp_path / "eyes" / "7_1.png", tmp_path / "subset" / "anonymous.png")
    add_folder(store, tmp_path / "subset")
    forget(store, find_subject(store, "7"))
    write_image(tmp_path / "eyes" / "7_2.png")
    assert [add_folder(store, tmp_path / name).forgotten for name in ("eyes", "subset")] == [2, 1]
    assert [entry.image.path for entry in entries.iterate(store)] == ["8_1.png"]
    remove_database(store, list_databases(store)[0])
    assert add_folder(store, tmp_path / "eyes", layout=LAYOUT).forgotten == 2


def test_a_subject_number_in_two_databases_is_not_guessed_at(store, tmp_path, ocubox):
    for name in ("one", "two"):
        add_images(store, tmp_path / name, ["7_1.png"], layout=LAYOUT)
    with pytest.raises(OcuboxError, match="say which database"):
        find_subject(store, "7")
    ocubox("forget", store.folder, "7", "--database", "two", input="n\n", fails=True)
    assert entries.count(store) == 2


@pytest.fixture
def images(store, tmp_path):
    found = add_images(store, tmp_path / "eyes", ["withdrawn_1.png", "staying_1.png"], layout=LAYOUT)
    for image in found.values():
        say(store, image, eye())
    return found


def holders(folder, word=b"withdrawn"):
    return [file for file in folder.rglob("*") if file.is_file() and word in file.read_bytes()]


def test_a_subject_whom_only_a_backup_holds_can_be_forgotten(store, images, tmp_path):
    remove_database(store, list_databases(store)[0], with_labels=True)
    forget(store, find_subject(store, "withdrawn"))
    assert not holders(store.folder) and holders(store.folder, b"staying")
    assert (
        add_folder(store, write_image(tmp_path / "eyes/withdrawn_2.png").parent, layout=LAYOUT).forgotten == 2
    )


def test_a_subject_can_be_forgotten_in_a_released_database_that_was_added_again(store, images, tmp_path):
    create_release(store, "v1")
    remove_database(store, list_databases(store)[0], with_labels=True)
    add_folder(store, tmp_path / "eyes", layout=LAYOUT)
    forget(store, find_subject(store, "withdrawn", "eyes"))
    assert not holders(store.folder)


def test_a_damaged_backup_and_a_killed_copy_do_not_keep_them(store, images):
    bad = back_up(store, "asked")
    shutil.copy(bad, store.folder / ".0123abcd-ocubox.sqlite.part")
    bad.write_bytes(b"\xff" * 4096 + bad.read_bytes()[4096:])
    forget(store, find_subject(store, "withdrawn"))
    assert not holders(store.folder)


def test_a_store_that_a_restore_replaced_keeps_the_labels_of_others(store, images):
    name = back_up(store, "asked").name
    say(store, images["staying_1.png"], eye(), author="only-there")
    store.close()
    replaced = restore(store.folder, name).replaced
    forget(store, find_subject(store, "withdrawn"))
    assert not holders(store.folder) and holders(store.folder, b"only-there") == [replaced]


def test_they_do_not_come_back_with_a_backup_from_another_disk(store, images, tmp_path):
    backup = back_up(store, "asked")
    shutil.copy(backup, tmp_path / "elsewhere")
    forget(store, find_subject(store, "withdrawn"))
    store.close()
    shutil.copy(tmp_path / "elsewhere", backup)
    restore(store.folder, backup.name)
    assert not holders(store.folder) and add_folder(store, tmp_path / "eyes").forgotten == 1


def test_they_do_not_come_back_with_a_scan_that_was_running(store, tmp_path):
    for number in range(30):
        write_image(tmp_path / "eyes" / f"7_{number}.png", (8, 8))
    withdrawals = [lambda: forget(store, find_subject(store, "7"))]
    add_folder(
        store, tmp_path / "eyes", layout=LAYOUT, progress=lambda *_: withdrawals and withdrawals.pop()()
    )
    assert entries.count(store) == 0


def test_a_name_is_the_same_however_its_letters_are_composed(store, tmp_path):
    """macOS often stores them apart, and keyboards type them joined."""
    apart = unicodedata.normalize("NFD", "지민_1.png")
    images = add_images(store, tmp_path / "eyes", [apart, "지민_2.png"], layout=LAYOUT)
    assert find_image(store, "지민_1.png") == images[apart]
    assert len(find_subject(store, "지민").image_ids) == len(find_subject(store, apart[:-6]).image_ids) == 2


def test_a_damaged_run_does_not_stand_in_the_way(store, images, ocubox):
    (store.runs / "broken").mkdir(parents=True)
    (store.runs / "broken" / "run.json").write_text("{")
    said = ocubox("forget", store.folder, "withdrawn", "--yes").stdout
    assert "cannot be read, and may hold them: broken" in said and not holders(store.folder)
