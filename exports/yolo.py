"""YOLO: one text file for each image, with a line of class, centre and size for each box, as fractions."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from dataset.boxes import REGIONS
from dataset.progress import Progress, tracked
from dataset.records import Split
from exports.items import Files, Item
from exports.sources import MAX_SMALL_BYTES, MAX_TABLE_BYTES, BadLabelFile, Sources, number, read_text
from exports.statements import Reading, Shape, Statement, bounds, names_beside, split_called, split_of

CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")

_PROPOSALS = "proposals.txt"
_UNITS = 1_000_000


def subfolder(split: str | None, by_split: bool) -> str:
    """Below `labels/` and `images/`."""
    return f"{split or 'unsplit'}/" if by_split else ""


def write(items: Iterable[Item], by_split: bool) -> Files:
    proposals, splits = [], set()
    for item in items:
        splits.add(item.image.split)
        file = f"labels/{subfolder(item.image.split, by_split)}{item.stem}.txt"
        yield file, "".join(_line(mark.region, mark.box, item.image.size) for mark in item.marks).encode()
        if item.proposal:
            proposals.append(f"{file}\n")
    if proposals:
        yield _PROPOSALS, "".join(proposals).encode()
    # Trainers insist on both `train` and `val`. The test images must never stand in for either.
    train = f"images/{Split.TRAIN}" if by_split else "images"
    folders = {"train": train, "val": train} | {
        split.value: f"images/{split}" for split in Split if split in splits
    }
    lines = [*(f"{split}: {folder}" for split, folder in folders.items()), f"nc: {len(REGIONS)}", "names:"]
    lines += [f"  {index}: {region}" for index, region in enumerate(REGIONS)]
    yield "data.yaml", "".join(f"{line}\n" for line in lines).encode()


def _line(region: str, box: Sequence[float], size: Sequence[int]) -> str:
    (x, width), (y, height) = _span(box[0], box[2], size[0]), _span(box[1], box[3], size[1])
    return f"{REGIONS.index(region)} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n"


def _span(start: float, end: float, side: int) -> tuple[float, float]:
    """Centre and length, with the edges on even millionths and short of 1, so that no rounding, ours or a
    reader's, puts one outside the image."""
    low, high = (min(2 * round(edge / side * _UNITS / 2), _UNITS - 2) for edge in (start, end))
    return (low + high) / 2 / _UNITS, (high - low) / _UNITS


def label_files(sources: Sources) -> list[str]:
    """Without the lists of classes and images, and the notes, that lie among them."""
    files = sources.ending(".txt")
    if in_labels := [file for file in files if "/labels/" in f"/{file}"]:
        files = in_labels
    return [file for file in files if not _is_list(file)]


def _is_list(file: str) -> bool:
    name = file.rpartition("/")[2].lower()
    if name in (*CLASS_LISTS, _PROPOSALS) or name.startswith(("readme", "licen")) or "ImageSets/" in file:
        return True
    return name[:-4].isalpha() and split_called(name[:-4]) is not None


def read(sources: Sources, progress: Progress) -> Reading:
    general, own = _nearest(sources, CLASS_LISTS), _folder_lists(sources)
    lists: dict[Path | None, tuple[dict[str, str], bool]] = {}
    proposals = set()
    if listed := _nearest(sources, (_PROPOSALS,)):
        proposals = {Path(line).name for line in read_text(listed, MAX_TABLE_BYTES).splitlines()}
    files, statements = label_files(sources), []
    for file in tracked(files, progress, "Reading labels", len(files), 500):
        statement = Statement(file, names_beside(sources.root, file[:-4]), fractions=True)
        statement.split = split_of(sources.root, file)
        statement.confidence = 0.0 if file.rpartition("/")[2] in proposals else None
        path, listing = f"{sources.root}/{file}", general
        if own:
            listing = next((own[folder] for folder in PurePosixPath(file).parents if folder in own), general)
        if listing not in lists:
            lists[listing] = _read_classes(listing) if listing else ({}, False)
        names, has_keypoints = lists[listing]
        for line, text in enumerate(read_text(path, MAX_SMALL_BYTES).splitlines(), 1):
            if cells := text.partition("#")[0].split():
                try:
                    statement.shapes.append(_shape(cells[:5] if has_keypoints else cells, names))
                except ValueError as error:
                    raise BadLabelFile(path, f"in line {line}, {error}") from None
        statements.append(statement)
    if not general:
        return Reading(statements, ["There is no data.yaml or classes.txt, so classes are numbers."])
    above = not general.is_relative_to(sources.root)
    return Reading(statements, [f"The classes are named in {general}."] if above else [])


def _folder_lists(sources: Sources) -> dict[PurePosixPath, Path]:
    """labelImg writes a list of classes into each folder, in the order in which they were first used there. A list
    at the top overrules those, as it does for a trainer."""
    files = [PurePosixPath(file) for file in sources.ending(*CLASS_LISTS)]
    ranked = (file for name in reversed(CLASS_LISTS) for file in files if file.name == name)
    lists = {file.parent: sources.root / file for file in ranked}
    return {} if PurePosixPath() in lists else lists


def _shape(cells: list[str], names: dict[str, str]) -> Shape:
    """From a box or a polygon, with or without a score after it."""
    if len(cells) < 5:
        raise ValueError("there should be a class and four numbers, with spaces between")
    values = [number(cell) for cell in cells[1:]]
    score = values.pop() if len(values) % 2 else None
    if max(values) > 2:
        raise ValueError(f"{max(values):g} is not a fraction of the image, which YOLO needs")
    if len(values) == 4:
        x, y, width, height = values
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        corners = bounds(values[::2], values[1::2])
    index = cells[0].removesuffix(".0")
    return Shape(names.get(index, index), corners, score)


def _nearest(sources: Sources, names: Sequence[str]) -> Path | None:
    """A file with one of these names among the sources, or up to two folders above them."""
    below = [sources.root / file for file in sources.ending(*names) if file.rpartition("/")[2] in names]
    near = [folder / name for folder in (sources.root, *sources.root.parents[:2]) for name in names]
    other = [sources.root / file for file in sources.ending(".yaml", ".yml")] if "data.yaml" in names else []
    choices = (*near[: len(names)], *below, *other, *near[len(names) :])
    return next((file for file in choices if file.is_file()), None)


def _read_classes(file: Path) -> tuple[dict[str, str], bool]:
    """Names by class id, and whether keypoints follow each box. Paths in the file are never followed."""
    text = read_text(file, MAX_SMALL_BYTES)
    settings: Any = {"names": [line.strip() for line in text.strip().splitlines()]}
    if file.suffix in (".yaml", ".yml"):
        import yaml  # slow to load, and other formats do not need it

        try:
            settings = yaml.load(text, yaml.BaseLoader)  # makes only lists, dicts and text
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = (
                f"{getattr(error, 'problem', '')}, in line {mark.line + 1}" if mark else "a control character"
            )
            raise BadLabelFile(file, f"it is not valid YAML ({cause})") from None
        except RecursionError:
            raise BadLabelFile(file, "it is nested too deeply") from None
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise BadLabelFile(file, "it has no list of classes; add a line such as  names: [iris, periocular]")
    return names, "kpt_shape" in settings
