import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset import entries, labels
from dataset.adding import add_folder
from dataset.boxes import Region
from dataset.databases import get_database, list_databases, update_database
from dataset.errors import OcuboxError
from dataset.layouts import Traits, parse_layout, recognise
from dataset.maintenance import relink, remove_database
from dataset.progress import Cancelled
from dataset.records import MISSING
from dataset.revisions import State
from dataset.scan import has_images, walk_images
from tests.support import add_images, entry_of, eye, say, write_image


def paths(store):
    return [entry.image.path for entry in entries.iterate(store, entries.Selection(readable=True))]


def test_the_rest_goes_on_past_what_cannot_be_read(any_store, tmp_path):
    folder = tmp_path / "eyes"
    for name in ("10.JPG", "2.png", "눈 사진/é.jpg", "=1+1.jpg", "<b>&.jpg"):
        write_image(folder / name)
    (folder / "empty.jpg").touch()
    (folder / "cut.jpg").write_bytes(write_image(tmp_path / "whole.jpg").read_bytes()[:900])
    (folder / "Thumbs.db").write_bytes(b"x")
    (folder / "._2.png").write_bytes(b"x")
    (folder / "loop").symlink_to(folder)
    (folder / "self").symlink_to(folder / "self")
    report = add_folder(any_store, folder)
    assert paths(any_store) == ["2.png", "10.JPG", "<b>&.jpg", "=1+1.jpg", "눈 사진/é.jpg"]
    assert dict(report.unreadable) == {
        "cut.jpg": "the file is cut off or damaged",
        "empty.jpg": "the file is empty",
    }
    assert "subject of 5 images is unknown" in report.summary()[-1]


def test_korean_paths_work_in_the_c_locale(tmp_path):
    write_image(tmp_path / "눈" / "사진 é.jpg")
    command = [sys.executable, "-m", "ocubox"]
    environment = os.environ | {"LC_ALL": "C"}
    subprocess.run([*command, "add", tmp_path / "과제", tmp_path / "눈"], env=environment, check=True)
    shown = subprocess.check_output([*command, "status", tmp_path / "과제", "--json"], env=environment)
    assert '"database": "눈"' in shown.decode() and '"images": 1' in shown.decode()


def test_files_of_one_name_stay_distinct(any_store, tmp_path):
    first = add_images(any_store, tmp_path / "one" / "images", ["a/001.jpg", "b/001.jpg"])
    second = add_images(any_store, tmp_path / "two" / "images", ["a/001.jpg"])
    say(any_store, first["a/001.jpg"], eye())
    states = [entry_of(any_store, image).state for image in (*first.values(), *second.values())]
    assert states == [State.LABELLED, State.TODO, State.TODO]
    assert [database.name for database in list_databases(any_store)] == ["images", "two-images"]


def test_adding_again_picks_up_new_moved_changed_and_missing_files(any_store, tmp_path):
    folder = tmp_path / "eyes"
    images = add_images(any_store, folder, ["moved.png", "changed.png", "missing.png", "same.png"])
    for image in images.values():
        say(any_store, image, eye())
    (folder / "moved.png").rename(folder / "elsewhere.png")
    write_image(folder / "changed.png", (32, 32), seed=1)
    (folder / "missing.png").rename(tmp_path / "away.png")
    write_image(folder / "new.png")

    report = add_folder(any_store, folder, whole=any_store.on_server)
    now = {path: entry_of(any_store, image) for path, image in images.items()}
    assert (report.new, report.moved, report.changed, report.missing) == (1, 1, 1, 1)
    assert (now["moved.png"].image.path, now["moved.png"].state) == ("elsewhere.png", State.LABELLED)
    assert now["changed.png"].state == State.CHANGED
    assert now["missing.png"].image.problem == MISSING
    assert all(entry.marks == eye() for entry in now.values())

    (tmp_path / "away.png").rename(folder / "missing.png")
    assert "nothing new" in add_folder(any_store, folder).summary()[0]
    assert entry_of(any_store, images["missing.png"]).image.problem is None


def test_labels_follow_two_files_that_swap_names(any_store, tmp_path):
    folder = tmp_path / "eyes"
    for name in "ab":  # of one size and one time, as files from an archive can be
        os.utime(write_image(folder / f"{name}.bmp"), (1, 1))
    images = add_images(any_store, folder, [])
    say(any_store, images["a.bmp"], eye())
    for old, new in ("ac", "ba", "cb"):
        (folder / f"{old}.bmp").rename(folder / f"{new}.bmp")
    add_folder(any_store, folder)
    entry = entry_of(any_store, images["a.bmp"])
    assert (entry.image.path, entry.state) == ("b.bmp", State.LABELLED)


def test_a_stopped_scan_keeps_its_first_images_and_goes_on(store, tmp_path):
    for number in range(40):
        write_image(tmp_path / "eyes" / f"{number}.png", (8, 8))

    def stop(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        add_folder(store, tmp_path / "eyes", progress=stop)
    first = entries.count(store)
    assert 0 < first < 40
    assert add_folder(store, tmp_path / "eyes").new == 40 - first


def test_a_large_folder_is_read_by_several_processes_in_order(store, tmp_path):
    names = [f"{number}.bmp" for number in range(2200)]
    data = write_image(tmp_path / "eyes" / names[0], (4, 4)).read_bytes()
    for name in names:
        (tmp_path / "eyes" / name).write_bytes(data)
    add_folder(store, tmp_path / "eyes")
    assert paths(store) == names


def test_an_unplugged_drive_loses_nothing_and_one_step_relinks_it(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"])["a.png"]
    add_images(any_store, tmp_path / "other", ["a.png"])
    say(any_store, image, eye())
    (tmp_path / "eyes").rename(tmp_path / "moved")
    with pytest.raises(OcuboxError, match="plugged in"):
        add_folder(any_store, tmp_path / "eyes")
    with pytest.raises(OcuboxError, match="not those of 'eyes'"):
        relink(any_store, [get_database(any_store, "eyes")], write_image(tmp_path / "wrong" / "a.png").parent)
    relink(any_store, list_databases(any_store), tmp_path / "moved")
    assert get_database(any_store, "eyes").root == tmp_path / "moved"
    assert entry_of(any_store, image).marks == eye()


def test_removing_a_database_takes_its_labels_only_when_asked(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"])["a.png"]
    say(any_store, image, eye())
    database = update_database(any_store, get_database(any_store, "eyes"), name="renamed")
    with pytest.raises(OcuboxError, match="would be lost"):
        remove_database(any_store, database)
    assert entry_of(any_store, image).marks == eye()
    remove_database(any_store, database, with_labels=True)
    assert not list_databases(any_store) and not labels.history(any_store, image.id)


def test_a_region_added_to_a_database_is_not_done_yet(any_store, tmp_path):
    image = add_images(any_store, tmp_path / "eyes", ["a.png"], regions=[Region.IRIS])["a.png"]
    say(any_store, image, eye(periocular=None), regions=[Region.IRIS])
    assert entry_of(any_store, image).state == State.LABELLED
    add_folder(any_store, tmp_path / "eyes", regions=list(Region))
    assert entry_of(any_store, image).state == State.PARTIAL
    assert entries.count(any_store, entries.Selection(to_do=True)) == 1


@pytest.mark.parametrize(
    ("path", "name", "traits"),
    [
        ("001/L/S1001L01.jpg", "CASIA-Iris-Interval", Traits("001", "left", None, "nir")),
        ("S2411R20.jpg", "CASIA-Iris-Lamp", Traits("411", "right", None, "nir")),
        ("7/left/abcl1.bmp", "MMU", Traits("7", "left", None, "nir")),
        ("C4_S1_I2.tiff", "UBIRIS.v2", Traits("2", None, None, "vis")),
        ("001_IP5_IN_F_RI_01_1.jpg", "MICHE-I", Traits("001", "right", "IP5", "vis")),
        ("001_L_NIR_1.tiff", "PolyU", Traits("001", "left", None, "nir")),
    ],
)
def test_known_layouts_are_recognised(path, name, traits):
    layout = recognise(Path("/data"), [path])
    assert (layout.name, layout.read(Path("/data"), path)) == (name, traits)


def test_a_pattern_names_subjects_and_a_path_that_does_not_fit_has_none(store, tmp_path):
    images = add_images(store, tmp_path / "eyes", ["07_L_1.png", "odd.png"], layout="{subject}_{side}_*.png")
    assert [(image.subject, image.side) for image in images.values()] == [("07", "left"), (None, None)]
    assert recognise(tmp_path, ["odd.png"]) is None
    with pytest.raises(OcuboxError, match="is no layout"):
        parse_layout("{person}.png")


def test_two_scans_of_one_folder_at_once_add_each_image_once(store, tmp_path):
    for number in range(30):
        write_image(tmp_path / "eyes" / f"{number}.png", (8, 8))
    add_folder(store, tmp_path / "eyes", progress=lambda *_: add_folder(store, tmp_path / "eyes"))
    assert entries.count(store) == 30


def test_a_subset_is_not_relinked_as_the_database_that_it_comes_from(store, tmp_path):
    add_images(store, tmp_path / "old" / "whole", ["a.png", "b.png", "c.png"])
    shutil.copytree(
        tmp_path / "old" / "whole", tmp_path / "old" / "part", ignore=shutil.ignore_patterns("a*")
    )
    add_folder(store, tmp_path / "old" / "part")
    (tmp_path / "old").rename(tmp_path / "new")
    for name in ("part", "whole"):
        assert relink(store, list_databases(store), tmp_path / "new" / name).database.name == name


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_folder_whose_name_is_in_an_old_encoding_is_refused_by_name(store, tmp_path):
    folder = write_image(tmp_path / os.fsdecode("눈".encode("cp949")) / "a.png", seed=0).parent
    with pytest.raises(OcuboxError, match="not valid Unicode"):
        add_folder(store, folder)
    write_image(folder.parent / "b.png")
    for _ in range(2):
        assert [path[-6:] for path, _ in add_folder(store, folder.parent).unreadable] == ["/a.png"]


def test_of_several_moved_copies_each_keeps_the_label_of_its_name(store, tmp_path):
    for name in "abc":
        write_image(tmp_path / "eyes" / "old" / f"{name}.png", seed=1)
    image = add_images(store, tmp_path / "eyes", [])["old/a.png"]
    (tmp_path / "eyes/old").rename(tmp_path / "eyes/new")
    (tmp_path / "eyes/new/c.png").rename(tmp_path / "eyes/new/0.png")
    assert add_folder(store, tmp_path / "eyes").moved == 3
    assert entry_of(store, image).image.path == "new/a.png"


@given(st.sets(st.text("ab019 _-é", max_size=5), max_size=20))
def test_images_come_in_natural_order(stems):
    names = [f"n{stem}.png" for stem in stems]
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            Path(folder, name).touch()
        padded = {name: re.sub(r"\d+", lambda digits: f"{int(digits[0]):012}", name) for name in names}
        assert list(walk_images(Path(folder))) == sorted(names, key=lambda name: (padded[name], name))


def test_one_image_is_found_among_many_other_files(tmp_path):
    for number in range(200):
        (tmp_path / f"{number}.txt").touch()
    assert not has_images(tmp_path)
    (tmp_path / "a.png").touch()
    assert has_images(tmp_path)


def test_a_preview_takes_the_layout_that_the_database_has(store, tmp_path, ocubox):
    add_images(store, tmp_path / "eyes", ["1_a.png"], layout="{subject}_*.png")
    assert "Layout: {subject}_*.png" in ocubox("add", store.folder, tmp_path / "eyes", "--preview").stdout


def test_giving_the_spectrum_leaves_a_corrected_subject(store, tmp_path):
    image = add_images(store, tmp_path / "eyes", ["1_a.png"], layout="{subject}_*.png")["1_a.png"]
    entries.update_images(store, [{"image_id": image.id, "subject": "2"}])
    add_folder(store, tmp_path / "eyes", spectrum="vis")
    assert entry_of(store, image).image == image._replace(subject="2", spectrum="vis")


def test_pictures_of_other_kinds_are_counted(store, tmp_path):
    folder = write_image(tmp_path / "eyes" / "a.png").parent
    for name in ("b.HEIC", "c.heic", "d.jp2", "notes.txt"):
        (folder / name).touch()
    assert "other kinds: 2 .heic, 1 .jp2." in add_folder(store, folder).summary()[1]
