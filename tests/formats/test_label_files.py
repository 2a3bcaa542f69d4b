"""Label files as people, spreadsheets and other tools save them."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from dataset import entries
from dataset.boxes import Region
from dataset.errors import OcuboxError
from dataset.images import encode_image
from exports import sources
from tests.formats.support import HEADER, boxes, load, voc, write
from tests.support import add_images

IRIS = ("iris", 10, 12, 30, 32)
ONE = {"a.jpg": [IRIS]}
ROW = "a.jpg,iris,10,12,30,32\n"

SPREADSHEETS = {
    "plain": HEADER + ROW,
    "BOM and CRLF": "\ufeff" + (HEADER + ROW).replace("\n", "\r\n"),
    "old Mac lines": (HEADER + ROW).replace("\n", "\r"),
    "semicolons and decimal commas": "image;class;x1;y1;x2;y2\na.jpg;iris;10,0;11,8;30,25;32\n",
    "quoted decimal commas": HEADER + 'a.jpg,iris,"10,0","11,8","30,25",32\n',
    "tabs": (HEADER + ROW).replace(",", "\t"),
    "Excel's separator line": "sep=;\n" + (HEADER + ROW).replace(",", ";"),
    "title and empty rows": f"Iris boxes 2019,,\n\n{HEADER},,,,,\n{ROW}\n,,,,,\n",
    "other names and order": "filename,width,height,Label,xmin,xmax,ymin,ymax\na.jpg,64,48,iris,10,30,12,32\n",
    "width and height": "Image, Class, X (px), Y (px), Width, Height\na.jpg, iris, 10, 12, 20, 20\n",
    "two files pasted together": HEADER + ROW + HEADER,
    "typed by hand": HEADER + ".\\A.JPG , Iris. ,10.0,+12,3e1,32\n",
    "wide letters": HEADER + ROW.replace("iris", "\uff49\uff52\uff49\uff53"),
    "a foreign absolute path": HEADER + "C:\\Users\\lab\\" + ROW,
}


@pytest.mark.parametrize("kind", SPREADSHEETS)
def test_a_spreadsheet_gives_the_same_boxes(project, tmp_path, kind):
    load(project, write(tmp_path / "boxes.csv", SPREADSHEETS[kind]))
    assert boxes(project) == ONE


def coco(**changes):
    document = {
        "images": [{"id": 0, "file_name": "eyes\\a.jpg"}],
        "categories": [{"id": 0, "name": "iris"}],
        "annotations": [{"id": 0, "image_id": 0, "category_id": 0, "bbox": [10, 12, 20, 20]}],
    }
    return json.dumps(document | changes)


LAUGHS = '<!DOCTYPE annotation [<!ENTITY a "iris"><!ENTITY b "&a;&a;">]>' + voc(("&b;", 1, 2, 3, 4))
REFUSED = {
    "thousands": ("x.csv", HEADER + 'a.jpg,iris,10,12,"1,030",32\n', "line 2, '1,030' could be a fraction"),
    "not a number": ("x.csv", HEADER + ROW + "b.jpg,iris,#REF!,1,2,3\n", "line 3, '#REF!' is not a number"),
    "NaN": ("x.csv", HEADER + "a.jpg,iris,nan,1,2,3\n", "'nan' is not a number"),
    "an empty cell": ("x.csv", HEADER + "a.jpg,iris,,1,2,3\n", "a number is missing"),
    "bare decimal commas": ("x.csv", HEADER + "a.jpg,iris,10,5,12,5,30,32\n", "more cells than the header"),
    "fractions": ("x.csv", HEADER + "a.jpg,iris,0.1,0.2,0.5,0.6\n", "fractions of the image"),
    "a missing column": ("x.csv", "image,x1,y1,x2,y2\n", "no column class"),
    "an unknown split": (
        "x.csv",
        HEADER.strip() + ",split\n" + ROW.strip() + ",dev\n",
        "'dev' is not a split",
    ),
    "Windows-1252": ("x.csv", (HEADER + "é" + ROW).encode("cp1252"), "save it as UTF-8"),
    "UTF-16": ("x.csv", (HEADER + ROW).encode("utf-16"), "save it as UTF-8"),
    "a workbook": ("x.xlsx", b"PK\x03\x04", "save its sheet as 'CSV UTF-8'"),
    "cut-off JSON": ("x.json", coco()[:-9], "not valid JSON"),
    "deep JSON": ("x.json", '{"images":' + "[" * 50_000 + "]" * 50_000 + "}", "nested too deeply"),
    "an endless number": (
        "x.json",
        coco().replace('"bbox": [', '"bbox": [' + "9" * 5000),
        "thousands of digits",
    ),
    "a vast number": ("x.json", coco().replace('"bbox": [', '"bbox": [' + "9" * 400), "is not a number"),
    "half a character": (
        "x.json",
        coco(images=[{"id": 0, "file_name": "a.jpg", "subject": "?"}]).replace("?", "\\ud800"),
        "surrogates not allowed",
    ),
    "no file name": ("x.json", coco(images=[{"id": 0, "file_name": None}]), "image 0 has no file_name"),
    "a stray annotation": ("x.json", coco(images=[]), "not among its images"),
    "cut-off XML": ("a.xml", voc(IRIS)[:-5], "not well-formed"),
    "no bndbox": ("a.xml", "<annotation><object><name>iris</name></object></annotation>", "<bndbox>"),
    "entities": ("a.xml", LAUGHS, "never expanded"),
    "entities in UTF-16": ("a.xml", LAUGHS.encode("utf-16"), "never expanded"),
    "an external entity": (
        "a.xml",
        '<!DOCTYPE a [<!ENTITY e SYSTEM "b.txt">]><annotation/>',
        "never expanded",
    ),
    "deep XML": ("a.xml", voc(IRIS, head="<a>" * 50_000 + "</a>" * 50_000), "limit of 256"),
    "a huge VOC file": ("a.xml", voc(IRIS) + " " * sources.MAX_SMALL_BYTES, "limit of 2 MB"),
    "YOLO in pixels": ("a.txt", "0 20 22 20 20\n", "line 1, 22 is not a fraction"),
    "a short YOLO line": ("a.txt", "0 .5 .5 .2 .2\n0 .5 .5\n", "line 2"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_bad_file_is_refused_by_name_and_cause(project, tmp_path, kind):
    name, content, cause = REFUSED[kind]
    with pytest.raises(OcuboxError) as refusal:
        load(project, write(tmp_path / "in" / name, content))
    assert name in str(refusal.value) and cause in str(refusal.value)
    assert boxes(project) == {}


def test_a_table_past_the_size_limit_is_refused_unread(project, tmp_path, monkeypatch):
    monkeypatch.setattr("exports.csv_format.MAX_TABLE_BYTES", 1_000_000)
    with pytest.raises(OcuboxError, match="limit of 1 MB"):
        load(project, write(tmp_path / "x.csv", HEADER + ROW * 50_000))


def test_a_mask_past_the_pixel_limit_is_refused(project, tmp_path):
    write(tmp_path / "masks/a.pgm", b"P5 20000 20000 255 ")
    with pytest.raises(OcuboxError, match=r"a\.pgm.*120 megapixels"):
        load(project, tmp_path / "masks")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("names: " + "[" * 5000, "nested too deeply"), ("names:\n\t0: iris", "in line 2")],
    ids=["deep", "tab"],
)
def test_a_bad_class_list_is_refused(project, tmp_path, text, cause):
    write(tmp_path / "in/labels/a.txt", "0 .5 .5 .2 .2")
    write(tmp_path / "in/data.yaml", text)
    with pytest.raises(OcuboxError, match=rf"data\.yaml.*{cause}"):
        load(project, tmp_path / "in")


def test_spaces_in_thousands_and_no_break_spaces_in_names_are_read(store, tmp_path):
    add_images(store, tmp_path / "eyes", ["eye 1.png"], (1100, 8))
    load(store, write(tmp_path / "x.csv", HEADER + "eye\xa01.png,iris,1,2,1\xa0030,4\n"))
    assert boxes(store) == {"eye 1.png": [("iris", 1, 2, 1030, 4)]}


def test_boxes_are_ordered_clipped_or_dropped_and_reported(project, tmp_path):
    rows = "a.jpg,iris,30,32,10,12\nb.jpg,iris,-5,12,99,32\nc.jpg,iris,5,5,5,5\n"
    report = load(project, write(tmp_path / "x.csv", HEADER + rows))
    assert boxes(project) == ONE | {"b.jpg": [("iris", 0, 12, 64, 32)]}
    assert [case.split()[-1] for case in report.repaired] == ["ordered", "clipped", "dropped"]


LABELIMG = "<source><database>Unknown</database></source>"
STALE = "<folder>old</folder><filename>b.jpg</filename><path>D:\\old\\b.jpg</path>"


@pytest.mark.parametrize(
    ("content", "options", "box"),
    [
        (voc(("iris", 11, 13, 30, 32)), {}, IRIS),
        (voc(("iris", 0, 12, 30, 32)), {}, ("iris", 0, 12, 30, 32)),
        (voc(("iris", "11.0", "13.0", "30.0", " 32 "), size=(0, 0), head=STALE), {}, IRIS),
        (voc(IRIS, head=LABELIMG), {}, IRIS),
        (voc(IRIS), {"voc_origin": 0}, IRIS),
        (voc(("iris", 11, 13, 30, 32), head=LABELIMG), {"voc_origin": 1}, IRIS),
        (('<?xml version="1.0" encoding="UTF-16"?>' + voc(IRIS, head=LABELIMG)).encode("utf-16"), {}, IRIS),
    ],
    ids=["standard", "xmin 0", "floats, no size, stale names", "labelImg", "told 0", "told 1", "UTF-16"],
)
def test_voc_is_matched_by_its_own_name_and_read_from_the_right_origin(
    project, tmp_path, content, options, box
):
    write(tmp_path / "in/a.xml", content)
    load(project, tmp_path / "in", **options)
    assert boxes(project) == {"a.jpg": [box]}


def test_voc_under_another_name_is_matched_by_the_name_inside_and_split_by_image_sets(project, tmp_path):
    write(tmp_path / "in/Annotations/0001.xml", voc(IRIS, head=f"<filename>a.jpg</filename>{LABELIMG}"))
    write(tmp_path / "in/ImageSets/Main/test.txt", "0001\r\n")
    load(project, tmp_path / "in")
    assert boxes(project) == ONE
    assert next(entries.iterate(project)).image.split == "test"


def test_coco_without_info_with_ids_from_zero_and_backslashes(project, tmp_path):
    load(project, write(tmp_path / "x.json", coco()))
    assert boxes(project) == ONE


def test_a_coco_polygon_stands_for_its_box(project, tmp_path):
    polygon = {"image_id": "0", "category_id": 0.0, "segmentation": [[10, 20, 20, 12, 30, 32]]}
    load(project, write(tmp_path / "x.json", coco(annotations=[polygon])))
    assert boxes(project) == ONE


def test_a_roboflow_export(ocubox, project, tmp_path):
    write(
        tmp_path / "in/data.yaml",
        "path: /content/x\nval: ../valid/images\nnames: ['Iris', 'Ojo Der', 'Pupila']",
    )
    write(tmp_path / "in/README.roboflow.txt", "Exported 2 images")
    lines = "0 0.5 0.5 0.25 0.25\n1 0.5 0.5 1 1\n2 0.5 0.5 0.1 0.1\n"
    write(tmp_path / "in/valid/labels/a_jpg.rf.0123abcd.txt", lines)
    write(tmp_path / "in/train/labels/b_jpg.rf.4567abcd.txt", "0 0.25 0.25 0.75 0.25 0.5 0.75")
    result = ocubox("import", project.folder, tmp_path / "in", "--class", "ojo der=periocular")
    assert "'Pupila' (1)" in result.stdout and "--class" in result.stderr
    assert boxes(project) == {
        "a.jpg": [("iris", 24, 18, 40, 30), ("periocular", 0, 0, 64, 48)],
        "b.jpg": [("iris", 16, 12, 48, 36)],
    }
    assert [entry.image.split for entry in entries.iterate(project)] == ["val", "train", None]


def test_yolo_numbers_are_never_guessed_to_be_regions(project, tmp_path):
    write(tmp_path / "in/a.txt", "0 0.5 0.5 1 1")
    with pytest.raises(OcuboxError, match=r"'0' \(1\).*--class"):
        load(project, tmp_path / "in")
    load(project, tmp_path / "in", classes={"0": Region.PERIOCULAR})
    assert boxes(project) == {"a.jpg": [("periocular", 0, 0, 64, 48)]}


def test_a_labelme_circle_and_polygon_stand_for_their_boxes(project, tmp_path):
    shapes = [
        {"label": "iris", "shape_type": "circle", "points": [[20, 22], [26, 30]]},
        {"label": "periocular", "shape_type": "polygon", "points": [[2, 20], [30, 4], [60, 40]]},
    ]
    write(tmp_path / "in/a.json", json.dumps({"shapes": shapes, "imagePath": "..\\stale.jpg"}))
    load(project, tmp_path / "in")
    assert boxes(project) == {"a.jpg": [IRIS, ("periocular", 2, 4, 60, 40)]}


def mask(value=255, background=0):
    pixels = np.full((48, 64), background, np.uint8)
    pixels[12:32, 10:30] = value
    return pixels


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.png", mask(1)),
        ("a_mask.jpg", mask()),
        ("OperatorA_a.tiff", mask()),
        ("a.bmp", mask(0, 255)),
        ("iris/a.png", cv2.merge([mask(0), mask(0), mask(128)])),
        ("a.png", mask().astype(np.uint16) * 257),
    ],
    ids=["ones", "JPEG", "prefix", "black on white", "coloured", "16-bit"],
)
def test_masks_of_every_usual_kind(project, tmp_path, name, pixels):
    write(tmp_path / "masks" / name, encode_image(pixels, name[name.index(".") :]))
    load(project, tmp_path / "masks")
    assert boxes(project) == ONE


@pytest.mark.parametrize("background", [0, 255], ids=["black", "white"])
def test_a_mask_drawn_on_a_transparent_layer(project, tmp_path, background):
    (tmp_path / "masks").mkdir()
    Image.fromarray(np.dstack([mask(background, background)] * 3 + [mask()])).save(tmp_path / "masks/a.png")
    load(project, tmp_path / "masks")
    assert boxes(project) == ONE


def test_each_value_of_a_mask_is_a_class(project, tmp_path):
    pixels = mask(2)
    pixels[0:4, 40:60] = 1
    write(tmp_path / "masks/a.png", encode_image(pixels))
    assert load(project, tmp_path / "masks", classes={"2": Region.IRIS}).unmapped == {"1": 1}
    assert boxes(project) == ONE


def test_far_patches_are_two_eyes_and_near_ones_are_one(project, tmp_path):
    pixels = np.zeros((48, 64), np.uint8)
    pixels[10:18, 2:5] = pixels[10:18, 7:10] = pixels[10:18, 50:58] = 255
    write(tmp_path / "masks/a.png", encode_image(pixels))
    load(project, tmp_path / "masks")
    assert boxes(project) == {"a.jpg": [("iris", 2, 10, 10, 18), ("iris", 50, 10, 58, 18)]}


def test_photographs_are_not_taken_for_masks(store, tmp_path):
    add_images(store, tmp_path / "eyes", ["a.png"])
    with pytest.raises(OcuboxError, match="a picture and not a mask"):
        load(store, tmp_path / "eyes")


@pytest.mark.parametrize(
    ("header", "cells", "fits"),
    [
        ("width,height,xmin,ymin,xmax,ymax", "64,48,10,12,30,32", True),
        ("width,height,xmin,ymin,xmax,ymax", "20,20,10,12,30,32", True),
        ("width,height,xmin,ymin,xmax,ymax", ",,10,12,30,32", True),
        ("width,height,xmin,ymin,xmax,ymax", "416,416,10,12,30,32", False),
        ("width,height,x,y,w,h", "64,48,10,12,20,20", True),
        ("image_width,image_height,x,y,width,height", "416,416,10,12,20,20", False),
    ],
)
def test_a_table_may_give_the_size_of_the_image_or_of_the_box(project, tmp_path, header, cells, fits):
    table = write(tmp_path / "in.csv", f"filename,class,{header}\na.jpg,iris,{cells}\n")
    if fits:
        load(project, table)
        assert boxes(project) == {"a.jpg": [("iris", 10, 12, 30, 32)]}
    else:
        with pytest.raises(OcuboxError, match="it is for 416×416 pixels"):
            load(project, table)


def test_each_folder_has_its_own_classes_unless_there_are_some_at_the_top(project, tmp_path):
    for folder, name, classes in (("one", "a", "iris\nperiocular"), ("two", "b", "periocular\niris")):
        write(tmp_path / "in" / folder / "classes.txt", classes)
        write(tmp_path / "in" / folder / f"{name}.txt", "0 0.5 0.5 0.5 0.5")
    load(project, tmp_path / "in")
    assert [found[0][0] for found in boxes(project).values()] == ["iris", "periocular"]
    write(tmp_path / "in" / "data.yaml", "names: [iris]")
    assert load(project, tmp_path / "in").unchanged == 1


def test_roboflows_voc_counts_its_maxima_from_one_too(project, tmp_path):
    head = "<path>a_jpg.rf.2e6c.jpg</path><source><database>roboflow.ai</database></source>"
    report = load(project, write(tmp_path / "a_jpg.rf.2e6c.xml", voc(("iris", 11, 13, 65, 49), head=head)))
    assert boxes(project) == {"a.jpg": [("iris", 10, 12, 64, 48)]} and not report.repaired


def test_a_box_that_was_turned_in_cvat_stands_for_the_box_around_it(project, tmp_path):
    annotation = {"image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 10], "attributes": {"rotation": 90}}
    document = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "annotations": [annotation],
        "categories": [{"id": 1, "name": "iris"}],
    }
    load(project, write(tmp_path / "in.json", json.dumps(document)))
    turn = (
        "<attributes><attribute><name>rotation</name><value>270.0</value></attribute></attributes></object>"
    )
    xml = voc(("iris", 10, 20, 40, 30)).replace("</object>", turn)
    load(project, write(tmp_path / "b.xml", xml), voc_origin=0)
    assert boxes(project) == {name: [("iris", 20, 10, 30, 40)] for name in ("a.jpg", "b.jpg")}


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("annotations.xml", '<annotations><image name="a.jpg"/></annotations>', "from CVAT as COCO"),
        ("tasks.json", '[{"id": 1, "annotations": [], "data": {}}]', "Label Studio's"),
        ("labels.zip", "PK", "unzip it"),
    ],
)
def test_a_tools_own_format_is_named_with_what_to_export_instead(project, tmp_path, name, content, remedy):
    with pytest.raises(OcuboxError, match=remedy):
        load(project, write(tmp_path / name, content))
