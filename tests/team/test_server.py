import shutil
import stat
from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import make_url, select

from dataset import entries, labels, outbox, schema
from dataset.backups import list_backups
from dataset.databases import list_databases
from dataset.entries import Selection
from dataset.errors import OcuboxError
from dataset.forgetting import find_subject, forget
from dataset.project import create_project, open_project
from dataset.releases import create_release
from dataset.revisions import Verdict
from dataset.store import StoreError
from dataset.team import leases, moving
from dataset.team.merging import merge
from dataset.team.passwords import parse_address, remember_password, without_password
from prefill.detector import BUNDLED_MODEL
from prefill.fill import proposer, use_model
from tests.support import add_images, entry_of, eye, say, write_image


@pytest.fixture
def images(store, tmp_path):
    found = add_images(store, tmp_path / "eyes", ["a_1.png", "b_1.png", "c_1.png"], layout="{subject}_*.png")
    say(store, found["a_1.png"], eye())
    store.close()
    return list(found.values())


@pytest.fixture
def lead(store, images, address):
    moving.move_to_server(store.folder, address)
    with open_project(store.folder) as shared:
        yield shared


def rows(folder):
    with open_project(folder) as store, store.read() as connection:
        return [
            connection.execute(select(t).order_by(*t.primary_key)).all()
            for t in schema.metadata.sorted_tables
        ]


def test_a_project_moves_there_and_back_whole(store, images, address, tmp_path, ocubox):
    create_release(store, "v1")
    forget(store, find_subject(store, "c"))
    store.close()
    before = rows(store.folder)
    ocubox("move", store.folder, address)
    assert rows(store.folder) == before and not (store.folder / "ocubox.sqlite").exists()
    ocubox("move", store.folder, "local")
    assert rows(store.folder) == before
    assert add_images(store, tmp_path / "eyes", ["d_1.png"])["d_1.png"].id == 4  # no id is used twice
    assert "no project at" in ocubox("join", tmp_path / "late", address, fails=True).stderr


def test_the_password_is_in_no_file_of_the_project_and_no_output(store, images, address, tmp_path, ocubox):
    password = make_url(address).password
    said = ocubox("move", store.folder, address).output + ocubox("join", tmp_path / "ana", address).output
    said += ocubox("handout", store.folder, tmp_path / "ben").output
    said += ocubox("join", tmp_path / "typo", address.replace(password, f"{password}x"), fails=True).output
    assert password not in said and "password authentication failed" in said
    holders = [
        file for file in tmp_path.rglob("*") if file.is_file() and password.encode() in file.read_bytes()
    ]
    assert holders == [tmp_path / "pgpass"] and stat.S_IMODE(holders[0].stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ana:s3@cret@lab/eyes",
        "postgres://ana:s3%40cret@lab/eyes",
        "postgresql://ana@lab/eyes?password=s3%40cret",
    ],
)
def test_addresses_as_people_type_them(text, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    (tmp_path / "pgpass").write_text("other:5432:db:ana:kept\nlab:5432:eyes:ana:old\n")
    assert without_password(url := parse_address(text)) == "postgresql://ana@lab/eyes"
    assert remember_password(url).read_text() == "lab:5432:eyes:ana:s3@cret\nother:5432:db:ana:kept\n"


@pytest.mark.parametrize(
    "text", ["postgresql://ana:12/cret@lab/eyes", "postgresql://ana:s#cret@lab/eyes", "lab/cret"]
)
def test_a_bad_address_is_refused_without_repeating_it(text):
    with pytest.raises(OcuboxError, match="no server's address") as refusal:
        parse_address(text)
    assert "cret" not in str(refusal.value)


def test_a_move_is_refused_while_the_project_is_open_or_the_server_is_taken(lead, address, tmp_path):
    with create_project(tmp_path / "other"), pytest.raises(OcuboxError, match="is open"):
        moving.move_to_server(tmp_path / "other", address)
    with pytest.raises(OcuboxError, match="holds another project"):
        moving.move_to_server(tmp_path / "other", address)


def test_a_move_that_was_stopped_can_be_made_again(store, images, address, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(moving, "_password_note", lambda url: 1 / 0)
        moving.move_to_server(store.folder, address)
    with open_project(store.folder) as still_local:
        say(still_local, images[1], eye())
    moving.move_to_server(store.folder, address)
    with open_project(store.folder) as shared:
        assert shared.on_server and entry_of(shared, images[1]).marks == eye()


def test_each_machine_has_its_own_roots_and_all_share_the_model(lead, address, tmp_path, ocubox):
    shutil.copy(BUNDLED_MODEL, lead.folder / "own.onnx")
    name = proposer(lead, use_model(lead, list_databases(lead)[0], lead.folder / "own.onnx"))
    shutil.copytree(tmp_path / "eyes", tmp_path / "ana's eyes", ignore=shutil.ignore_patterns("c_*"))
    ocubox("join", tmp_path / "ana", address)
    ocubox("relink", tmp_path / "ana", tmp_path / "ana's eyes")
    with open_project(tmp_path / "ana") as ana:
        assert [list_databases(store)[0].root.name for store in (lead, ana)] == ["eyes", "ana's eyes"]
        assert proposer(ana, list_databases(ana)[0]) == name
    assert entries.count(lead, Selection(readable=True)) == 3


@pytest.mark.parametrize("cut_off", [False, True], ids=["lacking", "still copying"])
def test_adding_from_a_machine_with_a_part_of_the_folder_only_adds(lead, address, tmp_path, ocubox, cut_off):
    part = shutil.copytree(tmp_path / "eyes", tmp_path / "part")
    ocubox("join", tmp_path / "ana", address)
    ocubox("relink", tmp_path / "ana", part)
    write_image(part / "a_1.png", seed=1)
    (part / "b_1.png").rename(part / "b_2.png")
    (part / "c_1.png").write_bytes(b"") if cut_off else (part / "c_1.png").unlink()
    write_image(part / "d_1.png")
    before = list(entries.iterate(lead))
    assert "lacks 3 images" in ocubox("add", tmp_path / "ana", part).stdout
    *after, new = entries.iterate(lead)
    assert (after, new.image.path) == (before, "d_1.png")
    ocubox("add", tmp_path / "ana", part, "--whole")
    readable = [entry.image.path for entry in entries.iterate(lead, Selection(readable=True))]
    assert readable == ["a_1.png", "b_2.png", "d_1.png"]


def test_a_lease_keeps_others_off_until_it_is_given_back_or_runs_out(lead, images, monkeypatch):
    def queue(volunteer):
        return {entry.image.id for entry in entries.iterate(lead, Selection(to_do=True, volunteer=volunteer))}

    with lead.write():  # a long import holds nobody up
        assert leases.take(lead, "Ana", [2]) == {2}
    assert (queue("Ana"), queue("Ben")) == ({2, 3}, {3})
    assert leases.take(lead, "Ben", [2, 3, 99]) == {3}
    leases.give_back(lead, "Ben")
    monkeypatch.setattr(leases, "LEASE", timedelta(seconds=-1))
    leases.take(lead, "Ana", [2])
    assert queue("Ben") == leases.take(lead, "Ben", [2, 3]) == {2, 3}


def test_edits_that_missed_a_move_back_can_be_merged(lead, images, address, tmp_path):
    moving.join(tmp_path / "ana", address)
    with open_project(tmp_path / "ana") as ana:
        moving.move_to_local(lead.folder)
        with pytest.raises(StoreError, match="no longer on the server"):
            say(ana, images[1], eye())
        with outbox.Outbox(ana.folder) as box:
            box.keep([images[1].revise([], "Ana", Verdict.CONFIRMED, eye())])
    with open_project(lead.folder) as local:
        assert merge(local, [tmp_path / "ana"]).revisions == 1


def test_an_open_project_neither_reads_nor_writes_the_one_that_takes_its_place(
    lead, images, address, tmp_path
):
    moving.join(tmp_path / "ana", address)
    with open_project(tmp_path / "ana") as ana:
        moving.move_to_local(lead.folder)
        assert list_backups(lead.folder)[0].stem.endswith("after-move")
        with create_project(tmp_path / "other") as other:
            add_images(other, tmp_path / "strangers", ["a.png", "b.png"])
        moving.move_to_server(tmp_path / "other", address)
        edit = images[1].revise([], "Ana", Verdict.NO_EYE)
        for use in (
            entries.count,
            partial(labels.append, new=[edit]),
            partial(leases.give_back, volunteer="Ana"),
        ):
            with pytest.raises(StoreError, match="holds another project"):
                use(ana)


def test_a_move_back_that_the_server_refuses_leaves_everyone_on_the_server(lead, monkeypatch):
    monkeypatch.setattr(moving, "_WAIT_FOR_READERS", "10ms")
    with open_project(lead.folder) as reader, reader.read():
        entries.count(reader)
        with pytest.raises(StoreError):
            moving.move_to_local(lead.folder)
    with open_project(lead.folder) as again:
        assert again.on_server


def test_an_old_copy_of_the_project_does_not_bring_a_forgotten_subject_back(lead, address, tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(list_backups(lead.folder)[0], tmp_path / "old" / "ocubox.sqlite")
    forget(lead, find_subject(lead, "c"))
    with pytest.raises(OcuboxError, match="has this project already"):
        moving.move_to_server(tmp_path / "old", address)


def test_the_servers_statistics_do_not_name_a_forgotten_subject(lead):
    with lead.write() as connection:
        connection.exec_driver_sql("ANALYZE images")  # as the server does by itself
    forget(lead, find_subject(lead, "c"))
    with lead.read() as connection:
        query = "SELECT histogram_bounds::text FROM pg_stats WHERE tablename = 'images' AND attname = 'path'"
        assert connection.exec_driver_sql(query).scalar() == "{a_1.png,b_1.png}"
