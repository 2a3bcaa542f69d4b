"""Folders of many JPEG files for the benchmarks, made once and kept.

    python -m benchmarks.data CACHE 161590

The pictures are the demo's rendered eyes, over and over. A comment in each file makes its bytes its own, so
hashing and reading cost what they would on real files of that size, and `check` finds them all near duplicates.
"""

import csv
import shutil
from collections import defaultdict
from pathlib import Path

import click
import cv2

import resources
from dataset.boxes import Size
from dataset.images import load_image

PER_SUBJECT = 20
LAYOUT = "{subject}/*.jpg"
SMALL, LARGE = (640, 480), (2322, 4128)


def make_images(cache: Path, count: int, size: Size = SMALL, quality: int = 25) -> Path:
    """A folder of subjects' folders. `labels_of` it is a CSV file with both boxes of every image."""
    folder = cache / f"{count}-{size[0]}x{size[1]}-q{quality}" / "images"
    if labels_of(folder).exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    eyes, unfinished = demo_eyes(size, quality), folder.with_name("boxes.part")
    with unfinished.open("w", encoding="utf-8") as labels:
        labels.write("image,class,x1,y1,x2,y2\n")
        for index in range(count):
            (jpeg, boxes), subject = eyes[index % len(eyes)], f"s{index // PER_SUBJECT:06d}"
            if index % PER_SUBJECT == 0:
                (folder / subject).mkdir()
            path = f"{subject}/eye{index:08d}.jpg"
            (folder / path).write_bytes(
                b"%b\xff\xfe\x00\x0a%08d%b" % (jpeg[:20], index, jpeg[20:])
            )  # after JFIF's header
            labels.writelines(f"{path},{box}\n" for box in boxes)
    unfinished.replace(labels_of(folder))
    return folder


def labels_of(folder: Path) -> Path:
    return folder.with_name("boxes.csv")


def first_half(folder: Path, file: Path) -> Path:
    """Write the labels of the first half of its images to a file."""
    header, *rows = labels_of(folder).read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([header, *rows[: len(rows) // 4 * 2]]))
    return file


def demo_eyes(size: Size, quality: int) -> list[tuple[bytes, list[str]]]:
    demo, rows = resources.FOLDER / "demo", defaultdict(list)
    for row in csv.DictReader((demo / "boxes.csv").read_text(encoding="utf-8").splitlines()):
        rows[row["image"]].append(row)
    eyes = []
    for name, boxes in rows.items():
        if len(boxes) == 2:
            pixels, (width, height) = load_image(demo / name, grey=size == SMALL)
            if size != SMALL and pixels.ndim == 2:
                pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
            options = (cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1)
            jpeg = cv2.imencode(".jpg", cv2.resize(pixels, size), options)[1].tobytes()
            scales = dict(zip(("x1", "y1", "x2", "y2"), (size[0] / width, size[1] / height) * 2, strict=True))
            edges = [[str(round(float(box[key]) * scale)) for key, scale in scales.items()] for box in boxes]
            eyes.append(
                (jpeg, [",".join([box["class"], *four]) for box, four in zip(boxes, edges, strict=True)])
            )
    return eyes


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.argument("count", type=click.IntRange(1))
def main(cache: Path, count: int) -> None:
    folder = make_images(cache, count)
    click.echo(f"| Images | Folder | Labels |\n|---|---|---|\n| {count:,} | {folder} | {labels_of(folder)} |")


if __name__ == "__main__":
    main()
