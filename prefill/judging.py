"""How well a model's proposals agree with people's labels."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from dataset.boxes import Mark, Region, agreement, boxes_of, snap_marks
from dataset.proposals import Margins, with_margins
from dataset.records import Entry
from prefill.margins import OWN_WORK


def would_offer(entry: Entry, margins: Margins) -> tuple[Mark, ...]:
    """What a labelled image's proposal would show for the regions that are done, were they not."""
    proposed = entry.proposal.marks if entry.proposal else ()
    done = (mark for mark in proposed if mark.region in entry.regions)
    return snap_marks(with_margins(done, margins), entry.image.size)


def agreements(entry: Entry, margins: Margins, regions: Iterable[Region]) -> dict[Region, float]:
    """IoU for each of these regions that is done. A missed or a surplus box counts as 0."""
    offer = would_offer(entry, margins)
    return {
        region: agreement(boxes_of(entry.marks, region), boxes_of(offer, region))
        for region in regions
        if region in entry.regions
    }


def own_work_iou(found: Sequence[Entry], margins: Margins, regions: Sequence[Region]) -> float | None:
    """Mean IoU with the boxes that people made. One that they only accepted cannot judge a model."""
    scores = [
        score
        for entry in found
        for region, score in agreements(entry, margins, regions).items()
        if any(mark.region == region and mark.origin in OWN_WORK for mark in entry.marks)
    ]
    return fmean(scores) if scores else None
