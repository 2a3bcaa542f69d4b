import json
import shutil

import cv2

import resources
from dataset import entries
from dataset.adding import add_folder
from dataset.checks import check
from dataset.databases import list_databases
from dataset.findings import Kind
from dataset.images import encode_image, load_image
from tests.support import add_images, eye, say, write_image


def findings(store):
    return {
        (found.kind, *(image.path for image in found.images)) for found in check(store, list_databases(store))
    }


def test_wrong_boxes_are_found_and_right_ones_are_not(any_store, tmp_path):
    odd = {
        "outside.png": eye(iris=(44, 16, 60, 32)),
        "alone.png": eye(periocular=None),
        "tiny.png": eye(iris=(30, 20, 33, 23)),
        "flat.png": eye(iris=(18, 20, 46, 29)),
    }
    images = add_images(any_store, tmp_path / "eyes", [*odd, *(f"{number}.png" for number in range(15))])
    for path, image in images.items():
        say(any_store, image, odd.get(path, eye()))
    assert findings(any_store) == {
        (Kind.IRIS_OUTSIDE, "outside.png"),
        (Kind.MISSING_PARTNER, "alone.png"),
        (Kind.OUTLIER, "tiny.png"),
        (Kind.OUTLIER, "flat.png"),
    }


def test_copies_are_found_across_databases_and_sides(store, tmp_path):
    shutil.copytree(resources.FOLDER / "demo", tmp_path / "whole")
    first, second = sorted((tmp_path / "whole").glob("*.jpg"))[:2]
    (tmp_path / "subset").mkdir()
    shutil.copy(first, tmp_path / "subset" / "exact.jpg")
    smaller = cv2.resize(load_image(second).pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    (tmp_path / "subset" / "smaller.jpg").write_bytes(encode_image(smaller, ".jpg"))
    for name in ("whole", "subset"):
        add_folder(store, tmp_path / name)
    ids = {entry.image.path: entry.image.id for entry in entries.iterate(store)}
    sides = {first.name: "train", "exact.jpg": "test"}
    entries.update_images(store, [{"image_id": ids[path], "split": side} for path, side in sides.items()])
    assert findings(store) == {
        (Kind.DUPLICATE, first.name, "exact.jpg"),
        (Kind.DUPLICATE_ACROSS_SPLIT, first.name, "exact.jpg"),
        (Kind.NEAR_DUPLICATE, second.name, "smaller.jpg"),
    }


def test_files_that_went_or_changed_and_a_subject_on_two_sides(store, tmp_path, ocubox):
    a, b = add_images(store, tmp_path / "eyes", ["1_a.png", "1_b.png"], layout="{subject}_*.png").values()
    entries.update_images(store, [{"image_id": a.id, "split": "val"}, {"image_id": b.id, "split": "test"}])
    (tmp_path / "eyes" / a.path).unlink()
    write_image(tmp_path / "eyes" / b.path, seed=3)
    kinds = [found["kind"] for found in json.loads(ocubox("check", store.folder, "--json").stdout)]
    assert kinds == [Kind.MISSING_FILE, Kind.CHANGED_FILE, Kind.SUBJECT_ACROSS_SPLIT]


def test_a_quick_check_follows_links_and_misses_a_whole_folder(store, tmp_path):
    eyes = tmp_path / "eyes"
    eyes.mkdir()
    for name in ("kept", "broken"):
        (eyes / f"{name}.png").symlink_to(write_image(tmp_path / f"{name}.png"))
    add_images(store, eyes, ["a.png", "lost.png", "m/a.png", "z.png"])
    for gone in (tmp_path / "broken.png", eyes / "lost.png", eyes / "m" / "a.png"):
        gone.unlink()
    (eyes / "m").rmdir()
    found = check(store, list_databases(store), read_images=False)
    assert {(each.kind, each.images[0].path) for each in found} == {
        (Kind.MISSING_FILE, path) for path in ("broken.png", "lost.png", "m/a.png")
    }
