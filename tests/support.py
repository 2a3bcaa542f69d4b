"""Small images and labels for tests."""

import zlib

import numpy as np

from dataset import entries, labels
from dataset.adding import add_folder
from dataset.boxes import REGIONS, Box, Mark, Origin, Region
from dataset.images import encode_image
from dataset.progress import Cancelled
from dataset.revisions import Verdict


def write_image(file, size=(64, 48), seed=None):
    """Noise that differs for each path, or is the same for the same seed."""
    random = np.random.default_rng(zlib.crc32(str(file).encode()) if seed is None else seed)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(encode_image(random.integers(0, 256, size[::-1], np.uint8), file.suffix.lower()))
    return file


def add_images(store, folder, paths, size=(64, 48), **options):
    """Writes the images and adds their folder. Returns the database's images by path."""
    for path in paths:
        write_image(folder / path, size)
    database = add_folder(store, folder, **options).database
    found = entries.iterate(store, entries.Selection(databases=(database.id,)))
    return {entry.image.path: entry.image for entry in found}


def eye(iris=(24, 16, 40, 32), periocular=(8, 8, 56, 40), origin=Origin.DRAWN):
    boxes = {Region.IRIS: iris, Region.PERIOCULAR: periocular}
    return tuple(Mark(region, Box(*box), origin) for region, box in boxes.items() if box)


def say(store, image, marks=(), verdict=Verdict.CONFIRMED, author="first", regions=REGIONS, **more):
    """Stores one revision on top of the image's history, and returns it."""
    revision = image.revise(labels.history(store, image.id), author, verdict, marks, regions, **more)
    labels.append(store, [revision])
    return revision


def entry_of(store, image):
    return entries.fetch(store, [image.id])[image.id]


def cancel_after(looks):
    left = iter(range(looks))

    def progress(*_):
        if next(left, None) is None:
            raise Cancelled

    return progress
