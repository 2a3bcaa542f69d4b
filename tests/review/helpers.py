"""Stand-in models and labelled databases."""

import zlib
from pathlib import Path

from dataset import entries
from dataset.boxes import Box, Mark, Region
from dataset.databases import list_databases
from dataset.images import inspect_image
from dataset.records import Proposal
from prefill.detector import BUNDLED_MODEL
from prefill.learnt import set_blind_share
from prefill.prediction import Prediction
from tests.support import add_images

SIZE = (160, 120)
IRIS, PERIOCULAR = Box(60, 40, 100, 80), Box(20, 20, 140, 100)


def proposed(iris=IRIS, periocular=PERIOCULAR, model="fake"):
    boxes = {Region.IRIS: iris, Region.PERIOCULAR: periocular}
    return tuple(Mark(region, Box(*box), None, model, 0.9) for region, box in boxes.items() if box)


def propose(store, images, marks=None, confidence=0.9, model="fake"):
    proposal = Proposal(proposed() if marks is None else marks, confidence, model)
    entries.save_proposals(store, [(image.id, proposal) for image in images])


def make_database(store, folder, count, blind=0, **options):
    """Returns the database and its images in order."""
    images = add_images(store, folder, [f"{number:03}.png" for number in range(count)], SIZE, **options)
    database = list_databases(store)[-1]
    set_blind_share(store, database, blind)
    return list_databases(store)[-1], sorted(images.values())


class FakeDetector:
    """Gives the same boxes everywhere, or with `wobble`, an iris that is off by up to so many pixels."""

    styled = False

    def __init__(self, identity, wobble=0):
        self.identity, self.wobble = identity, wobble

    def detect_file(self, path, outlines=False):
        size, digest = inspect_image(Path(path))
        by = zlib.crc32(digest.encode()) % (2 * self.wobble + 1) - self.wobble
        return Prediction(proposed([edge + by for edge in IRIS], model=self.identity), 0.9, size)


def use_fake_models(monkeypatch, bundled=0, runs=0):
    """The bundled model and every run's model become stand-ins, with these wobbles."""

    def load(file, written, style):
        return (
            FakeDetector("fake", bundled) if file == BUNDLED_MODEL else FakeDetector(file.parent.name, runs)
        )

    monkeypatch.setattr("prefill.fill._load", load)
