"""What a freshly drawn box means: which region it is, and which wrong box it replaces."""

from collections.abc import Collection, Sequence
from math import dist, log
from typing import NamedTuple

from dataset.boxes import Box, Eye, Mark, Region, enclose, group_eyes, iou, overlap

_WIDE = 1.3  # a lone box with at least this aspect is taken for the periocular region
_OBLONG, _OPENING = 1.1, 1.6  # its aspect, at least: more is asked where the model's iris may be too small
_WIDER = 1.3  # an eye opening is at least this much wider than its iris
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
        if tight := _tight_periocular(box, eye):
            return tight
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


def _tight_periocular(box: Box, eye: Eye) -> Placement | None:
    """A team may draw just the eye opening, which is more like the proposed iris than the proposed periocular
    box. It is told by being wide, and wider than the iris in it. Of a person's two boxes, either may come first."""
    iris, periocular = eye
    if not (iris and periocular):
        return None
    if _opens_around(box, iris.box, _OBLONG if iris.origin else _OPENING):
        drawn_as_iris = periocular.origin and not iris.origin and periocular.box.width < 2 * iris.box.width
        if drawn_as_iris and _opens_around(box, periocular.box, _OBLONG):
            return Placement(Region.PERIOCULAR, iris, periocular)
        return Placement(Region.PERIOCULAR, periocular)
    if iris.origin and not periocular.origin and _opens_around(iris.box, box, _OBLONG):
        return Placement(Region.IRIS, periocular, iris)
    return None


def _opens_around(outer: Box, inner: Box, aspect: float) -> bool:
    x, y = inner.centre
    wide = outer.width >= max(aspect * outer.height, _WIDER * inner.width)
    return wide and outer.x1 < x < outer.x2 and outer.y1 < y < outer.y2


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
