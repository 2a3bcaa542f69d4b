"""A project as a team leaves it half-way. The people are made up, and their labels are the bundled model's boxes."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.data import SMALL, demo_eyes
from dataset import entries, labels
from dataset.batching import batches
from dataset.boxes import REGIONS, Origin
from dataset.bulk import no_collection
from dataset.databases import list_databases
from dataset.project import open_project
from dataset.records import Image, Proposal
from dataset.revisions import Revision, Verdict
from prefill.fill import predict
from prefill.learnt import set_automatic

VOLUNTEERS, STINT = 5, 2400
"""Each labels this many images, and then the next takes over."""
ORIGINS = (Origin.DRAWN, *[Origin.CORRECTED] * 4, *[Origin.ACCEPTED] * 2, *[Origin.PAGE] * 43)
"""Of every 50 images. The drawn one is drawn blind."""


def _said(image: Image, proposal: Proposal) -> Iterator[Revision]:
    author, origin = f"volunteer {1 + image.id // STINT % VOLUNTEERS}", ORIGINS[image.id % len(ORIGINS)]
    marks = [mark._replace(origin=origin, tight=None) for mark in proposal.marks]
    history = [image.revise([], author, Verdict.DRAFT, marks, REGIONS)] if origin == Origin.CORRECTED else []
    yield from history
    verdict = Verdict.CONFIRMED if marks else Verdict.NO_EYE
    yield image.revise(history, author, verdict, marks, REGIONS, blind=origin == Origin.DRAWN)


@no_collection()
def label_half(project: Path) -> None:
    """Of a project whose one database is a folder from `benchmarks.data`. No fine-tuning will start by itself."""
    with open_project(project) as store:
        (database,) = list_databases(store)
        set_automatic(store, database, False)
        distinct = entries.page(store, entries.EVERYTHING, None, len(demo_eyes(SMALL, 25)))
        proposals = cycle([made for _, made in predict(store, database, [e.image for e in distinct])])
        half = (entry.image for entry in islice(entries.iterate(store), entries.count(store) // 2))
        for done in batches(zip(half, proposals, strict=False), 5000):
            with store.write():
                entries.save_proposals(store, [(image.id, proposal) for image, proposal in done])
                labels.append(store, [said for pair in done for said in _said(*pair)])
