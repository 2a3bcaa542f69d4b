"""Folders of masks: each image's box is its mask's exact bounding rectangle. Read only."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from dataset.boxes import REGIONS, Box, Region, enclose
from dataset.images import load_image
from dataset.parallel import in_threads
from dataset.progress import Progress, tracked
from dataset.scan import SUFFIXES
from dataset.words import counted
from exports.classes import PLAIN_MASK
from exports.sources import BadLabelFile, Sources
from exports.statements import LABEL_FOLDERS, Reading, Shape, Statement, fold, names_beside, split_of

_PARTS_OF_EYES = (*REGIONS, "pupil", "sclera", "eyelid", "eyelash", "eyebrow", "skin")
_AFFIX = re.compile(r"^(mask|operator[a-z])[_-]|[_.-](mask|gt|seg|label)$", re.IGNORECASE)
_MOST_CLASSES = 8
"""A mask with more values than this has soft edges, as any JPEG has, and is cut at half its brightness."""
_SPECK = 0.2
"""A patch with less than this share of the largest one's area is never an eye of its own."""
_APART = 2.5
"""Two irises lie further apart than this many of their widths. The pieces of one do not."""


class _Mask(NamedTuple):
    statement: Statement
    """With shapes named after their pixels' value."""
    named: str
    """The class that its path names."""


def read(sources: Sources, classes: Iterable[str], progress: Progress) -> Reading:
    files = _mask_files(sources)
    words = {fold(word) for word in (*_PARTS_OF_EYES, *classes)}
    work = in_threads(lambda file: _read_mask(sources.root, file, words), files)
    by_class = defaultdict(list)
    for mask in tracked(work, progress, "Reading masks", len(files), 20):
        by_class[mask.named].append(mask.statement)
    others = len(sources.ending(*SUFFIXES)) - len(files)
    notes = (
        [f"Passed over {counted(others, 'picture')} not named or filed as the masks are."] if others else []
    )
    for named, statements in by_class.items():
        if len({shape.name for statement in statements for shape in statement.shapes}) > 1:
            notes.append("The masks have several values, so each value is a class.")
            continue
        for statement in statements:
            statement.only_class = named
            statement.shapes = [shape._replace(name=named) for shape in statement.shapes]
        if named == PLAIN_MASK and PLAIN_MASK not in words:
            notes.append(
                f"The masks name no region, so their class is '{PLAIN_MASK}', which is taken for the iris."
            )
    return Reading([statement for statements in by_class.values() for statement in statements], notes)


def _mask_files(sources: Sources) -> list[str]:
    """Masks may lie among the images, or in a folder beside theirs."""
    files = sources.ending(*SUFFIXES)
    marked = [
        file
        for file in files
        if _AFFIX.search(Path(file).stem) or any(map(LABEL_FOLDERS.fullmatch, file.split("/")[:-1]))
    ]
    return marked or files


def _read_mask(root: Path, file: str, words: set[str]) -> _Mask:
    *folders, stem = file.rpartition(".")[0].split("/")
    bare = _AFFIX.sub("", stem)
    rest, last = re.match(r"(.*?)(?:[_.-]([^\W\d_]+))?$", bare, re.DOTALL).groups("")  # type: ignore[union-attr]
    hints = [re.sub(r"[ _-]?masks?[ _-]?", "", fold(part)) for part in (root.name, *folders, last)]
    named = next((hint for hint in reversed(hints) if hint in words), PLAIN_MASK)
    plain = "".join(
        f"{folder}/" for folder, hint in zip(folders, hints[1:], strict=False) if hint not in words
    )
    spellings = dict.fromkeys((stem, bare, rest if hints[-1] in words else bare))
    names = [name for spelling in spellings for name in names_beside(root, plain + spelling)]

    pixels, size = load_image(root / file)
    shapes = [
        Shape(value, (box.x1, box.y1, box.x2, box.y2))
        for value, layer in mask_layers(root / file, pixels, named != Region.PERIOCULAR).items()
        for box in _eyes(layer, 0 if named == Region.PERIOCULAR else _APART)
    ]
    return _Mask(Statement(file, tuple(names), shapes, size, split=split_of(root, file)), named)


def mask_layers(file: Path, pixels: np.ndarray, may_be_inverted: bool) -> dict[str, np.ndarray]:
    """The pixels of each value but the background's, by that value: a grey level, or a colour as #rrggbb."""
    if pixels.min() == pixels.max():
        layered = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_UNCHANGED)
        if layered is not None and layered.shape[2:] == (4,) and np.ptp(layered[..., 3]):  # only alpha varies
            return {"255": layered[..., 3] > layered[..., 3].max() / 2}
    coloured = pixels.ndim == 3 and bool((pixels != pixels[..., :1]).any())
    grey = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    codes = pixels.astype(np.int32) @ np.array([1, 1 << 8, 1 << 16], np.int32) if coloured else grey
    values = (
        np.unique(codes) if coloured else np.flatnonzero(cv2.calcHist([grey], [0], None, [256], [0, 256]))
    )
    if len(values) > _MOST_CLASSES or file.suffix.lower() in (".jpg", ".jpeg"):
        top = int(grey.max())
        if ((grey > top / 8) & (grey < top * 7 / 8)).mean() > 0.05:
            raise BadLabelFile(file, "it is a picture and not a mask; give the folder that holds the labels")
        codes, values, coloured = (grey > top / 2) * np.uint8(255), np.array([0, 255]), False
    if may_be_inverted and set(values) <= {0, 255} and codes[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        codes, values = 255 - codes, np.array([255])  # black on white, as in NICE
    return {f"#{value:06x}" if coloured else str(value): codes == value for value in values if value}


def _eyes(layer: np.ndarray, apart: float) -> list[Box]:
    """One box around everything, unless there are large patches far enough apart to be eyes of their own."""
    stats = cv2.connectedComponentsWithStats(layer.view(np.uint8))[2][1:].tolist()
    stats.sort(key=lambda row: -row[cv2.CC_STAT_AREA])
    eyes: list[Box] = []
    for x, y, width, height, area in stats:
        patch = Box(x, y, x + width, y + height)
        gap, nearest = min(((_gap(eye, patch), index) for index, eye in enumerate(eyes)), default=(0, 0))
        large = area >= _SPECK * stats[0][cv2.CC_STAT_AREA]
        if not eyes or (large and gap > apart * max(eyes[0].width, eyes[0].height)):
            eyes.append(patch)
        else:
            eyes[nearest] = enclose(eyes[nearest], patch)
    return sorted(eyes)


def _gap(a: Box, b: Box) -> float:
    return max(a.x1 - b.x2, b.x1 - a.x2, a.y1 - b.y2, b.y1 - a.y2, 0)
