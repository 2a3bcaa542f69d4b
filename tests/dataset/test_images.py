import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

from dataset import images
from dataset.errors import UnreadableImage
from dataset.images import inspect_image, load_image
from tests.support import write_image


def corner_picture():
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[:16, :24] = 255
    return Image.fromarray(pixels)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_with_an_orientation_comes_upright(tmp_path, suffix, orientation):
    picture = corner_picture()
    picture.getexif()[0x0112] = orientation
    picture.save(file := tmp_path / f"photo{suffix}", exif=picture.getexif())
    upright = ImageOps.exif_transpose(picture)
    loaded = load_image(file, grey=True)
    assert loaded.size == inspect_image(file)[0] == upright.size == loaded.pixels.shape[::-1]
    assert np.abs(loaded.pixels.astype(int) - np.asarray(upright.convert("L"))).mean() < 4


def test_a_large_jpeg_can_come_smaller_and_keeps_its_full_size(tmp_path):
    picture = corner_picture().resize((1200, 800))
    picture.getexif()[0x0112] = 6
    picture.save(tmp_path / "a.jpg", exif=picture.getexif())
    loaded = load_image(tmp_path / "a.jpg", at_least=300)
    assert loaded.size == (800, 1200) and loaded.pixels.shape == (300, 200, 3)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_pixels_are_neither_black_nor_clipped(tmp_path, suffix, bits):
    ramp = np.tile(np.linspace(0, 2**bits - 1, 256).astype(np.uint16), (8, 1))
    Image.fromarray(ramp).save(tmp_path / f"a{suffix}")
    assert np.abs(load_image(tmp_path / f"a{suffix}").pixels[0].astype(int) - np.arange(256)).max() <= 1


@pytest.mark.parametrize(
    ("mode", "kind", "name"),
    [
        ("L", "PNG", "a.png"),
        ("1", "PNG", "a.png"),
        ("LA", "PNG", "a.png"),
        ("P", "PNG", "a.png"),
        ("P", "BMP", "a.bmp"),
        ("RGBA", "PNG", "a.png"),
        ("RGBA", "TIFF", "a.tiff"),
        ("CMYK", "JPEG", "a.jpg"),
        ("RGB", "JPEG", "really a jpeg.png"),
        ("RGB", "JPEG", "눈 é.JPG"),
    ],
)
def test_every_kind_of_file_gives_the_same_picture(tmp_path, mode, kind, name):
    corner_picture().convert(mode).save(tmp_path / name, kind)
    pixels = load_image(tmp_path / name).pixels
    assert pixels.dtype == np.uint8 and pixels.shape in ((40, 60), (40, 60, 3))
    assert pixels[:12, :20].min() > 240 and pixels[24:].max() < 15


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif"])
def test_a_cut_off_file_is_unreadable(tmp_path, suffix):
    file = write_image(tmp_path / f"a{suffix}", (200, 200))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    for read in (inspect_image, load_image):
        with pytest.raises(UnreadableImage, match="damaged"):
            read(file)


def test_a_cut_off_tiff_gets_one_sentence_and_no_warning_of_a_library(tmp_path):
    file = write_image(tmp_path / "eyes" / "a.tif")
    file.write_bytes(file.read_bytes()[:100])
    command = [sys.executable, "-m", "ocubox", "add", tmp_path / "project", file.parent]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert said == "Cannot read a.tif: it is not an image, or its header is damaged.\n"


def test_a_jpeg_with_bytes_after_its_end_is_whole(tmp_path):
    file = write_image(tmp_path / "a.jpg")
    file.write_bytes(file.read_bytes() + b"a phone's trailer")
    assert inspect_image(file)[0] == (64, 48)


@pytest.mark.parametrize("limit", ["MAX_PIXELS", "MAX_BYTES"])
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(images, limit, 100)
    with pytest.raises(UnreadableImage, match="limit"):
        load_image(write_image(tmp_path / "a.png"))
