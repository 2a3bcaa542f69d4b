"""COCO: JSON with boxes as [x, y, width, height] from zero. An image's id is its id in the project, so a list of
results that was made from one export fits every other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from dataset.boxes import REGIONS, Mark, Region
from dataset.cancelling import heeded
from exports.items import Files, Item
from exports.long_json import LongJson, long_document
from exports.sources import MAX_TABLE_BYTES, number, read_json, understanding
from exports.statements import Shape, Statement, bounds, forward, split_called, turned

_IDS = {region: index for index, region in enumerate(REGIONS, 1)}
_HEAD = {
    "info": {"description": "Iris and periocular boxes, exported by Ocubox"},
    "licenses": [],
    "categories": [{"id": index, "name": region, "supercategory": "eye"} for region, index in _IDS.items()],
}
_SCORE_DIGITS = 4


def write(items: Iterable[Item], regions: dict[int, tuple[Region, ...]]) -> Files:
    """One file for each split. Where databases differ in their `regions`, those with only one get files of their
    own, so that the other is not taken for background."""
    mixed = len(set(filter(None, regions.values()))) > 1
    prefixes = {i: some[0] if mixed and len(some) == 1 else "instances" for i, some in regions.items()}
    parts: dict[str, tuple[LongJson, LongJson]] = defaultdict(lambda: (LongJson(list), LongJson(list)))
    ids = count(1)
    for item in items:
        prefix, split = prefixes[item.image.database_id], item.image.split
        images, annotations = parts[f"{prefix}_{split}" if split else prefix]
        images.add(_image(item))
        for mark in item.marks:
            annotations.add(_annotation(next(ids), item.image.id, mark))
    for name in list(parts) or ["instances"]:
        images, annotations = parts[name]
        yield f"annotations/{name}.json", long_document(_HEAD, images=images, annotations=annotations)


def _image(item: Item) -> dict[str, Any]:
    image = item.image
    entry = {
        "id": image.id,
        "file_name": item.file_name,
        "width": image.width,
        "height": image.height,
        "database": item.database.name,
        "path": image.path,
        "subject": image.subject,
    }
    if item.proposal:
        entry["score"] = round(item.proposal.confidence, _SCORE_DIGITS)
    return entry


def _annotation(annotation_id: int, image_id: int, mark: Mark) -> dict[str, Any]:
    x1, y1, x2, y2 = mark.box
    annotation = {
        "id": annotation_id,
        "image_id": image_id,
        "category_id": _IDS[mark.region],
        "bbox": (x1, y1, x2 - x1, y2 - y1),
        "area": (x2 - x1) * (y2 - y1),
        "iscrowd": 0,
        "segmentation": (),
    }
    if mark.score is not None:
        annotation["score"] = round(mark.score, _SCORE_DIGITS)
    return annotation


def read(file: Path, split: str | None = None) -> list[Statement]:
    """A COCO file, or a bare list of results. A split in the file's name comes before the one given."""
    document = read_json(file, MAX_TABLE_BYTES)
    with understanding(file, "COCO"):
        if isinstance(document, list):
            if document and {"annotations", "data"} & document[0].keys():
                raise ValueError("it is Label Studio's or CreateML's own JSON; export the labels as COCO")
            return _results(document)
        named = next(filter(None, map(split_called, re.split(r"[\W_]", file.stem))), split)
        return _dataset(document, named)


def _dataset(document: dict[str, Any], split: str | None) -> list[Statement]:
    statements = {_id(image["id"]): _statement(image, split) for image in heeded(document["images"])}
    if len(statements) < len(document["images"]):
        raise ValueError("two of its images have the same id; give each its own")
    names = {_id(category["id"]): str(category["name"]) for category in document.get("categories", ())}
    for annotation in heeded(document["annotations"]):
        if (image_id := _id(annotation["image_id"])) not in statements:
            raise ValueError(f"an annotation is for the image {image_id:.40}, which is not among its images")
        statements[image_id].shapes.append(_shape(annotation, names))
    return list(statements.values())


def _results(results: list[dict[str, Any]]) -> list[Statement]:
    names = {str(index): region.value for region, index in _IDS.items()}
    statements: dict[str, Statement] = {}
    for result in heeded(results):
        key = forward(_id(result.get("file_name") or result["image_id"]))
        if key not in statements:
            by_id = key.isdecimal()
            statements[key] = Statement(
                f"image {key}" if by_id else key, (key,), image_id=int(key) if by_id else None, confidence=1.0
            )
        statements[key].shapes.append(_shape(result, names))
    return list(statements.values())


def _id(value: Any) -> str:
    """The same for 1, 1.0 and "1"."""
    if not isinstance(value, int | float | str):
        raise ValueError("an id or a file name is neither a number nor text")
    return str(value).removesuffix(".0")


def _statement(image: dict[str, Any], split: str | None) -> Statement:
    if not image["file_name"] or not isinstance(image["file_name"], str):
        raise ValueError(f"the image {image['id']!s:.40} has no file_name")
    name = forward(image["file_name"].strip())
    statement = Statement(name, (name,), split=split)
    if isinstance(image.get("database"), str) and image.get("path"):
        statement.database, statement.names = image["database"], (forward(image["path"]), name)
    if image.get("subject") not in (None, ""):
        statement.subject = str(image["subject"]).encode().decode()  # JSON can spell what no store takes
    if image.get("width") and image.get("height"):
        statement.size = round(number(image["width"])), round(number(image["height"]))
    if image.get("score") is not None:
        statement.confidence = number(image["score"])
    return statement


def _shape(annotation: dict[str, Any], names: dict[str, str]) -> Shape:
    if annotation.get("bbox"):
        if not isinstance(annotation["bbox"], list) or len(annotation["bbox"]) != 4:
            raise ValueError("a bbox is not a list of four numbers: x, y, width and height")
        x, y, width, height = map(number, annotation["bbox"])
        corners: Sequence[float] = x, y, x + width, y + height
        if isinstance(attributes := annotation.get("attributes"), dict):
            corners = turned(corners, attributes.get("rotation"))
    elif (polygons := annotation.get("segmentation")) and isinstance(polygons, list):
        points = [number(value) for polygon in polygons for value in polygon]
        corners = bounds(points[::2], points[1::2])
    else:
        raise ValueError("an annotation has neither a bbox nor a polygon")
    category, score = _id(annotation["category_id"]), annotation.get("score")
    return Shape(names.get(category, category), corners, None if score is None else number(score))
