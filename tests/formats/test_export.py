"""What goes into an export, and under which names."""

import csv
import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from dataset import entries
from dataset.adding import add_folder
from dataset.boxes import Box, Mark, Region
from dataset.errors import OcuboxError
from dataset.images import load_image
from dataset.project import create_project
from dataset.records import Proposal
from dataset.releases import create_release
from dataset.revisions import Verdict
from exports.exporting import export
from exports.options import EXPORT_FORMATS, ExportOptions
from tests.formats.support import boxes, dump, load, tree, write
from tests.support import add_images, entry_of, eye, say, write_image

LABEL_FORMATS = ("coco", "voc", "yolo", "csv")


def rows(file):
    return list(csv.DictReader(file.read_text("utf-8").splitlines()))


def twin(tmp_path, *folders):
    """Another project with the same images."""
    other = create_project(tmp_path / "twin")
    for folder in folders:
        add_folder(other, tmp_path / folder)
    return other


def test_negatives_go_out_and_what_is_no_label_stays_in(ocubox, store, tmp_path):
    images = add_images(store, tmp_path / "eyes", [f"{name}.png" for name in "abcdef"])
    say(store, images["a.png"], eye())
    say(store, images["b.png"], verdict=Verdict.NO_EYE)
    say(store, images["c.png"], verdict=Verdict.UNUSABLE)
    say(store, images["d.png"], eye(), Verdict.DRAFT)
    say(store, images["e.png"], eye(periocular=None), regions=[Region.IRIS])
    said = ocubox("export", store.folder, tmp_path / "yolo", "--format", "yolo").stdout
    assert sorted(tree(tmp_path / "yolo/labels")) == ["a.txt", "b.txt"]
    assert (tmp_path / "yolo/labels/b.txt").read_text() == ""
    for reason in ("2 images not labelled", "1 image marked unusable", "1 image with the periocular box not"):
        assert f"Left out {reason}" in said
    dump(store, tmp_path / "csv", "csv")
    assert (tmp_path / "csv/boxes.csv").read_text().splitlines() == [
        "image,class,x1,y1,x2,y2,database,score,subject,split",
        "a.png,iris,24,16,40,32,eyes,,,",
        "a.png,periocular,8,8,56,40,eyes,,,",
        "b.png,,,,,,eyes,,,",
        "e.png,iris,24,16,40,32,eyes,,,",
    ]


def test_class_ids_stay_when_a_periocular_box_is_the_only_one(project, images, tmp_path):
    say(project, images["a.jpg"], eye(iris=None), regions=[Region.PERIOCULAR])
    dump(project, tmp_path / "yolo", "yolo")
    dump(project, tmp_path / "coco", "coco")
    assert (tmp_path / "yolo/labels/a.txt").read_text().startswith("1 ")
    assert yaml.safe_load((tmp_path / "yolo/data.yaml").read_text())["names"] == {0: "iris", 1: "periocular"}
    document = json.loads((tmp_path / "coco/annotations/instances.json").read_bytes())
    assert [one["category_id"] for one in document["annotations"]] == [2]


def test_voc_counts_from_one_and_lists_each_split(project, images, tmp_path):
    for image, split in zip(images.values(), ("train", "val", "test"), strict=True):
        say(project, image, eye((0, 0, 64, 48), None))
        entries.update_images(project, [{"image_id": image.id, "split": split}])
    dump(project, tmp_path / "out", "voc")
    edges = ElementTree.parse(tmp_path / "out/Annotations/a.xml").find("object/bndbox")
    assert [edge.text for edge in edges] == ["1", "1", "64", "48"]
    sets = {name[:-4]: data.decode().split() for name, data in tree(tmp_path / "out/ImageSets/Main").items()}
    assert sets == {"all": list("abc"), "train": ["a"], "val": ["b"], "test": ["c"], "trainval": ["a", "b"]}
    dump(project, tmp_path / "test", "coco", splits=("test",))
    assert list(tree(tmp_path / "test/annotations")) == ["instances_test.json"]


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_images_with_one_name_stay_apart(store, tmp_path, format):
    paths = ["a/001.jpg", "b/001.jpg", "a/001.png", "a__001.jpg"]
    images = [
        image for name in ("one", "two") for image in add_images(store, tmp_path / name, paths).values()
    ]
    for number, image in enumerate(images):
        say(store, image, eye((number, 16, 40, 32)))
    dump(store, tmp_path / "out", format, images=True)
    copies = tree(tmp_path / "out" / ("JPEGImages" if format == "voc" else "images"))
    assert len({name.rpartition(".")[0].lower() for name in copies}) == len(set(copies.values())) == 8
    with twin(tmp_path, "one", "two") as other:
        load(other, tmp_path / "out")
        assert boxes(other) == boxes(store)


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_odd_names_stay_text_and_come_back(store, tmp_path, format):
    names = ["=1+1.jpg", "<b>&.jpg", "-2.jpg", "'@x.jpg", '홍채 사진/é, "q".JPG', "x" * 240 + ".jpg"]
    for image in add_images(store, tmp_path / "eyes", names).values():
        say(store, image, eye())
        entries.update_images(store, [{"image_id": image.id, "subject": "=../x"}])
    dump(store, out := tmp_path / "out", format, images=True)
    assert not any(set(name) & set('<>"') or ".." in name.split("/") for name in tree(out))
    for file in out.glob("*.csv"):
        assert not any(cell.startswith(tuple("=+-@")) for row in rows(file) for cell in row.values())
    if format == "voc":
        assert {ElementTree.parse(file).findtext("path") for file in out.rglob("*.xml")} == set(names)
    with twin(tmp_path, "eyes") as other:
        load(other, out)
        assert boxes(other) == boxes(store)
        assert {entry.image.subject for entry in entries.iterate(other)} == {"=../x"}


def test_a_turned_photo_goes_out_upright(store, tmp_path):
    lying, exif = np.zeros((48, 64), np.uint8), Image.Exif()
    lying[:16, :32], exif[0x0112] = 255, 6
    (tmp_path / "eyes").mkdir()
    Image.fromarray(lying).save(tmp_path / "eyes/phone.jpg", exif=exif)
    say(store, add_images(store, tmp_path / "eyes", [])["phone.jpg"], eye((32, 0, 48, 32), None))
    for format in ("coco", "voc", "crops"):
        dump(store, tmp_path / format, format, images=True)
    (listed,) = json.loads((tmp_path / "coco/annotations/instances.json").read_bytes())["images"]
    size = ElementTree.parse(tmp_path / "voc/Annotations/phone.xml").find("size")
    assert (listed["width"], listed["height"]) == (int(size[0].text), int(size[1].text)) == (48, 64)
    with Image.open(tmp_path / "coco/images/phone.jpg") as copy:  # Pillow ignores the orientation
        assert copy.size == (48, 64) and 0x0112 not in copy.getexif()
        assert np.asarray(copy)[:32, 32:].mean() > 245
    crop = load_image(tmp_path / "crops/iris/eyes/unknown-subject/phone.png").pixels
    assert crop.shape == (32, 16) and crop.mean() > 245


def test_a_plain_copy_keeps_its_bytes_and_a_deep_one_becomes_visible(store, tmp_path):
    write(tmp_path / "eyes/deep.png", cv2.imencode(".png", np.full((48, 64), 1000, np.uint16))[1].tobytes())
    for image in add_images(store, tmp_path / "eyes", ["plain.jpg"]).values():
        say(store, image, eye())
    dump(store, tmp_path / "out", "coco", images=True)
    assert (tmp_path / "out/images/plain.jpg").read_bytes() == (tmp_path / "eyes/plain.jpg").read_bytes()
    with Image.open(tmp_path / "out/images/deep.png") as copy:
        assert (copy.mode, copy.getpixel((0, 0))) == ("L", 249)


def test_crops_are_the_boxes_pixels_filed_by_subject(store, tmp_path):
    image = add_images(store, tmp_path / "eyes", ["07_L_1.png"], layout="{subject}_{side}_*")["07_L_1.png"]
    say(store, image, eye() + eye((0, 0, 4, 4), None))
    dump(store, tmp_path / "out", "crops")
    whole, listed = load_image(tmp_path / "eyes/07_L_1.png").pixels, rows(tmp_path / "out/crops.csv")
    assert sorted(row["crop"] for row in listed) == [
        f"{name}.png"
        for name in ("iris/eyes/07/07_L_1#2", "iris/eyes/07/07_L_1", "periocular/eyes/07/07_L_1")
    ]
    for row in listed:
        x1, y1, x2, y2 = (int(row[key]) for key in ("x1", "y1", "x2", "y2"))
        assert np.array_equal(load_image(tmp_path / "out" / row["crop"]).pixels, whole[y1:y2, x1:x2])


def test_a_replaced_file_is_never_cropped(store, tmp_path):
    say(store, add_images(store, tmp_path / "eyes", ["a.png"])["a.png"], eye())
    write_image(tmp_path / "eyes/a.png", seed=1)
    with pytest.raises(OcuboxError, match="no longer the image that was labelled"):
        dump(store, tmp_path / "out", "crops")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format", LABEL_FORMATS)
def test_proposals_go_out_only_on_request_and_come_back_as_proposals(store, tmp_path, format):
    images = add_images(store, tmp_path / "eyes", ["a.png", "b.png", "c.png"])
    say(store, images["a.png"], eye())
    marks = (Mark(Region.IRIS, Box(9.8, 12.2, 30, 32), score=0.9),)
    entries.save_proposals(
        store, [(images["b.png"].id, Proposal(marks, 0.9, "m")), (images["c.png"].id, Proposal((), 0.7, "m"))]
    )
    assert dump(store, tmp_path / "out", format).images == 1
    assert dump(store, tmp_path / "out", format, proposals=True).proposals == 2
    with twin(tmp_path, "eyes") as other:
        load(other, tmp_path / "out")
        assert boxes(other) == boxes(store)
        assert [mark.box for mark in entry_of(other, images["b.png"]).proposal.marks] == [(10, 12, 30, 32)]
        assert entry_of(other, images["c.png"]).proposal.marks == ()


def test_a_database_without_a_region_gets_its_own_coco_file(store, tmp_path):
    say(store, add_images(store, tmp_path / "one", ["a.png"])["a.png"], eye())
    say(
        store,
        add_images(store, tmp_path / "two", ["a.png"])["a.png"],
        eye(periocular=None),
        regions=[Region.IRIS],
    )
    dump(store, tmp_path / "out", "coco")
    assert sorted(tree(tmp_path / "out/annotations")) == ["instances.json", "iris.json"]
    assert dump(store, tmp_path / "out", "coco", databases=("two",)).images == 1
    assert list(tree(tmp_path / "out/annotations")) == ["instances.json"]


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_the_same_labels_give_the_same_bytes_and_a_release_never_changes(project, images, tmp_path, format):
    two = eye() + eye((0, 0, 4, 4), None)
    say(project, images["a.jpg"], two)
    create_release(project, "v1")
    dump(project, tmp_path / "now", format, images=True)
    dump(project, tmp_path / "v1", format, images=True, release="v1")
    say(project, images["a.jpg"], two[::-1], author="second")
    dump(project, tmp_path / "again", format, images=True)
    say(project, images["a.jpg"], eye((1, 1, 9, 9)))
    say(project, images["b.jpg"], eye())
    dump(project, tmp_path / "later", format, images=True, release="v1")
    assert tree(tmp_path / "now") == tree(tmp_path / "again")
    assert tree(tmp_path / "v1") == tree(tmp_path / "later")


def test_an_unreadable_file_is_not_reported_as_work_still_to_do(store, tmp_path):
    add_images(store, tmp_path / "eyes", ["a.png"])
    (tmp_path / "eyes" / "empty.png").touch()
    add_folder(store, tmp_path / "eyes")
    report = export(store, tmp_path / "out", ExportOptions("csv"))
    assert report.left_out == {"not labelled yet": 1, "whose file is missing or cannot be read": 1}


def test_missing_files_are_counted_and_one_that_was_moved_over_is_left_out(store, tmp_path):
    for image in add_images(store, folder := tmp_path / "eyes", ["a.jpg", "b.jpg", "c.jpg"]).values():
        say(store, image, eye())
    (folder / "a.jpg").replace(folder / "b.jpg")
    (folder / "c.jpg").unlink()
    add_folder(store, folder)
    report = dump(store, tmp_path / "out", "yolo")
    assert sorted(tree(tmp_path / "out/labels")) == ["b.txt", "c.txt"]
    assert sum(report.left_out.values()) == 1 and "It lists 1 image whose file is missing" in report.notes[0]
