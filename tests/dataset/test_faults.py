"""A read-only folder, a full disk, a vanished drive and damaged files each get a sentence, and lose nothing."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from sqlalchemy import event

from dataset import outbox, project
from dataset.backups import back_up, list_backups
from dataset.markers import STORE_FILE
from dataset.project import open_project
from dataset.revisions import State, Verdict
from tests.support import add_images, entry_of, eye, say


@pytest.fixture
def images(store, tmp_path):
    """One that is labelled and one that is not, in a project that is backed up and closed."""
    labelled, other = add_images(store, tmp_path / "eyes", ["a.png", "b.png"]).values()
    say(store, labelled, eye())
    back_up(store, "asked")
    store.close()
    return labelled, other


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no read-only folders")
@pytest.mark.parametrize("command", ["split", "restore"])
def test_a_read_only_folder(store, images, command):
    bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if bound and (not shutil.which("setpriv") or subprocess.run([*bound, "true"]).returncode):
        pytest.skip("root can write anywhere")
    before = (store.folder / STORE_FILE).read_bytes()
    store.folder.chmod(0o555)
    ended = subprocess.run(
        [*bound, sys.executable, "-m", "ocubox", command, store.folder], capture_output=True
    )
    store.folder.chmod(0o755)
    (line,) = ended.stderr.decode().splitlines()
    assert ended.returncode == 1 and "writable" in line and ".part" not in line
    assert (store.folder / STORE_FILE).read_bytes() == before


def test_a_disk_too_full_for_a_new_store_is_the_one_named(store, images, tmp_path, ocubox, monkeypatch):
    def full(file, engine=project.sqlite_engine):
        made = engine(file)
        if "usb" in str(file):
            event.listen(made, "before_cursor_execute", refuse)
        return made

    def refuse(connection, cursor, *_):
        cursor.executescript("PRAGMA max_page_count = 1; CREATE TABLE room (x)")

    monkeypatch.setattr(project, "sqlite_engine", full)
    usb = tmp_path / "usb"
    for command in (("add", usb / "new", tmp_path / "eyes"), ("handout", store.folder, usb / "ana")):
        assert f"The disk that holds {usb}" in ocubox(*command, fails=True).stderr


def test_a_full_disk_names_the_remedy_for_any_file(store, images, ocubox, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full)
    name = list_backups(store.folder)[0].name
    assert "free some space" in ocubox("restore", store.folder, name, fails=True).stderr
    assert entry_of(store, images[0]).marks == eye()


def test_a_vanished_image_drive(store, images, tmp_path, ocubox):
    (tmp_path / "eyes").rename(tmp_path / "unplugged")
    assert "plug in its drive" in ocubox("prefill", store.folder, fails=True).stderr
    assert "plug in" in ocubox("handout", store.folder, tmp_path / "ana", "--images", fails=True).stderr
    assert "2 × missing file" in ocubox("check", store.folder).stdout
    (tmp_path / "eyes").mkdir()  # the empty mount point
    assert "no images" in ocubox("add", store.folder, tmp_path / "eyes", fails=True).stderr
    (tmp_path / "eyes").rmdir()
    (tmp_path / "unplugged").rename(tmp_path / "eyes")
    assert "No problems" in ocubox("check", store.folder).stdout
    assert entry_of(store, images[0]).marks == eye()


def test_a_damaged_file_of_waiting_edits_is_named_and_the_others_are_kept(store, images, ocubox):
    with outbox.Outbox(store.folder) as box:
        box.keep([images[1].revise([], "first", Verdict.NO_EYE)])
    (damaged := store.folder / "waiting" / "00.json").write_bytes(b'[{"id":')
    assert f"{damaged} is damaged" in ocubox("status", store.folder, fails=True).stderr
    damaged.unlink()
    with open_project(store.folder) as again:
        assert entry_of(again, images[1]).state == State.NO_EYE


def test_a_deleted_store_names_its_backups(store, images, ocubox):
    (store.folder / STORE_FILE).unlink()
    assert "ocubox restore" in ocubox("status", store.folder, fails=True).stderr
    ocubox("restore", store.folder)
    assert entry_of(store, images[0]).marks == eye()


@pytest.mark.parametrize("command", [("status",), ("add", "eyes")])
def test_a_servers_address_given_as_the_project_is_not_repeated(
    images, tmp_path, ocubox, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    said = ocubox(command[0], "postgresql://lab:s3cret@db/study", *command[1:], fails=True).output
    assert "ocubox join" in said and "s3cret" not in said and not list(tmp_path.glob("postgres*"))
