"""Exporting a project's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dataset import entries
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet, tracked
from dataset.records import Database, Entry, Split
from dataset.releases import moved_since, release_contents
from dataset.store import Store
from dataset.words import counted
from exports import coco, csv_format, voc, yolo
from exports.bulk import no_collection
from exports.choosing import Choice, choose
from exports.destination import publish
from exports.items import Files
from exports.manifest import Manifest, facts_of
from exports.options import EXPORT_FORMATS, ExportOptions


@dataclass(frozen=True)
class ExportReport:
    out: Path
    format: str
    images: int
    boxes: int
    negatives: int
    proposals: int
    left_out: dict[str, int]
    """Images, by reason."""
    notes: list[str]

    def summary(self) -> list[str]:
        lines = [f"Exported {counted(self.images, 'image')} with {counted(self.boxes, 'box')} to {self.out}."]
        if self.negatives:
            lines.append(f"Negatives, with no box: {self.negatives:,}.")
        if self.proposals:
            lines.append(f"Proposals that nobody has checked, marked as such: {self.proposals:,}.")
        lines += [
            f"Left out {counted(count, 'image')} {why}." for why, count in sorted(self.left_out.items())
        ]
        return lines + self.notes


@no_collection()
def export(store: Store, out: Path, options: ExportOptions, progress: Progress = quiet) -> ExportReport:
    """Write the folder `out`, whole or not at all. The same labels give the same bytes."""
    if options.format not in EXPORT_FORMATS:
        raise OcuboxError(f"'{options.format}' is not a format; use one of {', '.join(EXPORT_FORMATS)}.")
    if options.release and options.proposals:
        raise OcuboxError("A release holds labels only; export either the release or the proposals.")
    out = out.resolve()
    with store.read():
        roots = _refuse_image_folders(store, out)
        databases, found = _contents(store, options, progress)
        moved = moved_since(store, options.release) if options.release else {}
    choice = choose({database.id: database for database in databases}, found, moved, options)
    items = choice.items
    if options.splits and not any(entry.image.split for entry in found):
        raise OcuboxError("No image has a split yet; make one with: ocubox split PROJECT")
    manifest = Manifest(options.format, options.release, {}, facts_of(items, options.format))
    try:
        published = publish(out, _files(choice, options, progress), manifest, roots)
    except OSError as error:
        cause, remedy = str(error.strerror or error).lower(), "choose a folder that is writable and has room"
        raise OcuboxError(f"Cannot export to {out} ({cause}); {remedy}.") from error

    notes = _notes(choice, options)
    if published.replaced:
        notes.append("It replaces the earlier export in that folder.")
    if published.others:
        notes.append(
            f"Among its files lie {counted(published.others, 'other')}, added or edited since, untouched."
        )
    return ExportReport(
        out,
        options.format,
        images=len(items),
        boxes=sum(len(item.marks) for item in items),
        negatives=sum(not item.marks and not item.proposal for item in items),
        proposals=sum(item.proposal is not None for item in items),
        left_out=dict(choice.left_out),
        notes=notes,
    )


def _refuse_image_folders(store: Store, out: Path) -> list[Path]:
    """An export among a database's images would hide them from `add`. Returns every database's root."""
    roots = []
    for database in list_databases(store):
        roots.append(root := database.root.resolve())
        if out.is_relative_to(root):
            prefix = "".join(f"{part}/" for part in out.relative_to(root).parts)
            near = entries.iterate(store, entries.Selection(databases=(database.id,), search=prefix))
            if any(entry.image.path.startswith(prefix) for entry in near):
                raise OcuboxError(f"{out} holds images of '{database.name}'; export to a folder of its own.")
    return roots


def _contents(
    store: Store, options: ExportOptions, progress: Progress
) -> tuple[list[Database], Sequence[Entry]]:
    if options.release:
        return release_contents(store, options.release, options.databases)
    databases = list_databases(store, options.databases)
    selection = entries.Selection(databases=tuple(db.id for db in databases) if options.databases else ())
    total = entries.count(store, selection)
    return databases, list(
        tracked(entries.iterate(store, selection), progress, "Reading labels", total, 5000)
    )


def _files(choice: Choice, options: ExportOptions, progress: Progress) -> Files:
    items = choice.items
    splits = {item.image.split for item in items if item.image.split}
    going = tracked(items, progress, "Writing labels", len(items), 20 if options.format == "crops" else 1000)
    match options.format:
        case "coco":
            yield from coco.write(going, choice.regions)
        case "voc":
            yield from voc.write(going)
        case "yolo":
            yield from yolo.write(going, splits)
        case "csv":
            yield from csv_format.write(going)
        case "crops":
            from exports import crops  # loads OpenCV, which labels alone do not need

            yield from crops.write(items, going)
    if options.images:
        from exports.pictures import in_threads, upright_copy

        copies = tracked(in_threads(upright_copy, items), progress, "Copying images", len(items), 20)
        for item, copy in zip(items, copies, strict=True):
            folder = voc.IMAGE_FOLDER if options.format == "voc" else "images"
            below = yolo.subfolder(item.image.split, bool(splits)) if options.format == "yolo" else ""
            yield f"{folder}/{below}{item.file_name}", copy


def _notes(choice: Choice, options: ExportOptions) -> list[str]:
    notes = []
    if choice.drafted:
        notes.append(f"Edits that nobody has confirmed are not in it: {counted(choice.drafted, 'image')}.")
    if options.format in ("voc", "yolo") and len(set(filter(None, choice.regions.values()))) > 1:
        notes.append(
            "The databases differ in their regions, and a trainer takes a missing one for background: "
            "to train, export one region or one database at a time."
        )
    splits = [item.image.split for item in choice.items]
    if any(splits) and None in splits:
        notes.append(
            f"With no split yet: {counted(splits.count(None), 'image')}. Splitting again gives them one."
        )
    if options.format == "yolo" and splits and Split.VAL not in splits:
        notes.append("There is no val split, so data.yaml validates on the training images.")
    return notes
