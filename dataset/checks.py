"""Looking for what is likely wrong in a project. Nothing is changed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

import numpy as np

from dataset import entries
from dataset.boxes import REGIONS, Box, Region, group_eyes
from dataset.databases import list_databases
from dataset.fingerprints import near_groups, read_files
from dataset.groups import group_by
from dataset.inspection import stamp_of
from dataset.parallel import map_chunks
from dataset.progress import Progress, quiet, tracked
from dataset.records import MISSING, Database, Entry, Image
from dataset.revisions import LABEL_STATES, State
from dataset.store import Store, batches

_OVERHANG = 1  # pixels by which an iris may pass its periocular box, as rounding can cause
_FEWEST_TO_COMPARE = 12
_OUTLYING = 5  # robust standard deviations from the database's median
_LEAST_SPREAD = 0.06  # so that where boxes are all alike, one that is a few percent off is no outlier
_RELABEL = "its content was replaced after it was labelled, so confirm its boxes again"


class Kind(StrEnum):
    MISSING_FILE = "missing file"
    CHANGED_FILE = "changed file"
    UNREADABLE_FILE = "unreadable file"
    IRIS_OUTSIDE = "iris outside"
    MISSING_PARTNER = "missing partner"
    OUTLIER = "outlier"
    DUPLICATE_ACROSS_SPLIT = "duplicate across split"
    SUBJECT_ACROSS_SPLIT = "subject across split"
    DUPLICATE = "exact duplicate"
    NEAR_DUPLICATE = "near duplicate"


class Finding(NamedTuple):
    kind: Kind
    images: tuple[Image, ...]
    """The image that it is about, then any others that share it."""
    detail: str


def check(
    store: Store, databases: Sequence[Database], read_images: bool = True, progress: Progress = quiet
) -> list[Finding]:
    """Findings that involve these databases, the most serious kinds first. Duplicates are sought in all of the
    project's. Without `read_images` it only asks whether each file is there, and finds no near duplicates."""
    with store.read():
        known = {database.id: database for database in list_databases(store)}
        total = entries.count(store)
        everything = list(tracked(entries.iterate(store), progress, "Reading labels", total, 5000))
    findings = [
        Finding(Kind.CHANGED_FILE, (e.image,), _RELABEL) for e in everything if e.state == State.CHANGED
    ]
    for labelled in group_by(
        [e for e in everything if e.state in LABEL_STATES], lambda e: e.image.database_id
    ):
        findings += _partners(labelled, known[labelled[0].image.database_id])
        findings += chain.from_iterable(_outliers(labelled, region) for region in REGIONS)
    images = [entry.image for entry in everything]
    findings += _shared(images, known)
    findings += (_contents if read_images else _presence)(images, known, progress)
    chosen = {database.id for database in databases}
    order = {kind: index for index, kind in enumerate(Kind)}
    ours = (found for found in findings if any(image.database_id in chosen for image in found.images))
    return sorted(ours, key=lambda found: (order[found.kind], found.images[0].id))


def _partners(labelled: list[Entry], database: Database) -> Iterator[Finding]:
    done = Counter(region for entry in labelled for region in entry.regions)
    usual = [region for region in database.regions if done[region] > len(labelled) / 2]
    for entry in labelled:
        eyes = group_eyes(entry.marks)
        lacking = {region for eye in eyes for region, mark in zip(REGIONS, eye, strict=True) if mark is None}
        overhangs = [
            _overhang(eye.iris.box, eye.periocular.box) for eye in eyes if eye.iris and eye.periocular
        ]
        if len(lacking) == len(REGIONS):
            yield Finding(Kind.IRIS_OUTSIDE, (entry.image,), "the iris box is apart from the periocular box")
        elif max(overhangs, default=0) > _OVERHANG:
            yield Finding(
                Kind.IRIS_OUTSIDE, (entry.image,), f"it passes the periocular box by {max(overhangs)} px"
            )
        elif lacking and (region := lacking.pop()) in usual:
            yield Finding(Kind.MISSING_PARTNER, (entry.image,), f"an eye has no {region} box")


def _overhang(inner: Box, outer: Box) -> float:
    return max(outer.x1 - inner.x1, outer.y1 - inner.y1, inner.x2 - outer.x2, inner.y2 - outer.y2)


def _outliers(labelled: list[Entry], region: Region) -> Iterator[Finding]:
    boxes = [(entry.image, mark.box) for entry in labelled for mark in entry.marks if mark.region == region]
    if len(boxes) < _FEWEST_TO_COMPARE:
        return
    width, height, frame = np.log(
        [(box.width, box.height, image.width * image.height) for image, box in boxes]
    ).T
    measures = {("small", "large"): (width + height - frame) / 2, ("tall", "wide"): width - height}
    for words, values in measures.items():
        offsets = values - np.median(values)
        spread = max(1.4826 * float(np.median(np.abs(offsets))), _LEAST_SPREAD)
        for index in np.flatnonzero(np.abs(offsets) > _OUTLYING * spread):
            image, box = boxes[index]
            detail = (
                f"the {region} box, {box.width}×{box.height}, is unusually {words[int(offsets[index] > 0)]}"
            )
            yield Finding(Kind.OUTLIER, (image,), detail)


def _shared(images: list[Image], known: Mapping[int, Database]) -> Iterator[Finding]:
    for copies in group_by([image for image in images if image.hash], lambda image: image.hash):
        if len(copies) > 1:
            yield from _duplicates(Kind.DUPLICATE, copies, known)
    for own in group_by(
        [image for image in images if image.subject], lambda image: (image.database_id, image.subject)
    ):
        if len(examples := {image.split: image for image in reversed(own) if image.split}) > 1:
            detail = f"subject {own[0].subject} is in {' and '.join(sorted(examples))}"
            yield Finding(Kind.SUBJECT_ACROSS_SPLIT, tuple(sorted(examples.values())), detail)


def _duplicates(kind: Kind, copies: list[Image], known: Mapping[int, Database]) -> Iterator[Finding]:
    others = ", ".join(f"{known[image.database_id].name}/{image.path}" for image in copies[1:4])
    others += f" and {len(copies) - 4:,} more" * (len(copies) > 4)
    detail = f"{'same as' if kind == Kind.DUPLICATE else 'looks like'} {others}"
    yield Finding(kind, tuple(copies), detail)
    if len(sides := sorted({image.split for image in copies if image.split})) > 1:
        yield Finding(Kind.DUPLICATE_ACROSS_SPLIT, tuple(copies), f"{detail}; in {' and '.join(sides)}")


def _presence(images: list[Image], known: Mapping[int, Database], progress: Progress) -> Iterator[Finding]:
    for image in tracked(images, progress, "Looking for files", len(images), 1000):
        if not stamp_of(known[image.database_id].root / image.path):
            yield _file_problem(image, MISSING)
        elif image.problem not in (None, MISSING):
            yield _file_problem(image, str(image.problem))


def _contents(images: list[Image], known: Mapping[int, Database], progress: Progress) -> Iterator[Finding]:
    files = (known[image.database_id].root / image.path for image in images)
    readings = chain.from_iterable(map_chunks(read_files, batches(files, 200)))
    distinct: dict[str, tuple[Image, bytes]] = {}
    for image, reading in zip(
        images, tracked(readings, progress, "Reading images", len(images), 200), strict=True
    ):
        if reading.problem:
            yield _file_problem(image, reading.problem)
        elif reading.hash != image.hash:
            yield Finding(
                Kind.CHANGED_FILE, (image,), "it is not the file that was added; add its folder again"
            )
        else:
            distinct.setdefault(image.hash, (image, reading.fingerprint))
    found = list(distinct.values())
    for group in near_groups([fingerprint for _, fingerprint in found]):
        yield from _duplicates(Kind.NEAR_DUPLICATE, [found[index][0] for index in group], known)


def _file_problem(image: Image, problem: str) -> Finding:
    return Finding(Kind.MISSING_FILE if problem == MISSING else Kind.UNREADABLE_FILE, (image,), problem)
