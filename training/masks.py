"""A folder of iris masks as training labels: which mask is whose. No torch."""

from collections.abc import Sequence
from pathlib import Path

from dataset import entries
from dataset.boxes import Region
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.progress import Progress, quiet
from dataset.records import Image, Split
from dataset.store import Store
from exports import masks
from exports.classes import Classes
from exports.matching import match_statements
from exports.sources import find_sources
from exports.statements import Statement
from training.catalog import find_model
from training.run import Sample, Settings


def with_masks(
    store: Store, settings: Settings, samples: Sequence[Sample], progress: Progress = quiet
) -> list[Sample]:
    """Give each train sample its mask, and drop those that have none. Validation needs only boxes."""
    model = find_model(settings.model)
    if not (settings.masks and model.needs_masks):
        return list(samples)
    found = _find_masks(store, Path(settings.masks), progress)
    kept = [
        sample._replace(mask=found[sample.path]) if sample.split == Split.TRAIN else sample
        for sample in samples
        if sample.split != Split.TRAIN or sample.path in found
    ]
    if (count := sum(bool(sample.mask) for sample in kept)) < model.fewest_images:
        remedy = "name each mask like its image"
        if len(found) >= model.fewest_images:
            remedy = "make labels of the masks first, with `ocubox import`"
        raise OcuboxError(
            f"{count} labelled images of the train split have an iris mask in {settings.masks}, "
            f"and {settings.model} needs at least {model.fewest_images}: {remedy}."
        )
    return kept


def _find_masks(store: Store, folder: Path, progress: Progress) -> dict[str, str]:
    """By the image's path. Every image takes part, so that a test image's mask cannot land on a namesake."""
    sources, classes = find_sources(folder), Classes({})
    statements = [
        statement
        for statement in masks.read(sources, (), progress).statements
        if statement.only_class is None or classes[statement.only_class] == Region.IRIS
    ]
    databases = list_databases(store)
    images = {entry.image.id: entry.image for entry in entries.iterate(store, entries.Selection())}
    roots = {database.id: database.root for database in databases}
    found = {}
    for image_id, claims in match_statements(statements, databases, images.values()).found.items():
        image = images[image_id]
        _check(claims, image)
        found[str(roots[image.database_id] / image.path)] = str(sources.root / claims[0].source)
    return found


def _check(claims: Sequence[Statement], image: Image) -> None:
    mask = claims[0]
    if len(claims) > 1:
        raise OcuboxError(
            f"Both {mask.source} and {claims[1].source} are masks of {image.path}: "
            "give a folder with one mask for each image."
        )
    if mask.only_class is None:
        raise OcuboxError(
            f"The masks, such as {mask.source}, have several values, and any could be the iris: "
            "save them with the iris in white and all else in black."
        )
    if mask.size and mask.size != image.size:
        raise OcuboxError(
            f"The mask {mask.source} has {mask.size[0]}×{mask.size[1]} pixels and its image "
            f"{image.width}×{image.height}: save it in the size of the upright image."
        )
