"""Crops of each box as PNG, filed by region, database and subject, for recognition work. Write only."""

from collections import Counter
from collections.abc import Sequence

from dataset.images import encode_image
from dataset.parallel import in_threads
from dataset.progress import Progress, tracked
from exports.csv_format import COLUMNS, as_text, rows_of, table
from exports.items import Files, Item
from exports.naming import distinct
from exports.pictures import pixels_of
from exports.statements import fold

UNKNOWN_SUBJECT = "unknown-subject"


def write(items: Sequence[Item], progress: Progress) -> Files:
    subjects = sorted({item.image.subject or UNKNOWN_SUBJECT for item in items})
    folders = dict(zip(subjects, distinct(subjects, range(1, len(subjects) + 1)), strict=True))
    rows = []
    taken: Counter[str] = Counter()
    cut = tracked(in_threads(_cut, items), progress, "Cutting crops", len(items), 20)
    for item, crops in zip(items, cut, strict=True):
        folder = f"{item.database.name}/{folders[item.image.subject or UNKNOWN_SUBJECT]}"
        for mark, crop, row in zip(item.marks, crops, rows_of(item), strict=False):
            name = f"{mark.region}/{folder}/{item.stem}"
            taken[fold(name)] += 1
            file = f"{name}.png" if taken[fold(name)] == 1 else f"{name}#{taken[fold(name)]}.png"
            rows.append((*row, item.image.side and as_text(item.image.side), file))
            yield file, crop
    yield "crops.csv", table((*COLUMNS, "side", "crop"), rows)


def _cut(item: Item) -> list[bytes]:
    pixels = pixels_of(item)
    return [
        encode_image(pixels[int(y1) : int(y2), int(x1) : int(x2)]) for _, (x1, y1, x2, y2), *_ in item.marks
    ]
