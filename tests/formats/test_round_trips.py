"""Random boxes come back from every format as they went in."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from dataset import entries
from dataset.adding import add_folder
from dataset.boxes import Box, Mark, Origin, Region
from dataset.images import encode_image
from dataset.markers import EXPORT_FILE
from dataset.project import create_project, open_project
from dataset.revisions import Verdict
from exports import yolo
from tests.formats.support import boxes, dump, load, write
from tests.support import say

SIZES = {
    "a/001.png": (64, 48),
    "b/001.png": (7, 3),
    "눈 é.png": (641, 479),
    "=1+1.png": (4128, 17),
    " it's, #1.png": (17, 2322),
}


def spans(side):
    edge = st.one_of(st.sampled_from([0, side]), st.integers(0, side))
    return st.lists(edge, min_size=2, max_size=2, unique=True).map(sorted)


def box_in(size):
    return st.builds(lambda x, y: Box(x[0], y[0], x[1], y[1]), spans(size[0]), spans(size[1]))


def label_of(size):
    """No eye, or up to two boxes of each region."""
    some = st.lists(box_in(size), min_size=1, max_size=2, unique=True)
    return st.just([]) | st.builds(
        lambda *both: [
            Mark(r, box, Origin.DRAWN) for r, own in zip(Region, both, strict=True) for box in own
        ],
        some,
        some,
    )


LABELS = st.fixed_dictionaries({path: label_of(size) for path, size in SIZES.items()})


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """Opens a new copy of a project with those images."""
    folder = tmp_path_factory.mktemp("round")
    for path, size in SIZES.items():
        write(folder / "eyes" / path, encode_image(np.zeros(size[::-1], np.uint8)))
    with create_project(folder / "blank") as store:
        add_folder(store, folder / "eyes")
    return lambda: open_project(
        shutil.copytree(folder / "blank", tmp_path_factory.mktemp("copy") / "project")
    )


def expected(labels):
    return {path: sorted((mark.region.value, *mark.box) for mark in marks) for path, marks in labels.items()}


@settings(max_examples=15, phases=[Phase.generate])
@given(labels=LABELS)
def test_every_export_imports_as_the_same_labels(fresh, labels):
    with fresh() as source:
        for entry in entries.iterate(source):
            marks = labels[entry.image.path]
            say(source, entry.image, marks, Verdict.CONFIRMED if marks else Verdict.NO_EYE)
        for format in ("coco", "voc", "yolo", "csv"):
            dump(source, out := source.folder / format, format)
            if format != "yolo":  # whose file names alone cannot tell a/001 from b/001
                (out / EXPORT_FILE).unlink()
            with fresh() as target:
                report = load(target, out)
                assert (report.format, report.problems()) == (format, [])
                assert boxes(target) == expected(labels)


@settings(max_examples=15)
@given(labels=LABELS)
def test_labelme_rectangles_import_as_they_were_drawn(fresh, labels):
    with fresh() as store:
        for path, marks in labels.items():
            shapes = [{"label": region, "points": [box[2:], box[:2]]} for region, box, *_ in marks]
            document = {"shapes": shapes, "imagePath": path.rpartition("/")[2]}
            write((store.folder / "theirs" / path).with_suffix(".json"), json.dumps(document))
        load(store, store.folder / "theirs")
        assert boxes(store) == expected(labels)


@settings(max_examples=15)
@given(drawn=st.fixed_dictionaries({path: box_in(size) for path, size in SIZES.items()}))
def test_a_mask_gives_its_bounding_rectangle(fresh, drawn):
    with fresh() as store:
        for path, (x1, y1, x2, y2) in drawn.items():
            mask = np.zeros(SIZES[path][::-1], np.uint8)
            mask[y1:y2, x1:x2] = 1
            write(store.folder / "masks" / path, encode_image(mask))
        load(store, store.folder / "masks")
        assert boxes(store) == {path: [("iris", *box)] for path, box in drawn.items()}


@settings(max_examples=300)
@given(st.integers(1, 20_000).flatmap(lambda side: st.tuples(st.just(side), spans(side))))
def test_no_yolo_edge_leaves_the_image_or_its_pixel(case):
    side, (start, end) = case
    _, x, _, width, _ = map(float, yolo._line("iris", (start, 0, end, 1), (side, 1)).split())
    for kind in (float, np.float32):
        low, high = kind(x) - kind(width) / 2, kind(x) + kind(width) / 2
        assert 0 <= low < high <= 1
        assert (round(low * side), round(high * side)) == (start, end)
