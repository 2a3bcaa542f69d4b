"""Reading a file of some detector's boxes, for evaluation. It needs no store."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dataset.boxes import Box, Mark, Region
from dataset.bulk import no_collection
from dataset.errors import OcuboxError
from dataset.records import Database, Image
from dataset.words import counted
from exports import coco, csv_format
from exports.classes import HOW_TO_MAP, Classes, describe_unmapped
from exports.matching import match_statements, not_for
from exports.statements import bounds


class Predictions(NamedTuple):
    marks: dict[int, list[Mark]]
    """By image id, neither rounded nor clipped. A box with no score has 1."""
    warnings: list[str]


@no_collection()
def read_predictions(
    file: Path,
    databases: Sequence[Database],
    images: Sequence[Image],
    classes: Mapping[str, Region | None] | None = None,
    others: Iterable[Database] = (),
) -> Predictions:
    """From CSV, COCO, or a list of COCO results. Give all of the databases' images, so that a prediction for one
    is not taken for another with a like name. What the file says of the project's `others` is passed over."""
    statements = coco.read(file) if file.suffix.lower() == ".json" else csv_format.read(file)
    matches = match_statements(not_for(others, statements), databases, images)
    if matches.ambiguous:
        raise OcuboxError(
            f"{file} is ambiguous ({matches.ambiguous[0]}); add a database column, or use --database."
        )
    if statements and not matches.found:
        raise OcuboxError(
            f"{file} names none of the images (its first is {statements[0].source}); "
            "give paths relative to the database's folder, or the ids of a COCO export."
        )
    for image in images:
        for statement in matches.found.get(image.id, ()):
            if image.width and (why := statement.misfit(image.size)):
                raise OcuboxError(f"{file} does not fit the images ({why}); give boxes in their own pixels.")
    regions = Classes(classes or {})
    unmapped: Counter[str] = Counter()
    marks: dict[int, list[Mark]] = {image_id: [] for image_id in matches.found}
    for image_id, found in matches.found.items():
        for name, corners, score in (shape for statement in found for shape in statement.shapes):
            if region := regions[name]:
                box = Box(*bounds(corners[::2], corners[1::2]))
                marks[image_id].append(Mark(region, box, score=1.0 if score is None else score))
            else:
                unmapped[name] += 1
    if unmapped and not any(marks.values()):
        raise OcuboxError(
            f"No class in {file} is iris or periocular: {describe_unmapped(unmapped)}; {HOW_TO_MAP}."
        )
    warnings = [f"Classes passed over: {describe_unmapped(unmapped)}; {HOW_TO_MAP}."] if unmapped else []
    unscored = all(shape.score is None for statement in statements for shape in statement.shapes)
    if unscored and any(len({mark.region for mark in found}) < len(found) for found in marks.values()):
        warnings.append(f"{file.name} has no scores, so of an image's boxes the first counts as the surest.")
    if matches.unmatched:
        warnings.append(
            f"Passed over predictions for {counted(len(matches.unmatched), 'unknown image')}, "
            f"such as {matches.unmatched[0]}."
        )
    return Predictions(marks, warnings)
