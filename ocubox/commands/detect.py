import sys
from pathlib import Path

import click

from ocubox.terminal import progress_bar, warn
from prefill.styles import Style


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="FOLDER|IMAGE...")
@click.option("--model", type=click.Path(path_type=Path), help="A run's folder, an ONNX file, or 'daugman'.")
@click.option(
    "--style",
    type=click.Choice([str(style) for style in Style]),
    help="How the iris box is drawn. The default is coarse, or the style of a run's labels.",
)
def command(sources: tuple[str, ...], model: Path | None, style: str | None) -> None:
    """Print boxes for images as CSV, with no project.

    Unreadable images are listed on standard error and the rest goes on.
    """
    from dataset.boxes import snap_marks
    from dataset.errors import OcuboxError, UnreadableImage
    from dataset.progress import tracked
    from exports.csv_format import RowWriter
    from prefill.detector import detect_files, load_detector
    from prefill.survey import name_images

    images = name_images(sources, lambda folder, reason: warn(f"Cannot list {folder}: {reason}."))
    detector = load_detector(model, style)
    if style and not detector.styled:
        warn("This model was trained on boxes and has their style, so --style changes nothing.")
    writer, unread = RowWriter(sys.stdout), 0
    with progress_bar() as progress:
        results = tracked(detect_files(detector, images.values()), progress, "Detecting", len(images), 16)
        for name, result in zip(images, results, strict=True):
            if isinstance(result, UnreadableImage):
                warn(str(result))
                unread += 1
            else:
                writer.write(name, snap_marks(result.marks, result.size))
    if unread == len(images):
        raise OcuboxError("No image could be read: see the reasons above.")
