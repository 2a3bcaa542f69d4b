import cv2
import numpy as np
import pytest

from dataset.boxes import Box, Region, boxes_of, enclose, group_eyes
from dataset.images import load_image
from prefill.styles import Style
from training.render.database import EVERYTHING, PLAIN, render_images

SIZE = (96, 72)


def render(count=8, seed=0, style=Style.TIGHT, size=SIZE, shots=PLAIN, **changes):
    return list(render_images(count, size, seed, shots._replace(**changes), style))


def test_a_seed_fixes_the_images():
    first, again, other = (render(2, seed, shots=EVERYTHING)[1].pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_tight_boxes_are_the_masks_rectangles_and_the_iris_is_where_they_say():
    darker = []
    for image in render(colour=1):
        x, y, width, height = cv2.boundingRect(image.iris_mask)
        assert boxes_of(image.marks, Region.IRIS) == [Box(x, y, x + width, y + height)]
        beside = np.roll(image.iris_mask, width // 2, 1) | np.roll(image.iris_mask, -width // 2, 1)
        darker.append(
            image.pixels[image.iris_mask > 0].mean() < image.pixels[beside > image.iris_mask].mean()
        )
    assert all(darker)


@pytest.mark.parametrize("style", Style)
def test_every_iris_has_a_periocular_box_around_it(style):
    eyes = [eye for image in render(24, 3, style, shots=EVERYTHING) for eye in group_eyes(image.marks)]
    assert sum(bool(eye.iris) for eye in eyes) > 12
    for iris, periocular in eyes:
        assert not iris or enclose(iris.box, periocular.box) == periocular.box


@pytest.mark.parametrize(
    ("changes", "counts"),
    [({}, (1, 1)), ({"both_eyes": 1}, (2, 2)), ({"closed": 1}, (0, 1)), ({"empty": 1}, (0, 0))],
)
def test_each_kind_of_scene_has_its_boxes(changes, counts):
    found = [tuple(len(boxes_of(image.marks, region)) for region in Region) for image in render(**changes)]
    assert max(found, key=found.count) == counts


def test_infrared_is_grey_and_visible_light_is_not():
    assert {image.pixels.shape for image in render(4, colour=0, hardship=1)} == {(72, 96)}
    assert {image.pixels.shape for image in render(4, colour=1)} == {(72, 96, 3)}


def test_the_command_writes_images_masks_and_boxes_but_over_nothing(ocubox, tmp_path):
    ocubox("render", tmp_path / "eyes", "--count", 3, "--size", 64, 80, "--masks", tmp_path / "masks")
    assert (
        load_image(tmp_path / "eyes/eye-0003.jpg").size
        == load_image(tmp_path / "masks/eye-0003.png").size
        == (64, 80)
    )
    rows = (tmp_path / "eyes/boxes.csv").read_text().splitlines()[1:]
    assert {row.split(",")[0] for row in rows} == {f"eye-000{number}.jpg" for number in (1, 2, 3)}
    assert "is not empty" in ocubox("render", tmp_path / "eyes", fails=True).stderr
