"""Boxes must follow their pixels through reading, augmentation and a second look."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou

from dataset.boxes import Box, Mark, Region
from dataset.images import Picture, content_hash, encode_image
from prefill.detector import detector_for
from prefill.network import Network
from prefill.spec import Kind, Layer, ModelSpec, Resize
from training.augment import augment, reframe, tilted_masks
from training.detectors.contract import Targets
from training.detectors.geometry import ious
from training.feed import Feed
from training.samples import Samples

boxes = st.tuples(st.integers(0, 40), st.integers(0, 24), st.integers(10, 24), st.integers(10, 24)).map(
    lambda box: (box[0], box[1], box[0] + box[2], box[1] + box[3])
)


def bright_box(pixels, level):
    rows, columns = np.nonzero(np.asarray(pixels) > level)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def picture_of(box):
    images = torch.zeros(1, 3, 48, 64)
    images[..., box[1] : box[3], box[0] : box[2]] = 1
    flags = torch.ones(1, 1, dtype=torch.bool)
    return images, Targets(torch.tensor(box).float().view(1, 1, 1, 4), flags[None], flags)


@given(boxes, st.integers(0, 10**6))
def test_a_box_stays_on_its_pixels(box, seed):
    torch.manual_seed(seed)
    views, targets = reframe(*picture_of(box), strength=1)
    assert targets.present.all()
    assert targets.boxes.flatten().tolist() == pytest.approx(bright_box(views[0, 0], 0.5), abs=1.01)


@given(boxes, st.integers(0, 10**6))
def test_a_view_is_a_valid_image(box, seed):
    torch.manual_seed(seed)
    views, _ = augment(*picture_of(box), strength=1)
    assert views.shape == (1, 3, 48, 64)
    assert 0 <= views.min() <= views.max() <= 1


@given(boxes, st.integers(0, 10**6))
def test_a_tilted_images_mask_comes_back_onto_its_box(box, seed):
    torch.manual_seed(seed)
    logits = tilted_masks(lambda views: views * 16 - 8, *picture_of(box))
    assert bright_box(logits[0, 0], 0) == pytest.approx(box, abs=1.01)


def test_only_an_image_whose_boxes_are_whole_is_tilted():
    torch.manual_seed(1)
    for box, level in [((20, 10, 44, 30), False), ((0, 10, 24, 30), True)]:
        images, targets = picture_of(box)
        seen = []
        tilted_masks(lambda views, seen=seen: seen.append(views) or views, images, targets)
        assert torch.allclose(seen[0], images, atol=1e-3) == level


@given(boxes, boxes)
def test_iou_agrees_with_torchvision(first, second):
    first, second = torch.tensor([first]).float(), torch.tensor([second]).float()
    assert float(ious(first, second)) == pytest.approx(float(box_iou(first, second)), abs=1e-6)


@pytest.mark.parametrize("resize", [Resize.STRETCH, Resize.AREA])
def test_images_of_any_shape_share_a_batch_and_a_small_eye_gets_a_close_up(new_run, eyes, tmp_path, resize):
    samples = []
    for size, box in [
        ((200, 150), (40, 30, 120, 90)),
        ((150, 400), (20, 200, 120, 300)),
        ((800, 600), (500, 100, 540, 140)),
    ]:
        pixels = np.zeros(size[::-1], np.uint8)
        pixels[box[1] : box[3], box[0] : box[2]] = 255
        (path := tmp_path / f"{size[0]}.png").write_bytes(encode_image(pixels))
        marks, digest = (Mark(Region.IRIS, Box(*box)),), content_hash(path.read_bytes())
        samples.append(eyes[0]._replace(path=str(path), hash=digest, size=size, marks=marks))
    spec = ModelSpec("any", Kind.BOXES, (Layer.IRIS,), (128, 96), resize, second_look=True)
    feed = Feed(Samples(new_run(samples=samples)), spec)
    pixels, targets = feed.batch(range(len(feed.views)))
    assert pixels.shape == (4, 96, 128, 3)
    for image, box in zip(pixels, targets.boxes[:, 0, 0].tolist(), strict=True):
        assert box == pytest.approx(bright_box(image[..., 0], 127), abs=1.01)
    widths = targets.boxes[:, 0, 0, 2] - targets.boxes[:, 0, 0, 0]
    assert widths[3] > 3 * widths[2]


def test_a_close_up_has_no_box_on_its_padding(new_run, eyes, tmp_path):
    (path := tmp_path / "wide.png").write_bytes(encode_image(np.full((480, 1280), 200, np.uint8)))
    marks = tuple(Mark(Region.IRIS, Box(x, 200, x + 80, 280)) for x in (400, 800))
    sample = eyes[0]._replace(
        path=str(path), hash=content_hash(path.read_bytes()), size=(1280, 480), marks=marks
    )
    spec = ModelSpec("any", Kind.MASKS, (Layer.IRIS,), (320, 128), Resize.AREA, second_look=True)
    feed = Feed(Samples(new_run(samples=[sample])), spec)
    assert feed.batch(range(3))[1].present[:, 0].tolist() == [[True, True], [True, False], [False, True]]


def test_a_steps_batch_does_not_depend_on_where_the_stream_began(new_run):
    feed = Feed(Samples(new_run()), ModelSpec("any", Kind.BOXES, (Layer.IRIS, Layer.PERIOCULAR), (64, 64)))
    whole, rest = (list(feed.batches(range(start, 9), 8, seed=3)) for start in (0, 7))
    assert all(torch.equal(a[0], b[0]) for a, b in zip(whole[7:], rest, strict=True))
    assert len(torch.cat([pixels for pixels, _ in whole[:6]]).unique(dim=0)) == 48  # one epoch


@pytest.mark.parametrize(("second_look", "error"), [(False, 8), (True, 1)])
def test_a_box_network_looks_again_at_a_small_eye(second_look, error):
    def infer(batch):
        """Finds the bright square, always a pixel too far to the right."""
        x1, y1, x2, y2 = bright_box(batch[0, 0], 0.5)
        return np.array([[[x1 + 1, y1, x2 + 1, y2, 0.9, 0]]], np.float32)

    pixels = np.zeros((1024, 1024), np.uint8)
    pixels[400:432, 640:672] = 255
    spec = ModelSpec("any", Kind.BOXES, (Layer.IRIS,), (128, 128), second_look=second_look)
    (mark,) = detector_for(Network(spec, "any", infer)).detect(Picture(pixels, (1024, 1024))).marks
    assert mark.box.x1 - 640 == pytest.approx(error, abs=1.5)
