"""labelme and X-AnyLabeling: one JSON file for each image, with shapes as points from zero. Read only."""

import math
from typing import Any

from dataset.progress import Progress, tracked
from exports.sources import MAX_LABELME_BYTES, Sources, number, read_json, understanding
from exports.statements import Reading, Shape, Statement, bounds, forward, names_beside, split_of


def read(sources: Sources, progress: Progress) -> Reading:
    files, statements = sources.ending(".json"), []
    for file in tracked(files, progress, "Reading labels", len(files), 200):
        document = read_json(sources.root / file, MAX_LABELME_BYTES)
        if isinstance(document, dict) and "shapes" in document:
            with understanding(sources.root / file, "labelme's JSON"):
                statements.append(_statement(sources, file, document))
    others = len(files) - len(statements)
    return Reading(
        statements, [f"Passed over {others:,} JSON files that are not labelme's."] if others else []
    )


def _statement(sources: Sources, file: str, document: dict[str, Any]) -> Statement:
    written = forward(document.get("imagePath") or "")
    names = names_beside(sources.root, file[:-5], written) + ((written,) if written else ())
    statement = Statement(file, names, [_shape(shape) for shape in document["shapes"]])
    statement.split = split_of(sources.root, file)
    if document.get("imageWidth") and document.get("imageHeight"):
        statement.size = round(number(document["imageWidth"])), round(number(document["imageHeight"]))
    return statement


def _shape(shape: dict[str, Any]) -> Shape:
    """Any shape stands for the box around it. A circle is its centre and a point on it."""
    if not shape["points"]:
        raise ValueError("a shape has no points")
    xs, ys = ([number(point[axis]) for point in shape["points"]] for axis in (0, 1))
    if shape.get("shape_type") == "circle":
        radius = math.hypot(xs[1] - xs[0], ys[1] - ys[0])
        xs, ys = [xs[0] - radius, xs[0] + radius], [ys[0] - radius, ys[0] + radius]
    return Shape(str(shape["label"]), bounds(xs, ys))
