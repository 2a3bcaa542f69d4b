"""A run's boxes for images, kept in its folder by content hash, so that scoring again runs no model."""

from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

import orjson
import xxhash

from dataset.boxes import REGIONS, Box, Mark
from dataset.bulk import no_collection
from dataset.cancelling import heeded, unwatched
from dataset.errors import ChangedImage, UnreadableImage
from dataset.files import replacing
from dataset.images import content_hash, read_image
from dataset.progress import Progress, quiet, tracked
from prefill.detector import detect_files, load_detector
from training.metrics import WEAKEST_GUESS
from training.run import Run

Marks = tuple[Mark, ...]
FILE = "predictions.json"


def predict(
    run: Run, files: Mapping[str, Path], progress: Progress = quiet, threads: int | None = None
) -> tuple[dict[str, Marks], list[UnreadableImage]]:
    """Run the model on files, given by their hashes, and add its boxes to those that are stored. What was
    done is kept even if it is cancelled."""
    found: dict[str, Marks] = {}
    unreadable = []
    detector = load_detector(run.folder, min_score=WEAKEST_GUESS)
    try:
        with closing(detect_files(detector, files.values(), threads)) as results:
            watched = tracked(results, progress, "Detecting", len(files))
            for content, result in zip(files, watched, strict=True):
                if isinstance(result, UnreadableImage):
                    unreadable.append(result)
                elif content_hash(read_image(files[content])) != content:
                    unreadable.append(ChangedImage(files[content]))
                else:
                    found[content] = tuple(mark._replace(model=None) for mark in result.marks)
    finally:
        if found:
            with suppress(OSError), unwatched():  # someone else's run, or one on a full disk, can be scored
                store_predictions(run, stored_predictions(run) | found)
    return found, unreadable


@no_collection()
def stored_predictions(run: Run) -> dict[str, Marks]:
    """Nothing, if they came from other weights or from another release, or are damaged."""
    try:
        stored = orjson.loads((run.folder / FILE).read_bytes())
    except (FileNotFoundError, orjson.JSONDecodeError):
        return {}
    if stored.get("source") != _source(run):
        return {}
    return {
        content: tuple([Mark(REGIONS[row[0]], Box._make(row[1:5]), None, None, row[5]) for row in rows])
        for content, rows in heeded(stored["images"].items())
    }


def store_predictions(run: Run, predictions: Mapping[str, Marks]) -> None:
    images = {
        content: [(REGIONS.index(mark.region), *mark.box, mark.score) for mark in marks]
        for content, marks in predictions.items()
    }
    _write(run.folder / FILE, {"source": _source(run), "images": images})


@no_collection()
def erase_predictions(file: Path, hashes: Collection[str]) -> None:
    try:
        stored = orjson.loads(file.read_bytes())
    except orjson.JSONDecodeError:
        file.unlink()
        return
    if [stored["images"].pop(content) for content in hashes if content in stored["images"]]:
        _write(file, stored)


def _write(file: Path, stored: object) -> None:
    with replacing(file) as aside:
        aside.write_bytes(orjson.dumps(stored, option=orjson.OPT_SERIALIZE_NUMPY))


def _source(run: Run) -> str:
    return f"{version('ocubox')} {xxhash.xxh3_64_hexdigest(run.model_path.read_bytes())}"
