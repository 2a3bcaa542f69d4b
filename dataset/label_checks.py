"""Looking for likely mistakes in a database's labels."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from dataset import codec, entries
from dataset.boxes import REGIONS, Box, Region, group_eyes
from dataset.entries import Selection
from dataset.findings import Finding, Kind
from dataset.listing import fetch_images
from dataset.progress import Progress, tracked
from dataset.records import Database, Entry
from dataset.revisions import LABEL_STATES, State
from dataset.store import Store

_OVERHANG = 1  # pixels by which an iris may pass its periocular box, as rounding can cause
_FEWEST_TO_COMPARE = 12
_OUTLYING = 5  # robust standard deviations from the database's median
_LEAST_SPREAD = 0.06  # so that where boxes are all alike, one that is a few percent off is no outlier
_RELABEL = "its content was replaced after it was labelled, so confirm its boxes again"


def check_labels(store: Store, database: Database, progress: Progress) -> Iterator[Finding]:
    usual, ours = _usual_regions(store, database), Selection((database.id,))
    sizes = {region: array("q") for region in REGIONS}
    step, total = f"Reading the labels of {database.name}", entries.count(store, ours)
    for entry in tracked(entries.iterate(store, ours), progress, step, total, 5000):
        image = entry.image
        if entry.state in LABEL_STATES:
            if finding := _mismatch(entry, usual):
                yield finding
            for mark in entry.marks:
                x1, y1, x2, y2 = mark.box
                sizes[mark.region].extend((image.id, int(x2 - x1), int(y2 - y1), image.width * image.height))
        elif entry.state == State.CHANGED:
            yield Finding(Kind.CHANGED_FILE, (image,), _RELABEL)
    for region, numbers in sizes.items():
        yield from _outliers(store, region, np.asarray(numbers).reshape(-1, 4))


def _usual_regions(store: Store, database: Database) -> list[Region]:
    """Those that are done in most of its labels."""
    labels = entries.tally(store, Selection((database.id,), LABEL_STATES), "regions")
    done: Counter[Region] = Counter()
    for (regions,), count in labels.items():
        done.update(dict.fromkeys(codec.unpack_regions(regions), count))
    return [region for region in database.regions if done[region] > labels.total() / 2]


def _mismatch(entry: Entry, usual: Sequence[Region]) -> Finding | None:
    """What is wrong with how its iris and periocular boxes go together."""
    marks = entry.marks
    one_eye = len(marks) == 2 and (marks[0].region, marks[1].region) == REGIONS
    if one_eye and _overhang(marks[0].box, marks[1].box) <= 0:  # as nearly all are, and quick to tell
        return None
    eyes = group_eyes(marks)
    lacking = {region for eye in eyes for region, mark in zip(REGIONS, eye, strict=True) if mark is None}
    overhangs = [_overhang(eye.iris.box, eye.periocular.box) for eye in eyes if eye.iris and eye.periocular]
    if len(lacking) == len(REGIONS):
        return Finding(Kind.IRIS_OUTSIDE, (entry.image,), "the iris box is apart from the periocular box")
    if (overhang := max(overhangs, default=0)) > _OVERHANG:
        return Finding(Kind.IRIS_OUTSIDE, (entry.image,), f"it passes the periocular box by {overhang} px")
    if lacking and (region := lacking.pop()) in usual:
        return Finding(Kind.MISSING_PARTNER, (entry.image,), f"an eye has no {region} box")
    return None


def _overhang(inner: Box, outer: Box) -> float:
    return max(outer.x1 - inner.x1, outer.y1 - inner.y1, inner.x2 - outer.x2, inner.y2 - outer.y2)


def _outliers(store: Store, region: Region, sizes: np.ndarray) -> Iterator[Finding]:
    """`sizes` has a row for each box: its image's id, its width and height, and its image's area."""
    if len(sizes) < _FEWEST_TO_COMPARE:
        return
    widths, heights, frames = np.log(sizes[:, 1:]).T
    measures = {("small", "large"): (widths + heights - frames) / 2, ("tall", "wide"): widths - heights}
    for words, values in measures.items():
        offsets = values - np.median(values)
        spread = max(1.4826 * float(np.median(np.abs(offsets))), _LEAST_SPREAD)
        odd = np.abs(offsets) > _OUTLYING * spread
        images = fetch_images(store, sizes[odd, 0].tolist())
        for (image_id, width, height, _), above in zip(
            sizes[odd].tolist(), (offsets[odd] > 0).tolist(), strict=True
        ):
            detail = f"the {region} box, {width}×{height}, is unusually {words[above]}"
            yield Finding(Kind.OUTLIER, (images[image_id],), detail)
