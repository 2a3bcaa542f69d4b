"""Recognising the format of a file or folder of labels, and reading it."""

import re
from pathlib import Path

from dataset.errors import OcuboxError
from dataset.markers import EXPORT_FILE
from dataset.progress import Progress, tracked
from dataset.scan import SUFFIXES
from exports import coco, csv_format, labelme, voc, yolo
from exports.destination import SWAP
from exports.manifest import manifest_above
from exports.options import IMPORT_FORMATS, ImportOptions
from exports.sources import Sources, find_sources
from exports.statements import Reading, split_of

_TABLES = (".csv", ".tsv")
_SIGNS = {
    "voc": re.compile(rb"<annotation[\s>]"),
    "labelme": re.compile(rb'"(shapes|imagePath)"\s*:'),
    "coco": re.compile(rb'"(images|annotations|categories|image_id|licenses)"\s*:'),
    "yolo": re.compile(rb"\A\W*\d+(\.0)?([ \t]+[-+\d.,eE]+){4}"),
}
_SAMPLED = 20


def read_labels(path: Path, options: ImportOptions, progress: Progress) -> tuple[str, Reading]:
    """The format, and all that the files say."""
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        path = path.resolve().parent
    found = find_sources(path, progress)
    sources = found._replace(files=[file for file in found.files if not file.endswith(EXPORT_FILE)])
    if (sources.root / SWAP / "new" / EXPORT_FILE).exists():
        raise OcuboxError(f"The export in {path} was interrupted; export to it again.")
    manifest = manifest_above(sources.root)
    ours = manifest.format if manifest and EXPORT_FILE in found.files and path.is_dir() else None
    format = options.format or ("csv" if ours == "crops" else ours) or _recognise(path, sources)
    reading = _read(format, path, sources, options, progress)
    if not reading.statements:
        raise OcuboxError(
            f"{path} holds no {format} labels; check the path, or name the format with --format."
        )
    if manifest and manifest.format == format:
        manifest.complete(reading.statements)
    return format, reading


def _read(format: str, path: Path, sources: Sources, options: ImportOptions, progress: Progress) -> Reading:
    match format:
        case "voc":
            return voc.read(sources, options.voc_origin, progress)
        case "yolo":
            return yolo.read(sources, progress)
        case "labelme":
            return labelme.read(sources, progress)
        case "masks":
            from exports import masks  # loads OpenCV, which other formats do not need

            return masks.read(sources, options.classes, progress)
        case "coco" | "csv":
            if path.is_file():
                files = sources.files
            elif format == "csv":
                files = sources.ending(*_TABLES)
            else:
                files = sources.ending(".json")
            statements, notes = [], []
            for file in tracked(files, progress, "Reading labels", len(files)):
                if format == "csv":
                    statements += csv_format.read(sources.root / file)
                else:
                    statements += (found := coco.read(sources.root / file, split_of(sources.root, file)))
                    if found and found[0].split:
                        notes.append(f"{file} is of the {found[0].split} split, going by its name.")
            return Reading(statements, notes)
    raise OcuboxError(f"'{format}' is not a format; use one of {', '.join(IMPORT_FORMATS)}.")


def _recognise(path: Path, sources: Sources) -> str:
    """By the files' suffixes, and by how they begin where that leaves a choice."""
    json = sources.ending(".json")
    files = {
        "voc": sources.ending(".xml"),
        "labelme": json,
        "coco": json,
        "yolo": yolo.label_files(sources),
        "csv": sources.ending(*_TABLES),
    }
    present = [format for format in files if files[format]]
    shown = [format for format in present if _shows(format, sources.root, files[format])]
    if len(shown) > 1:
        raise OcuboxError(f"{path} holds labels as {' and as '.join(shown)}; choose one with --format.")
    if shown:
        return shown[0]
    if path.is_file() and files["yolo"] and csv_format.has_header(_start(path).decode(errors="replace")):
        return "csv"
    if sources.ending(*SUFFIXES) and not files["voc"] and not (path / "labels").is_dir():
        return "masks"
    if present:  # its reader will say what is wrong with it
        return "coco" if present[0] == "labelme" else present[0]
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise OcuboxError(f"{path} is a workbook; save its sheet as 'CSV UTF-8', and import that.")
    if path.suffix.lower() == ".zip":
        raise OcuboxError(f"{path} is an archive; unzip it, and import the folder.")
    raise OcuboxError(f"{path} holds no labels that Ocubox knows; it reads {', '.join(IMPORT_FORMATS)}.")


def _shows(format: str, root: Path, files: list[str]) -> bool:
    starts = (_start(root / file) for file in files[:: len(files) // _SAMPLED + 1])
    if format == "csv":
        return any(csv_format.has_header(start.decode(errors="replace")) for start in starts)
    return any(map(_SIGNS[format].search, starts))


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16_384)
