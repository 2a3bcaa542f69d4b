"""What a freshly drawn box means: which region it is, and which wrong box it replaces."""

from collections.abc import Collection, Sequence
from math import dist, log
from typing import NamedTuple

from dataset.boxes import Box, Eye, Mark, Region, enclose, group_eyes, iou, overlap

_WIDE = 1.3  # a lone box with at least this aspect is taken for the periocular region
_NESTED = 0.7  # the share of an iris that lies inside its periocular box, at least
_REDRAWN_IOU = 0.6  # a box this like one whose region is known is another try at it
_TRACED_IOU = 0.9  # the same where its region was only guessed: in a close-up, the two boxes are much alike


class Placement(NamedTuple):
    region: Region
    replaces: Mark | None = None
    partner: Mark | None = None
    """The eye's other box, which takes the other region."""


def other_region(region: Region) -> Region:
    return Region.PERIOCULAR if region == Region.IRIS else Region.IRIS


def place(
    box: Box, marks: Sequence[Mark], regions: Sequence[Region], guessed: Collection[Mark], add: bool = False
) -> Placement:
    """`guessed` are the marks whose region came from their shape alone. With `add`, nothing is replaced."""
    marks = [mark for mark in marks if mark.region in regions]
    eyes = group_eyes(marks)
    touched = [eye for eye in eyes if overlap(box, _extent(eye))]
    lone = [pair[0] for eye in touched if len(pair := _marks(eye)) == 1]

    if len(regions) > 1:
        for partner in lone:
            if region := _completes(box, partner, partner in guessed):
                strays = [pair[0] for eye in eyes if len(pair := _marks(eye)) == 1 and pair[0] != partner]
                return Placement(region, None if add else _nearest_proposed(box, strays, region), partner)
    if touched and not add:
        eye = max(touched, key=lambda eye: iou(box, _extent(eye)))
        wrong = min(_marks(eye), key=lambda mark: _unlikeness(box, mark.box))
        return Placement(wrong.region, wrong)
    region = regions[0] if len(regions) == 1 else _by_shape(box, marks)
    return Placement(region, None if add else _nearest_proposed(box, marks, region))


def _completes(box: Box, partner: Mark, guessed: bool) -> Region | None:
    """The box's region, if it makes a whole eye with this lone box."""
    region = Region.IRIS if box.area < partner.box.area else Region.PERIOCULAR
    if overlap(box, partner.box) < _NESTED * min(box.area, partner.box.area):
        return None
    if guessed:
        return region if iou(box, partner.box) < _TRACED_IOU else None
    return region if region != partner.region and iou(box, partner.box) < _REDRAWN_IOU else None


def _by_shape(box: Box, marks: Sequence[Mark]) -> Region:
    if len({mark.region for mark in marks}) > 1:
        return min(marks, key=lambda mark: _unlikeness(box, mark.box)).region
    return Region.PERIOCULAR if box.width >= _WIDE * box.height else Region.IRIS


def _nearest_proposed(box: Box, marks: Sequence[Mark], region: Region) -> Mark | None:
    """A model's box may be far from the eye. A person's box that is far away belongs to another eye."""
    proposed = [mark for mark in marks if mark.region == region and mark.origin is None]
    return min(proposed, key=lambda mark: dist(box.centre, mark.box.centre), default=None)


def _unlikeness(a: Box, b: Box) -> float:
    aspects = abs(log(a.width / a.height * b.height / b.width))
    return abs(log(a.area / b.area)) + aspects - iou(a, b)


def _marks(eye: Eye) -> list[Mark]:
    return [mark for mark in eye if mark]


def _extent(eye: Eye) -> Box:
    return enclose(*(mark.box for mark in _marks(eye)))
