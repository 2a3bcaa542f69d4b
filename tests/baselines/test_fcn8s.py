import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from dataset.boxes import REGIONS, Box, enclose, overlap
from dataset.errors import OcuboxError
from dataset.images import encode_image, load_image
from dataset.project import open_project
from prefill.detector import load_detector
from prefill.spec import Kind, Layer, ModelSpec, Resize
from tests.detectors.conftest import one_thread  # noqa: F401
from tests.support import add_images, eye
from training.augment import augment
from training.feed import Feed, to_images
from training.manifest import prepare_run
from training.masks import with_masks
from training.run import Sample, Settings
from training.samples import Samples


@pytest.fixture
def masks(eyes, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(eyes / "masks", tmp_path / "masks")


def prepare(project, masks, model="fcn8s"):
    with open_project(project) as store:
        return prepare_run(store, "run", Settings(model, masks=masks and str(masks)))


def rewrite(masks, change):
    for file in masks.iterdir():
        file.write_bytes(encode_image(change(load_image(file).pixels)))


def rectangle(mask):
    x, y, width, height = cv2.boundingRect(np.uint8(mask > 127))
    return Box(x, y, x + width, y + height)


def test_learns_from_masks_and_serves_as_the_prefill(ocubox, eyes, project, train, tmp_path):
    run = train("fcn8s", masks=str(eyes / "masks"), size=96, batch=8, epochs=20)
    (result,) = json.loads(ocubox("evaluate", project, "--run", run.name, "--json").stdout)
    assert result["iou"] > 0.35

    image = eyes / "images" / "eye-0001.jpg"
    own, fine, coarse = (load_detector(run.folder, s).detect_file(image) for s in (None, "fine", "coarse"))
    assert own.marks == fine.marks != coarse.marks  # the labels are fine
    ocubox("add", tmp_path / "other", eyes / "images")
    assert "boxes proposed" in ocubox("prefill", tmp_path / "other", "--model", run.folder).stdout


@pytest.mark.parametrize("resize", [Resize.STRETCH, Resize.LETTERBOX])
def test_a_mask_follows_its_image_through_augmentation(project, masks, resize):
    spec = ModelSpec("fcn8s", Kind.MASKS, (Layer.VISIBLE_IRIS,), (160, 160), resize, channels=1)
    _, targets = Feed(Samples(prepare(project, masks)), spec).batch(range(16))
    for mask, fine in zip(targets.masks[:, 0].numpy(), targets.boxes[:, 0].tolist(), strict=True):
        visible = rectangle(mask)
        assert overlap(visible, enclose(*(Box(*box) for box in fine if any(box)))) > 0.85 * visible.area > 0

    torch.manual_seed(0)
    views, moved = augment(to_images(targets.masks.permute(0, 2, 3, 1)), targets, 1.0)
    bright, inside = views > views.amax((2, 3), keepdim=True) / 2, moved.masks > 127
    assert (bright & inside).sum() / (bright | inside).sum() > 0.85
    assert not torch.equal(inside, targets.masks > 127)


def test_masks_are_read_as_people_save_them(project, masks):
    """Black on white, with a suffix, in another format, and only for some of the images."""
    for number, file in enumerate(sorted(masks.iterdir())):
        if number % 2:
            (masks / f"{file.stem}_mask.bmp").write_bytes(encode_image(255 - load_image(file).pixels, ".bmp"))
        file.unlink()
    samples = Samples(prepare(project, masks))
    assert all(Path(sample.mask).name == f"{Path(sample.path).stem}_mask.bmp" for sample in samples.train)
    _, targets = Feed(samples, ModelSpec("fcn8s", Kind.MASKS, (Layer.VISIBLE_IRIS,), (96, 64))).batch([0])
    assert 0.01 < (targets.masks > 127).float().mean() < 0.2


def test_a_run_holds_no_test_images_mask(project, masks):
    run = prepare(project, masks)
    assert {sample.split for sample in run.samples if sample.mask} == {"train"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda mask: mask[::2, ::2], "80×60 pixels"),
        (lambda mask: np.where(np.arange(160) < 9, np.uint8(100), mask), "several values"),
    ],
)
def test_unusable_masks_are_refused_by_name(project, masks, change, cause):
    rewrite(masks, change)
    with pytest.raises(OcuboxError, match=cause):
        prepare(project, masks)


def test_masks_of_other_images_are_refused(project, masks):
    for file in list(masks.iterdir()):
        file.rename(masks / f"other-{file.name}")
    with pytest.raises(OcuboxError, match="name each mask like its image"):
        prepare(project, masks)


def test_a_project_with_no_labels_is_told_to_import_the_masks(ocubox, eyes, tmp_path):
    ocubox("add", tmp_path / "bare", eyes / "images")
    with pytest.raises(OcuboxError, match="ocubox import"):
        prepare(tmp_path / "bare", eyes / "masks")
    ocubox("import", tmp_path / "bare", eyes / "masks")
    assert any(sample.mask for sample in prepare(tmp_path / "bare", eyes / "masks").samples)


def test_masks_go_with_fcn8s_and_no_other_model(project, masks):
    with pytest.raises(OcuboxError, match="--masks"):
        prepare(project, None)
    with pytest.raises(OcuboxError, match="learns from boxes"):
        prepare(project, masks, "ocunet")


def test_namesakes_in_subfolders_get_their_own_masks(store, tmp_path):
    names = [f"{person}/{number}" for person in "ab" for number in range(4)]
    images = add_images(store, tmp_path / "images", [f"{name}.jpg" for name in names])
    for name in names:
        file = tmp_path / "masks" / f"{name}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encode_image(cv2.circle(np.zeros((48, 64), np.uint8), (32, 24), 8, 255, -1)))
    samples = [
        Sample(
            str(tmp_path / "images" / path), "images", image.hash, None, image.size, "train", REGIONS, eye()
        )
        for path, image in images.items()
    ]
    masked = with_masks(store, Settings("fcn8s", masks=str(tmp_path / "masks")), samples)
    assert sorted(sample.mask for sample in masked) == [str(tmp_path / "masks" / f"{n}.png") for n in names]
    assert all(Path(sample.mask).parent.name == Path(sample.path).parent.name for sample in masked)
