"""An export appears whole or not at all, and harms nothing that is not its own."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from dataset import files
from dataset.cancelling import watched_by
from dataset.errors import OcuboxError
from dataset.markers import EXPORT_FILE
from dataset.progress import Cancelled
from exports.exporting import export
from exports.options import ExportOptions
from tests.formats.support import dump, load, tree, write
from tests.support import add_images, cancel_after, eye, say


@pytest.fixture
def labelled(project, images):
    for image in images.values():
        say(project, image, eye())
    return project


def visible(folder):
    return {name: data for name, data in tree(folder).items() if not name.startswith(".")}


def test_an_export_replaces_its_own_files_and_leaves_all_others(labelled, tmp_path):
    out = tmp_path / "out"
    write(out / "notes.txt", "mine")
    dump(labelled, out, "yolo")
    write(out / "labels/train.cache", "a trainer's")
    assert "1 other" in dump(labelled, out, "csv").summary()[-1]
    assert sorted(tree(out)) == ["boxes.csv", "labels/train.cache", "notes.txt", EXPORT_FILE]


@pytest.mark.parametrize("exported", [False, True], ids=["foreign", "edited"])
def test_a_file_in_the_way_is_never_overwritten(labelled, tmp_path, exported):
    if exported:
        dump(labelled, tmp_path / "out", "csv")
    write(tmp_path / "out/boxes.csv", "a week's work")
    before = tree(tmp_path / "out")
    with pytest.raises(OcuboxError, match=r"boxes\.csv.*would be overwritten"):
        dump(labelled, tmp_path / "out", "csv")
    assert tree(tmp_path / "out") == before


@pytest.mark.parametrize("out", ["set/images", "set"])
def test_source_images_are_never_written_among(store, tmp_path, out):
    say(store, add_images(store, tmp_path / "set/images", ["a.png"])["a.png"], eye())
    before = tree(tmp_path / "set")
    with pytest.raises(OcuboxError, match="images"):
        dump(store, tmp_path / out, "yolo", images=True)
    assert tree(tmp_path / "set") == before


def test_an_export_that_is_cancelled_at_any_chance_leaves_the_earlier_one(labelled, tmp_path):
    dump(labelled, tmp_path / "to/out", "yolo")
    write(tmp_path / "to/out/labels/train.cache", "a trainer's")
    before = tree(tmp_path / "to")
    for chances in count():
        with suppress(Cancelled), watched_by(cancel_after(chances)) as progress:
            export(labelled, tmp_path / "to/out", ExportOptions("csv"), progress)
            break
        assert tree(tmp_path / "to") == before
    assert chances > 3 and sorted(tree(tmp_path / "to/out")) == [
        "boxes.csv",
        "labels/train.cache",
        EXPORT_FILE,
    ]


@pytest.mark.parametrize(
    ("failure", "raised"), [(Cancelled(), Cancelled), (OSError(errno.ENOSPC, "No space left"), OcuboxError)]
)
def test_a_failed_export_leaves_the_earlier_one(labelled, tmp_path, failure, raised):
    def fail(step, done, total):
        if step == "Copying images" and done == total:
            raise failure

    dump(labelled, tmp_path / "to/out", "csv")
    before = tree(tmp_path / "to")
    with pytest.raises(raised):
        export(labelled, tmp_path / "to/out", ExportOptions("voc", images=True), fail)
    assert tree(tmp_path / "to") == before


@pytest.mark.parametrize("format", ["coco", "voc", "yolo", "csv"])
def test_an_export_is_of_one_moment_though_others_write_between_its_pages(
    labelled, images, tmp_path, monkeypatch, format
):
    dump(labelled, tmp_path / "before", format)
    monkeypatch.setattr("dataset.listing._PAGE", 1)
    export(
        labelled,
        tmp_path / "out",
        ExportOptions(format),
        lambda *_: say(labelled, images["c.jpg"], eye((1, 1, 9, 9))),
    )
    assert tree(tmp_path / "out") == tree(tmp_path / "before")


@pytest.mark.skipif(sys.platform != "linux", reason="it names open files by /proc")
@pytest.mark.parametrize("many", [False, True], ids=["few files", "many files"])
def test_every_file_is_on_the_disk_before_the_manifest_is_written(labelled, tmp_path, monkeypatch, many):
    """A power cut keeps only what was synced."""
    synced, sync_disk = {}, files._sync_disk

    def note(*paths):
        for file in filter(Path.is_file, paths):
            assert file.name == EXPORT_FILE or not list(tmp_path.rglob(EXPORT_FILE))
            assert not (tmp_path / "out").exists()
            synced[str(file).partition("/new/")[2]] = file.read_bytes()

    monkeypatch.setattr(files, "_FEW_FILES", 2 if many else 99)
    monkeypatch.setattr(files, "_sync_disk", lambda folder: (sync_disk(folder), note(*folder.rglob("*"))))
    monkeypatch.setattr(os, "fsync", lambda descriptor: note(Path(f"/proc/self/fd/{descriptor}").resolve()))
    dump(labelled, tmp_path / "out", "voc", images=True)
    assert synced == tree(tmp_path / "out")


@pytest.mark.parametrize("replacing", [False, True], ids=["new", "replacing"])
def test_a_kill_at_any_step_leaves_nothing_that_looks_finished(
    labelled, images, tmp_path, monkeypatch, replacing
):
    """A kill leaves the disk as it is, so the disk is copied before each step that others could see."""
    out, moments, rename = tmp_path / "to/out", [], Path.rename
    if replacing:
        dump(labelled, out, "yolo", images=True)
        write(out / "labels/notes.md", "mine")
    old = visible(out)
    say(labelled, images["a.jpg"], eye((1, 1, 9, 9)))

    def watched(source, target):
        moments.append(shutil.copytree(out.parent, tmp_path / f"killed-{len(moments)}") / "out")
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", watched)
        dump(labelled, out, "yolo", images=True)
    new = tree(out)
    assert len(moments) > 8 * replacing
    own = lambda files: {name: data for name, data in files.items() if name != "labels/notes.md"}  # noqa: E731
    for left in moments:
        if own(found := visible(left)) not in (own(old), own(new)):
            assert EXPORT_FILE not in found
            with pytest.raises(OcuboxError, match="interrupted"):
                load(labelled, left)
        if "data.yaml" in found:  # a trainer starts from it
            assert own(found).keys() | {EXPORT_FILE} == own(new).keys()
        dump(labelled, left, "yolo", images=True)
        assert tree(left.parent) == tree(out.parent)
