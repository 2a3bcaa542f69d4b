"""pycocotools, supervision and globox read what we write, and we read what they write."""

import json

import globox
import numpy as np
import pytest
import supervision as sv
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from dataset.databases import list_databases
from dataset.revisions import Verdict
from tests.formats.support import boxes, dump, load
from tests.support import eye, say

CLASSES = ["iris", "periocular"]
TRUTH = {
    "a.jpg": [("iris", 24, 16, 40, 32), ("periocular", 0, 0, 64, 48)],
    "b.jpg": [("periocular", 7, 9, 56, 41)],
    "c.jpg": [],
}


@pytest.fixture
def labelled(project, images):
    say(project, images["a.jpg"], eye(periocular=(0, 0, 64, 48)))
    say(project, images["b.jpg"], eye(None, (7, 9, 56, 41)))
    say(project, images["c.jpg"], verdict=Verdict.NO_EYE)
    return project


def test_pycocotools_reads_our_coco_and_scores_a_perfect_match_as_one(labelled, tmp_path):
    dump(labelled, tmp_path / "out", "coco")
    coco = COCO(tmp_path / "out/annotations/instances.json")
    assert {index: one["name"] for index, one in coco.cats.items()} == {1: "iris", 2: "periocular"}
    found = {image["file_name"]: [] for image in coco.imgs.values()}
    for one in coco.anns.values():
        x, y, width, height = one["bbox"]
        assert one["area"] == width * height
        name = coco.imgs[one["image_id"]]["file_name"]
        found[name].append((CLASSES[one["category_id"] - 1], x, y, x + width, y + height))
    assert found == TRUTH
    scoring = COCOeval(coco, coco.loadRes([one | {"score": 1} for one in coco.anns.values()]), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("format", ["coco", "voc", "yolo"])
def test_supervision_reads_our_export(labelled, tmp_path, format):
    dump(labelled, out := tmp_path / "out", format, images=True)
    read, *paths = {
        "coco": (sv.DetectionDataset.from_coco, "images", "annotations/instances.json"),
        "voc": (sv.DetectionDataset.from_pascal_voc, "JPEGImages", "Annotations"),
        "yolo": (sv.DetectionDataset.from_yolo, "images", "labels", "data.yaml"),
    }[format]
    theirs = read(*(str(out / path) for path in paths))
    found = {}
    for path, _, detections in theirs:
        corners = np.array(detections.xyxy, float).reshape(-1, 4)
        found[path[-5:]] = [
            (theirs.classes[index], *np.round(box))
            for index, box in zip(detections.class_id, corners, strict=True)
        ]
    assert found == TRUTH


@pytest.mark.parametrize("format", ["coco", "voc", "yolo"])
def test_we_read_what_supervision_writes(project, tmp_path, format):
    root, annotations = list_databases(project)[0].root, {}
    for name, marks in TRUTH.items():
        corners = np.array([mark[1:] for mark in marks], float).reshape(-1, 4)
        ids = np.array([CLASSES.index(mark[0]) for mark in marks], int)
        annotations[str(root / name)] = sv.Detections(corners, class_id=ids)
    theirs, out = sv.DetectionDataset(CLASSES, list(annotations), annotations), tmp_path / "theirs"
    if format == "coco":
        theirs.as_coco(annotations_path=str(out / "all.json"))
    elif format == "voc":
        theirs.as_pascal_voc(annotations_directory_path=str(out))
    else:
        theirs.as_yolo(annotations_directory_path=str(out / "labels"), data_yaml_path=str(out / "data.yaml"))
    assert load(project, out).format == format
    assert boxes(project) == TRUTH


def test_voc_from_globox_is_not_shifted(labelled, tmp_path):
    dump(labelled, tmp_path / "out", "coco")
    globox.AnnotationSet.from_coco(tmp_path / "out/annotations/instances.json").save_pascal_voc(
        tmp_path / "voc"
    )
    (tmp_path / "voc/a.xml").unlink()  # its edge at 0 would give the origin away
    report = load(labelled, tmp_path / "voc")
    assert (report.unchanged, report.kept) == (2, 0)


def test_results_made_from_our_coco_import_as_proposals(labelled, images, tmp_path):
    results = [{"image_id": images["c.jpg"].id, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}]
    (tmp_path / "results.json").write_text(json.dumps(results))
    assert load(labelled, tmp_path / "results.json").proposals == 1
    assert boxes(labelled) == TRUTH
