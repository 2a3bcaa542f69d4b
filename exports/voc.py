"""Pascal VOC: one XML file for each image. Its pixels count from 1 and both edges are inclusive, so we write
xmin + 1 and ymin + 1. Many tools do not shift, so reading has to tell which kind a file is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from dataset.progress import Progress, tracked
from dataset.records import Split
from exports.csv_format import score_text
from exports.items import Files, Item
from exports.sources import (
    MAX_SMALL_BYTES,
    MAX_TABLE_BYTES,
    BadLabelFile,
    Sources,
    number,
    read_bytes,
    read_text,
)
from exports.statements import Reading, Shape, Statement, forward, names_beside, split_of

IMAGE_FOLDER = "JPEGImages"

_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
_ONE_BASED_WRITERS = ("Ocubox", "PASCAL VOC", "roboflow")  # supervision signs as roboflow.ai


def write(items: Iterable[Item]) -> Files:
    sets: dict[str, list[str]] = defaultdict(list)
    for item in items:
        yield f"Annotations/{item.stem}.xml", _document(item).encode()
        split = item.image.split
        for name in ("all", split, "trainval" if split in (Split.TRAIN, Split.VAL) else None):
            if name:
                sets[name].append(f"{item.stem}\n")
    for name, lines in sets.items():
        yield f"ImageSets/Main/{name}.txt", "".join(lines).encode()


def _text(value: str) -> str:
    return escape(_NOT_IN_XML.sub("_", value), quote=False)


def _score(score: float | None, indent: str) -> str:
    return "" if score is None else f"{indent}<score>{score_text(score)}</score>\n"


def _document(item: Item) -> str:
    objects = "".join(
        f"  <object>\n    <name>{region}</name>\n    <pose>Unspecified</pose>\n"
        f"    <truncated>0</truncated>\n    <difficult>0</difficult>\n{_score(score, '    ')}"
        f"    <bndbox>\n      <xmin>{x1 + 1}</xmin>\n      <ymin>{y1 + 1}</ymin>\n"
        f"      <xmax>{x2}</xmax>\n      <ymax>{y2}</ymax>\n    </bndbox>\n  </object>\n"
        for region, (x1, y1, x2, y2), _, _, score in item.marks
    )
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


def read(sources: Sources, origin: int | None, progress: Progress) -> Reading:
    files = sources.ending(".xml")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, collect_ids=False)
    parsed = [
        one
        for file in tracked(files, progress, "Reading labels", len(files), 500)
        if (one := _parse(sources.root, file, parser))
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


def _parse(root: Path, file: str, parser: etree.XMLParser) -> _Parsed | None:
    path = f"{root}/{file}"
    try:
        document = etree.fromstring(read_bytes(path, MAX_SMALL_BYTES).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise BadLabelFile(path, f"it is not well-formed XML ({error.msg})") from None
    if (doctype := document.getroottree().docinfo.internalDTD) is not None and doctype.entities():
        raise BadLabelFile(path, "it declares XML entities, which are never expanded; remove its DOCTYPE")
    if document.tag != "annotation":
        return None
    try:
        return _understand(root, file, document)
    except KeyError as error:
        raise BadLabelFile(path, f"an object has no <{error.args[0]}>") from None
    except ValueError as error:
        raise BadLabelFile(path, str(error)) from None


def _texts(element: etree._Element | None) -> dict[str, str | None]:
    return {} if element is None else {child.tag: child.text for child in element}


def _understand(root: Path, file: str, document: etree._Element) -> _Parsed:
    shapes, parts, edges = [], {}, {}
    for child in document:
        if (tag := child.tag) != "object":
            parts[tag] = child
            continue
        fields = {field.tag: field for field in child}
        edges = _texts(fields["bndbox"])
        corners = [number(edges["xmin"]), number(edges["ymin"]), number(edges["xmax"]), number(edges["ymax"])]
        score = fields.get("score", fields.get("confidence"))
        shapes.append(
            Shape(fields["name"].text or "", corners, None if score is None else number(score.text))
        )

    written, folder, path = [
        forward((parts[tag].text or "").strip()) if tag in parts else ""
        for tag in ("filename", "folder", "path")
    ]
    size, source = _texts(parts.get("size")), _texts(parts.get("source"))
    own = names_beside(root, file[:-4], written)
    inside = [name for name in (path, folder and written and f"{folder}/{written}", written) if name]
    statement = Statement(file, (*own, *inside), shapes, split=split_of(root, file))
    if size.get("width") and size.get("height"):
        statement.size = round(number(size["width"])), round(number(size["height"]))
    if "score" in parts:
        statement.confidence = number(parts["score"].text)
    if source.get("annotation") == "Ocubox":
        statement.database = source.get("database")

    if (source.get("annotation") or source.get("database") or "").startswith(_ONE_BASED_WRITERS):
        return _Parsed(statement, 1)
    labelimg_or_cvat = source.get("database") == "Unknown"
    globox = parts.keys() == {"filename", "size"} and len(size) == 2 and "." in (edges.get("xmin") or "")
    return _Parsed(statement, 0 if labelimg_or_cvat or globox else None)


def _shift(parsed: list[_Parsed], chosen: int | None) -> list[str]:
    """Make every box zero-based, and say what was taken for granted."""
    unsigned = (shape.corners for one in parsed if one.origin is None for shape in one.statement.shapes)
    if any(x1 == 0 or y1 == 0 or x1 % 1 or y1 % 1 for x1, y1, _, _ in unsigned):
        otherwise = 0, "some of them have an edge at 0 or between pixels"
    else:
        otherwise = 1, "that is the standard, and they do not show otherwise"
    signed = {0: (0, "labelImg, CVAT or globox wrote them"), 1: (1, "a tool that does so wrote them")}
    decisions: Counter[tuple[int, str]] = Counter()
    for statement, origin in parsed:
        if statement.shapes:
            found = otherwise if origin is None else signed[origin]
            decision = found if chosen is None else (chosen, "you chose so")
            decisions[decision] += 1
            if decision[0]:
                statement.shapes = [_from_one(shape) for shape in statement.shapes]
    return [
        f"Pixels count from {origin} in {count:,} files, since {why}; --voc-origin {1 - origin} changes that."
        for (origin, why), count in sorted(decisions.items())
    ]


def _from_one(shape: Shape) -> Shape:
    x1, y1, x2, y2 = shape.corners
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
