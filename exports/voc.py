"""Pascal VOC: one XML file for each image. Its pixels count from 1 and both edges are inclusive, so we write
xmin + 1 and ymin + 1. Many tools do not shift, so reading has to tell which kind a file is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from dataset.boxes import Mark
from dataset.progress import Progress, tracked
from dataset.records import Split
from dataset.words import counted
from exports.csv_format import score_text
from exports.items import Files, Item
from exports.sources import (
    MAX_SMALL_BYTES,
    MAX_TABLE_BYTES,
    BadLabelFile,
    Sources,
    number,
    numbers,
    read_bytes,
    read_text,
)
from exports.statements import Reading, Shape, Statement, forward, names_beside, split_of, turned

IMAGE_FOLDER = "JPEGImages"
MAX_DEPTH = 256

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
_ONE_BASED_WRITERS = ("Ocubox", "PASCAL VOC", "roboflow")
"""supervision signs as Roboflow does, but writes no <path>."""


def write(items: Iterable[Item]) -> Files:
    sets: dict[str, bytearray] = defaultdict(bytearray)
    for item in items:
        yield f"Annotations/{item.stem}.xml", _document(item).encode()
        split = item.image.split
        for name in ("all", split, "trainval" if split in (Split.TRAIN, Split.VAL) else None):
            if name:
                sets[name] += f"{item.stem}\n".encode()
    for name, lines in sets.items():
        yield f"ImageSets/Main/{name}.txt", bytes(lines)


def _text(value: str) -> str:
    return escape(_NOT_IN_XML.sub("_", value), quote=False)


def _score(score: float | None, indent: str) -> str:
    return "" if score is None else f"{indent}<score>{score_text(score)}</score>\n"


def _object(mark: Mark) -> str:
    x1, y1, x2, y2 = mark.box
    return (
        f"  <object>\n    <name>{mark.region}</name>\n    <pose>Unspecified</pose>\n"
        f"    <truncated>0</truncated>\n    <difficult>0</difficult>\n{_score(mark.score, '    ')}"
        f"    <bndbox>\n      <xmin>{x1 + 1}</xmin>\n      <ymin>{y1 + 1}</ymin>\n"
        f"      <xmax>{x2}</xmax>\n      <ymax>{y2}</ymax>\n    </bndbox>\n  </object>\n"
    )


def _document(item: Item) -> str:
    objects = "".join(map(_object, item.marks))
    return (
        f"<annotation>\n  <folder>{IMAGE_FOLDER}</folder>\n  <filename>{_text(item.file_name)}</filename>\n"
        f"  <path>{_text(item.image.path)}</path>\n"
        f"  <source>\n    <database>{_text(item.database.name)}</database>\n"
        "    <annotation>Ocubox</annotation>\n  </source>\n"
        f"  <size>\n    <width>{item.image.width}</width>\n    <height>{item.image.height}</height>\n"
        f"    <depth>{1 if item.image.spectrum == 'nir' else 3}</depth>\n  </size>\n  <segmented>0</segmented>\n"
        f"{_score(item.proposal.confidence if item.proposal else None, '  ')}{objects}</annotation>\n"
    )


class _Parsed(NamedTuple):
    statement: Statement
    """With its corners as they are written."""
    origin: int | None
    """The number of the first pixel, if the file shows which tool wrote it."""
    exclusive: bool = False
    """Its maxima count from 1 too, as Roboflow's do, and so lie one pixel beyond the standard's."""


def read(sources: Sources, origin: int | None, progress: Progress) -> Reading:
    files = sources.ending(".xml")
    parsed = [
        one
        for file in tracked(files, progress, "Reading labels", len(files), 500)
        if (one := _parse(sources.root, file))
    ]
    notes = _shift(parsed, origin)
    if len(parsed) < len(files):
        notes.append(f"Passed over {len(files) - len(parsed):,} XML files that are not VOC.")
    statements = [one.statement for one in parsed]
    if splits := _image_sets(sources.root):
        for statement in statements:
            stem = statement.source[:-4].removeprefix("Annotations/")
            statement.split = splits.get(stem, statement.split)
    return Reading(statements, notes)


def _parse(root: Path, file: str) -> _Parsed | None:
    path = f"{root}/{file}"
    data = read_bytes(path, MAX_SMALL_BYTES).lstrip()
    if b"<!ENTITY" in data.replace(b"\0", b""):  # expat reads only UTF-16 and supersets of ASCII
        raise BadLabelFile(path, "it declares XML entities, which are never expanded; remove its DOCTYPE")
    try:
        document = fromstring(data)
    except (ParseError, ValueError, LookupError) as error:
        raise BadLabelFile(path, f"it is not well-formed XML in UTF-8 ({error})") from None
    if len(data) > MAX_DEPTH * len("<a></a>") and document.find("/".join("*" * MAX_DEPTH)) is not None:
        raise BadLabelFile(path, f"it is nested deeper than the limit of {MAX_DEPTH}")
    if document.tag == "annotations" and document.find("image") is not None:
        raise BadLabelFile(path, "it is CVAT's own XML; export the task from CVAT as COCO or PASCAL VOC")
    try:
        return _understand(root, file, document) if document.tag == "annotation" else None
    except ValueError as error:
        raise BadLabelFile(path, str(error)) from None


def _shape(element: Element) -> Shape:
    name, box = element.findtext("name"), element.find("bndbox")
    if name is None or box is None:
        raise ValueError("an object lacks its <name> or its <bndbox>")
    score = element.findtext("score") or element.findtext("confidence")
    corners = numbers(list(map(box.findtext, _EDGES)))
    if (attributes := element.find("attributes")) is not None:
        corners = turned(corners, attributes.findtext("attribute[name='rotation']/value"))
    return Shape(name, corners, number(score) if score else None)


def _understand(root: Path, file: str, document: Element) -> _Parsed:
    objects, text = document.findall("object"), document.findtext
    written = forward(text("filename", "").strip())
    names = names_beside(root, file[:-4], written)
    if path := text("path", "").strip():
        names += (forward(path),)
    if written:
        names += (f"{forward(folder)}/{written}", written) if (folder := text("folder")) else (written,)
    statement = Statement(file, names, list(map(_shape, objects)), split=split_of(root, file))
    size, source = document.find("size"), document.find("source")
    if size is not None and (width := size.findtext("width")) and (height := size.findtext("height")):
        statement.size = round(number(width)), round(number(height))
    if score := text("score"):
        statement.confidence = number(score)

    if source is None:
        bare = size is not None and len(size) == 2 and len(document) == len(objects) + 2
        globox = bare and "." in text("object/bndbox/xmin", "")
        return _Parsed(statement, 0 if globox else None)
    writer, database = source.findtext("annotation"), source.findtext("database")
    if writer == "Ocubox":
        statement.database, statement.names = database, (*names[:1], text("path", ""), *names[1:])
    if (writer or database or "").startswith(_ONE_BASED_WRITERS):
        return _Parsed(statement, 1, (database or "").startswith("roboflow") and bool(path))
    return _Parsed(statement, 0 if database == "Unknown" else None)  # so labelImg and CVAT sign


def _shift(parsed: list[_Parsed], chosen: int | None) -> list[str]:
    """Make every box zero-based, and say what was taken for granted."""
    unsigned = (shape.corners for one in parsed if one.origin is None for shape in one.statement.shapes)
    if any(x1 == 0 or y1 == 0 or x1 % 1 or y1 % 1 for x1, y1, _, _ in unsigned):
        otherwise = 0, "some of them have an edge at 0 or between pixels"
    else:
        otherwise = 1, "that is the standard, and they do not show otherwise"
    signed = {0: (0, "labelImg, CVAT or globox wrote them"), 1: (1, "a tool that does so wrote them")}
    decisions: Counter[tuple[int, str]] = Counter()
    for statement, origin, exclusive in parsed:
        if statement.shapes:
            found = otherwise if origin is None else signed[origin]
            decision = found if chosen is None else (chosen, "you chose so")
            decisions[decision] += 1
            if decision[0]:
                statement.shapes = [_from_one(shape, exclusive) for shape in statement.shapes]
    return [
        f"Pixels count from {origin} in {counted(count, 'file')}, since {why}."
        for (origin, why), count in sorted(decisions.items())
    ]


def _from_one(shape: Shape, exclusive: bool) -> Shape:
    x1, y1, x2, y2 = shape.corners
    if exclusive:
        return Shape(shape.name, (x1 - 1, y1 - 1, x2 - 1, y2 - 1), shape.score)
    x1, x2 = (x1 - 1, x2) if x1 <= x2 else (x1, x2 - 1)
    y1, y2 = (y1 - 1, y2) if y1 <= y2 else (y1, y2 - 1)
    return Shape(shape.name, (x1, y1, x2, y2), shape.score)


def _image_sets(root: Path) -> dict[str, str]:
    folder = (root.parent if root.name == "Annotations" else root) / "ImageSets" / "Main"
    return {
        forward(line.strip()): split
        for split in Split
        if (folder / f"{split}.txt").is_file()
        for line in read_text(folder / f"{split}.txt", MAX_TABLE_BYTES).splitlines()
    }
