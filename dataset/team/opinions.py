"""Second opinions, drawn blind: asking for them, and what they say of the labels."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import delete, select

from dataset import entries, labels
from dataset.batching import batches
from dataset.boxes import REGIONS, Origin, Region, agreement, boxes_of
from dataset.cancelling import doing
from dataset.entries import Selection
from dataset.errors import OcuboxError
from dataset.intervals import wilson
from dataset.records import Database
from dataset.revisions import (
    DONE_STATES,
    LABEL_STATES,
    Verdict,
    agree,
    has_labelled,
    in_force,
    resolve,
    seen_by,
)
from dataset.schema import holds, images, revisions
from dataset.store import Store
from dataset.team.instructions import read_instructions


class PairAgreement(NamedTuple):
    database: str
    volunteers: tuple[str, str]
    region: Region
    images: int
    iou: float
    agreed: float
    """The share of images on which every box has a partner at `AGREEMENT_IOU`."""


class PageErrors(NamedTuple):
    """Labels accepted by the page that a second opinion disagrees with. Its own slips count too."""

    database: str
    labels: int
    checked: int
    wrong: int
    share: float
    low: float
    high: float

    def summary(self) -> str:
        return (
            f"{self.database}: about {self.share * self.labels:,.0f} of the {self.labels:,} labels accepted by the "
            f"page are wrong (95% interval {self.low * self.labels:,.0f} to {self.high * self.labels:,.0f}; "
            f"{self.wrong:,} of {self.checked:,} checked)."
        )


@doing("Asking")
def ask_for_opinions(
    store: Store, databases: Sequence[Database], percent: float, author: str, seed: int = 0
) -> int:
    """Send a random share of each database's labels to whoever did not make them, and return how many are new.
    An image's chance depends only on the seed and its content, so asking again later tops the sample up."""
    if not 0 < percent <= 100:
        raise OcuboxError(f"{percent:g} is no share of the labels; give a percentage above 0, up to 100.")
    asked = 0
    shown = images.c.id.in_(read_instructions(store).examples)  # nobody is blind to these
    with store.write() as connection:
        for database in databases:
            done = Selection((database.id,), DONE_STATES, drafted=False, readable=True).condition()
            query = select(images.c.id, images.c.hash).where(done, images.c.author != labels.IMPORTER, ~shown)
            rows = sorted(
                connection.execute(query),
                key=lambda row: hashlib.sha256(f"{seed} {row.hash}".encode()).digest(),
            )
            for ids in batches(row.id for row in rows[: math.ceil(len(rows) * percent / 100)]):
                histories = labels.histories(store, ids)
                new = [
                    entry.image.revise(histories[image_id], author, Verdict.OPINION_WANTED)
                    for image_id, entry in entries.fetch(store, ids).items()
                    if all(said.verdict != Verdict.OPINION_WANTED for said in histories[image_id])
                ]
                asked += labels.append(store, new)
                connection.execute(delete(holds).where(holds.c.image_id.in_([said.image_id for said in new])))
    return asked


def compare_opinions(
    store: Store, databases: Sequence[Database]
) -> tuple[list[PairAgreement], list[PageErrors]]:
    """Each opinion is set against the label that it was asked about, whatever has been corrected since."""
    pairs, pages = [], []
    for database in databases:
        given = select(revisions.c.image_id).join(images).where(revisions.c.verdict == Verdict.SECOND_OPINION)
        with store.read() as connection:
            ids = connection.scalars(given.where(images.c.database_id == database.id).distinct()).all()
            histories = labels.histories(store, ids)
            by_page = entries.count(store, Selection((database.id,), LABEL_STATES, origins=(Origin.PAGE,)))
        scores = defaultdict(list)
        page_verdicts = []
        for history in histories.values():
            last = {said.author: said for said in in_force(history) if said.verdict == Verdict.SECOND_OPINION}
            for opinion in last.values():
                label = resolve(before := seen_by(history, opinion), database.regions, opinion.image_hash)
                if label.state not in DONE_STATES or has_labelled(opinion.author, before):
                    continue
                agreed = []
                for region in (
                    region for region in REGIONS if region in opinion.regions and region in label.regions
                ):
                    word = max(reversed(label.sources), key=lambda word: region in word.regions)
                    score = agreement(boxes_of(label.marks, region), boxes_of(opinion.marks, region))
                    agreed.append(agree(word._replace(marks=label.marks), opinion, region))
                    first, second = sorted((word.author, opinion.author))
                    scores[(first, second), region].append((score, agreed[-1]))
                if label.origin == Origin.PAGE:
                    page_verdicts.append(all(agreed))
        for (names, region), found in sorted(scores.items()):
            ious, agreements = zip(*found, strict=True)
            pairs.append(
                PairAgreement(database.name, names, region, len(found), fmean(ious), fmean(agreements))
            )
        if checked := len(page_verdicts):
            wrong = page_verdicts.count(False)
            pages.append(
                PageErrors(database.name, by_page, checked, wrong, wrong / checked, *wilson(wrong, checked))
            )
    return pairs, pages
