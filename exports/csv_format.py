"""CSV: one row for each box, in Ocubox's own coordinates. It is read as spreadsheets save it, too."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from dataset.batching import batches
from dataset.boxes import REGIONS, Mark, Size
from dataset.cancelling import heeded
from exports.items import Files, Item
from exports.sources import MAX_TABLE_BYTES, BadLabelFile, number, read_text
from exports.statements import Shape, Statement, forward, split_called

BOX_COLUMNS = ("image", "class", "x1", "y1", "x2", "y2")
COLUMNS = (*BOX_COLUMNS, "database", "score", "subject", "split")

_SPELLINGS = {
    "image": "image filename file imagepath imagename imagefile filepath path img imageid",
    "class": "class label classname labelname category region",
    "x1": "x1 xmin minx left xtl x bboxx",
    "y1": "y1 ymin miny top ytl y bboxy",
    "x2": "x2 xmax maxx right xbr",
    "y2": "y2 ymax maxy bottom ybr",
    "width": "bboxwidth boxwidth w width",
    "height": "bboxheight boxheight h height",
    "image width": "imagewidth imgwidth imgw width",
    "image height": "imageheight imgheight imgh height",
    "database": "database",
    "score": "score confidence conf probability prob",
    "subject": "subject subjectid",
    "split": "split",
}
_HEADER_WITHIN = 50
_NOTHING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_FORMULA = re.compile(r"'*[\s=+\-@]")
_SPACED = re.compile(r"(?<=\d)[\s'](?=\d{3}\b)")
_GROUPED = re.compile(r"[1-9]\d?[.,]\d{3}")


def as_text(value: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula, and a reader from trimming it.
    Reading takes it off again."""
    return f"'{value}" if _FORMULA.match(value) else value


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:.4f}"


class RowWriter:
    """Writes a header, and then each image's rows, with a score."""

    def __init__(self, stream: TextIO) -> None:
        self._writer = csv.writer(stream, lineterminator="\n")
        self._writer.writerow((*BOX_COLUMNS, "score"))

    def write(self, image: str, marks: Sequence[Mark]) -> None:
        """The marks are in whole pixels. An image with none gets one row with an empty class and box."""
        name = as_text(image)
        rows = [(name, mark.region, *mark.box, score_text(mark.score)) for mark in marks]
        self._writer.writerows(rows or [(name, *[""] * 6)])


def rows_of(item: Item) -> list[tuple[object, ...]]:
    """In the order of `COLUMNS`."""
    image = item.image
    name, database = as_text(image.path), as_text(item.database.name)
    subject = image.subject and as_text(image.subject)
    if not item.marks:
        score = score_text(item.proposal.confidence if item.proposal else None)
        return [(name, "", "", "", "", "", database, score, subject, image.split)]
    return [
        (name, mark.region, *mark.box, database, score_text(mark.score), subject, image.split)
        for mark in item.marks
    ]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    return b"".join(_pieces(header, rows))


def _pieces(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    for some in batches(chain([header], rows)):
        stream = io.StringIO()
        csv.writer(stream, lineterminator="\n").writerows(some)
        yield stream.getvalue().encode()


def write(items: Iterable[Item]) -> Files:
    yield "boxes.csv", _pieces(COLUMNS, chain.from_iterable(map(rows_of, items)))


def read(file: Path) -> list[Statement]:
    text = read_text(file, MAX_TABLE_BYTES)
    missing, delimiter, line, header = _find_header(text)
    if missing and not _has_only_facts(header):
        raise BadLabelFile(
            file, f"it has no column {', '.join(missing)}; give it the header {','.join(BOX_COLUMNS)}"
        )
    rows = _rows(text, delimiter)
    sheet = _Sheet(header, delimiter)
    try:
        for row in heeded(islice(rows, line + 1, None)):
            sheet.add(row, rows.line_num)
    except (ValueError, csv.Error) as error:
        raise BadLabelFile(file, f"in line {rows.line_num}, {error}") from None
    if doubt := sheet.doubt():
        raise BadLabelFile(file, doubt)
    return sheet.statements()


class _Header(NamedTuple):
    missing: list[str]
    delimiter: str
    row: int
    cells: list[str]


def has_header(text: str) -> bool:
    return not _find_header(text).missing


def _has_only_facts(header: Sequence[str]) -> bool:
    """It lists images with their subjects or splits, and says nothing of boxes."""
    found = _columns(header).keys()
    return found & set(BOX_COLUMNS) == {"image"} and bool(found & {"subject", "split"})


def _find_header(text: str) -> _Header:
    """The row that comes nearest to being the header. Titles and empty rows may come before it."""
    nearest = _Header(list(BOX_COLUMNS), ",", 0, [])
    for delimiter in ",;\t|":
        for row, cells in enumerate(islice(_rows(text[:100_000], delimiter), _HEADER_WITHIN)):
            found = _columns(cells)
            has_size = "width" in found and "height" in found and not {"x2", "y2"} & found.keys()
            missing = [name for name in BOX_COLUMNS[: 4 if has_size else 6] if name not in found]
            if len(missing) < len(nearest.missing):
                nearest = _Header(missing, delimiter, row, cells)
            if not missing:
                return nearest
    return nearest


def _rows(text: str, delimiter: str) -> Any:
    lines = io.TextIOWrapper(
        io.BytesIO(text.encode()), "utf-8", newline=""
    )  # a quarter of a StringIO's memory
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _columns(header: Sequence[str]) -> dict[str, int]:
    """Where each known column is, whatever its case, spacing or unit in brackets."""
    cells = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell[:100].casefold()) for cell in header]
    return {
        column: cells.index(found[0])
        for column, spellings in _SPELLINGS.items()
        if (found := [spelling for spelling in spellings.split() if spelling in cells])
    }


class _Sheet:
    """Gathers the rows below a header by image."""

    def __init__(self, header: list[str], delimiter: str) -> None:
        columns = _columns(header)
        self._header = header
        self._sized = "x1" in columns and "x2" not in columns
        names = [*COLUMNS[:4], "width", "height", *COLUMNS[6:]] if self._sized else COLUMNS
        self._pick = itemgetter(*(columns.get(name, len(header)) for name in names))
        size = [columns.get(f"image {side}") for side in ("width", "height")]
        is_the_boxes = self._sized and size[0] == columns["width"]
        self._size = None if None in size or is_the_boxes else itemgetter(*size)
        self._predictions = {"class", "score"} <= columns.keys() and tuple(header) != COLUMNS
        self._has_boxes = "class" in columns
        self._found: dict[tuple[str, str], Statement] = {}
        self._decimal_marks = {{",": ".", ";": ","}.get(delimiter, "")}
        self._unsure: dict[str, tuple[int, str]] = {}
        self._whole: dict[str, float] = {}
        """The whole numbers that were met, which are quicker to look up than to read, and can share memory."""

    def add(self, row: list[str], line: int) -> None:
        width = len(self._header)
        if row == self._header:
            return
        if len(row) > width and "".join(row[width:]).strip():
            raise ValueError("there are more cells than the header has; put quotes around cells with commas")
        row += [""] * (width + 1 - len(row))
        image, name, *box, database, score, subject, split = map(str.strip, self._pick(row))
        corners = self._corners(box, line)
        if not image:
            if corners:
                raise ValueError("a box has no image; name the image in every row")
            return
        if corners and not name:
            raise ValueError("a box has no class; fill it in")
        if not corners and name.casefold() not in _NOTHING:
            raise ValueError(
                f"'{name:.40}' has no box; fill it in, or empty the class for an image with no eye"
            )
        key = _from_text(database), forward(_from_text(image))
        if (statement := self._found.get(key)) is None:
            statement = self._found[key] = Statement(key[1], (key[1],), database=key[0] or None)
            statement.speaks_of_boxes = self._has_boxes
        certainty = None if score.casefold() in _NOTHING else _score(score)
        if corners:
            statement.shapes.append(Shape(sys.intern(name), corners, certainty))
            if self._size:
                statement.size = self._image_size(self._size(row), corners, line) or statement.size
        elif certainty is None:
            statement.regions = REGIONS
        else:
            statement.confidence = certainty
        if subject.casefold() not in _NOTHING:
            statement.subject = _same("subject", statement.subject, _from_text(subject))
        if split.casefold() not in _NOTHING:
            if not (known := split_called(split)):
                raise ValueError(f"'{split:.40}' is not a split; use train, val or test")
            statement.split = _same("split", statement.split, known)

    def doubt(self) -> str | None:
        """Why the numbers cannot be trusted, if they cannot."""
        for mark, (line, cell) in self._unsure.items():
            if mark not in self._decimal_marks:
                return (
                    f"in line {line}, '{cell}' could be a fraction or thousands; "
                    "save the numbers without a thousands separator"
                )
        if all(0 <= value <= 1 for value in self._values()) and any(value % 1 for value in self._values()):
            return "its boxes are fractions of the image; give them in pixels"
        return None

    def statements(self) -> list[Statement]:
        """In a file of nothing but predictions, an image with no box is a prediction too."""
        found = list(self._found.values())
        if self._predictions and all(shape.score is not None for one in found for shape in one.shapes):
            for statement in found:
                if not statement.shapes and statement.confidence is None:
                    statement.confidence = 0.0
        for statement in found:
            if statement.shapes:
                statement.regions = None
        return found

    def _values(self) -> Iterator[float]:
        return (value for one in self._found.values() for shape in one.shapes for value in shape.corners)

    def _corners(self, cells: list[str], line: int) -> tuple[float, ...]:
        try:
            x, y, p, q = map(self._whole.__getitem__, cells)
        except KeyError:
            if all(cell.casefold() in _NOTHING for cell in cells):
                return ()
            x, y, p, q = (self._number(cell, line) for cell in cells)
        return (x, y, x + p, y + q) if self._sized else (x, y, p, q)

    def _image_size(self, cells: Sequence[str], corners: Sequence[float], line: int) -> Size | None:
        """Beside four corners, `width` and `height` may be the box's own."""
        if any(cell.strip().casefold() in _NOTHING for cell in cells):
            return None
        width, height = (self._number(cell.strip(), line) for cell in cells)
        x1, y1, x2, y2 = corners
        if max(abs(abs(x2 - x1) - width), abs(abs(y2 - y1) - height)) < 2:
            return None
        return round(width), round(height)

    def _number(self, cell: str, line: int) -> float:
        if cell.isdecimal() and len(cell) < 10:
            return self._whole.setdefault(cell, int(cell))
        if "." in cell or "," in cell:
            mark = "," if "," in cell else "."
            if _GROUPED.fullmatch(cell):
                self._unsure.setdefault(mark, (line, cell))
            else:
                self._decimal_marks.add(mark)
        return number(_SPACED.sub("", cell).replace("−", "-"))


def _score(cell: str) -> float:
    return number(cell[:-1]) / 100 if cell.endswith("%") else number(cell)


def _same(column: str, before: str | None, now: str) -> str:
    if before not in (None, now):
        raise ValueError(
            f"the {column} is '{now}', but an earlier row gives the image '{before}'; make them agree"
        )
    return now
