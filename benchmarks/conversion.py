"""Converting VOC to COCO beside globox, and how importing and exporting grow with their input.

    python -m benchmarks.conversion
    python -m benchmarks.conversion --table 161590

Every time is of whole commands, start-up included, on files with two boxes each that all differ. Ocubox's is
`import` and then `export`, into a project whose images were added before. The contenders take turns, and each
one's best round counts. With --table, it times a CSV import and every export of that many images instead.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from dataset.images import encode_image

WIDTH, HEIGHT = 640, 480
OCUBOX = (sys.executable, "-m", "ocubox")
GLOBOX = (sys.executable, "-m", "globox", "--quiet", "convert")

Boxes = dict[str, tuple[int, int, int, int]]


def timed(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def labels(count: int) -> Iterator[tuple[str, Boxes]]:
    draw = random.Random(0).randint
    for number in range(count):
        iris = draw(200, 260), draw(140, 200), draw(360, 420), draw(300, 360)
        periocular = draw(20, 120), draw(20, 120), draw(520, 620), draw(380, 460)
        yield f"{number:07}", {"iris": iris, "periocular": periocular}


def make_project(folder: Path, count: int) -> Path:
    """A blank JPEG, with a comment that makes each copy's bytes its own."""
    jpeg = encode_image(np.zeros((HEIGHT, WIDTH), np.uint8), ".jpg")
    (folder / "images").mkdir(parents=True)
    for stem, _ in labels(count):
        comment = b"\xff\xfe" + (len(stem) + 2).to_bytes(2) + stem.encode()
        (folder / "images" / f"{stem}.jpg").write_bytes(jpeg[:2] + comment + jpeg[2:])
    timed(*OCUBOX, "add", folder / "blank", folder / "images")
    return folder / "blank"


def write_voc(folder: Path, count: int) -> Path:
    folder.mkdir()
    for stem, boxes in labels(count):
        objects = "".join(
            f"<object><name>{name}</name><difficult>0</difficult><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for name, (x1, y1, x2, y2) in boxes.items()
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>1</depth></size>"
        (folder / f"{stem}.xml").write_text(
            f"<annotation><filename>{stem}.jpg</filename>{size}{objects}</annotation>"
        )
    return folder


def fresh_copy(blank: Path) -> Path:
    project = blank.with_name("project")
    shutil.rmtree(project, ignore_errors=True)
    return shutil.copytree(blank, project)


def boxes_in(file: Path) -> list[tuple[str, list[float]]]:
    document = json.loads(file.read_bytes())
    names = {image["id"]: image["file_name"] for image in document["images"]}
    return sorted((names[one["image_id"]], one["bbox"]) for one in document["annotations"])


def convert(folder: Path, count: int, rounds: int, with_peer: bool) -> tuple[float, float, float]:
    """Seconds for the import, the export and globox."""
    blank, voc = make_project(folder, count), write_voc(folder / "voc", count)
    ours, theirs = [], []
    for _ in range(rounds):
        project = fresh_copy(blank)
        importing = timed(*OCUBOX, "import", project, voc, "--voc-origin", 0)  # as globox reads them
        ours.append((importing, timed(*OCUBOX, "export", project, project / "out", "--format", "coco")))
        if with_peer:
            options = "--format", "pascalvoc", "--save_fmt", "coco", "--coco_auto_ids"
            theirs.append(timed(*GLOBOX, voc, folder / "globox.json", *options))
    if with_peer and boxes_in(project / "out/annotations/instances.json") != boxes_in(folder / "globox.json"):
        raise click.ClickException("Ocubox and globox wrote different boxes.")
    return *min(ours, key=sum), min(theirs, default=0)


def against_globox(scratch: Path, files: int, rounds: int) -> None:
    print("| VOC files | `import` | `export` | Both | globox | Share of globox's time |\n" + "|---" * 6 + "|")
    totals = []
    for count, turns in ((files, rounds), (files * 10, 1)):
        importing, exporting, peer = convert(scratch / str(count), count, turns, count == files)
        totals.append(both := importing + exporting)
        beside = f"{peer:.2f} s | {both / peer:.2f}" if peer else " | "
        print(f"| {count:,} | {importing:.2f} s | {exporting:.2f} s | {both:.2f} s | {beside} |", flush=True)
    print(f"\nTen times the files take {totals[1] / totals[0]:.1f} times as long.")


def table_speed(scratch: Path, count: int) -> None:
    project, file = make_project(scratch, count), scratch / "boxes.csv"
    rows = (
        f"{stem}.jpg,{name},{','.join(map(str, box))}\n"
        for stem, boxes in labels(count)
        for name, box in boxes.items()
    )
    file.write_text("image,class,x1,y1,x2,y2\n" + "".join(rows))
    print(f"| Command, {count:,} images | Time |\n|---|---|")
    print(f"| `import` of a CSV | {timed(*OCUBOX, 'import', project, file):.1f} s |", flush=True)
    for format in ("coco", "csv", "voc", "yolo"):
        seconds = timed(*OCUBOX, "export", project, scratch / format, "--format", format)
        print(f"| `export --format {format}` | {seconds:.1f} s |", flush=True)


@click.command(help=__doc__)
@click.option("--files", default=20_000, show_default=True, help="VOC files; it also runs ten times as many.")
@click.option("--rounds", default=3, show_default=True)
@click.option("--table", type=int, metavar="IMAGES")
def main(files: int, rounds: int, table: int | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if table:
            table_speed(Path(scratch), table)
        else:
            against_globox(Path(scratch), files, rounds)


if __name__ == "__main__":
    main()
