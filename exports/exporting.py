"""Exporting a project's labels."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from dataset import entries
from dataset.bulk import no_collection
from dataset.contents import current_contents, left_out
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet, tracked
from dataset.records import Split
from dataset.releases import frozen_contents, moved_since
from dataset.store import Store
from dataset.words import counted
from exports import coco, csv_format, voc, yolo
from exports.choosing import Choice, Tally
from exports.destination import Published, publish
from exports.items import Files, Item
from exports.manifest import NewManifest
from exports.options import EXPORT_FORMATS, FILE_FOR_EACH_IMAGE, ExportOptions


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
    drafted: int
    notes: list[str]

    def summary(self) -> list[str]:
        lines = [f"Exported {counted(self.images, 'image')} with {counted(self.boxes, 'box')} to {self.out}."]
        if self.negatives:
            lines.append(f"Negatives, with no box: {self.negatives:,}.")
        if self.proposals:
            lines.append(f"Proposals that nobody has checked, marked as such: {self.proposals:,}.")
        return lines + left_out(self.left_out, self.drafted) + self.notes


@no_collection()
def export(store: Store, out: Path, options: ExportOptions, progress: Progress = quiet) -> ExportReport:
    """Write the folder `out`, whole or not at all. The same labels give the same bytes."""
    if options.format not in EXPORT_FORMATS:
        raise OcuboxError(f"'{options.format}' is not a format; use one of {', '.join(EXPORT_FORMATS)}.")
    if options.release and options.proposals:
        raise OcuboxError("A release holds labels only; export either the release or the proposals.")
    out, tally = out.resolve(), Tally()
    manifest = NewManifest(options.format, options.release)
    with ExitStack() as snapshot:
        snapshot.enter_context(store.read())
        roots = _refuse_image_folders(store, out)
        if options.release:
            contents = frozen_contents(store, options.release, options.databases)
        else:
            contents = current_contents(store, options.databases)
        if options.splits and not contents.has_splits():
            raise OcuboxError("No image has a split yet; make one with: ocubox split PROJECT")
        choice = Choice(contents, moved_since(store, options.release) if options.release else {}, options)
        by_split = (
            options.format == "yolo"
            and contents.has_splits()
            and any(item.image.split for item in choice.items(contents.entries(), Tally()))
        )
        step = "Reading labels" if options.reads_images else "Writing labels"
        found = tracked(contents.entries(), progress, step, contents.size(), 1000)
        items = manifest.noting(choice.items(found, tally))
        if options.reads_images:
            files = _with_pixels(list(items), choice, by_split, options, progress)
            snapshot.close()  # images can take hours, and while it is open the store cannot be compacted
        else:
            files = _labels(items, choice, by_split, options)
        try:
            published = publish(out, files, manifest, roots)
        except OSError as error:
            cause = str(error.strerror or error).lower()
            raise OcuboxError(
                f"Cannot export to {out} ({cause}); choose a folder that is writable and has room."
            ) from error
    return ExportReport(
        out,
        options.format,
        images=tally.splits.total(),
        boxes=tally.boxes,
        negatives=tally.negatives,
        proposals=tally.proposals,
        left_out=dict(tally.left_out),
        drafted=tally.drafted,
        notes=_notes(choice, tally, published, options),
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


def _labels(items: Iterable[Item], choice: Choice, by_split: bool, options: ExportOptions) -> Files:
    match options.format:
        case "coco":
            return coco.write(items, choice.regions)
        case "voc":
            return voc.write(items)
        case "yolo":
            return yolo.write(items, by_split)
    return csv_format.write(items)


def _with_pixels(
    items: list[Item], choice: Choice, by_split: bool, options: ExportOptions, progress: Progress
) -> Files:
    from dataset.parallel import in_threads
    from exports import crops, pictures  # these load OpenCV, which labels alone do not need

    if options.format == "crops":
        yield from crops.write(items, progress)
    else:
        yield from _labels(
            tracked(items, progress, "Writing labels", len(items), 1000), choice, by_split, options
        )
    if options.images:
        folder = voc.IMAGE_FOLDER if options.format == "voc" else "images"
        copies = tracked(in_threads(pictures.upright_copy, items), progress, "Copying images", len(items), 20)
        for item, copy in zip(items, copies, strict=True):
            yield f"{folder}/{yolo.subfolder(item.image.split, by_split)}{item.file_name}", copy


def _notes(choice: Choice, tally: Tally, published: Published, options: ExportOptions) -> list[str]:
    notes, splits = [], tally.splits
    if tally.missing:
        notes.append(f"It lists {counted(tally.missing, 'image')} whose file is missing or cannot be read.")
    if options.format in FILE_FOR_EACH_IMAGE and len(set(filter(None, choice.regions.values()))) > 1:
        notes.append(
            "The databases differ in their regions, and a trainer takes a missing one for background: "
            "to train, export one region or one database at a time."
        )
    if any(splits) and None in splits:
        notes.append(f"With no split yet: {counted(splits[None], 'image')}. Splitting again gives them one.")
    if options.format == "yolo" and (splits[Split.TRAIN] or splits[None]) and not splits[Split.VAL]:
        notes.append("There is no val split, so data.yaml validates on the training images.")
    if published.replaced:
        notes.append("It replaces the earlier export in that folder.")
    if published.others:
        notes.append(
            f"Among its files lie {counted(published.others, 'other')}, added or edited since, untouched."
        )
    return notes
