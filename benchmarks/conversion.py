"""Converting VOC to COCO beside globox, and how the time grows with ten times the files.

    python -m benchmarks.conversion

Ocubox imports into a project whose images were added before, and then exports. Each tool is timed as whole
commands, where Ocubox starts twice and globox once, and in a program that is running already, as the app is.
The contenders take turns, and the medians count. The run fails unless both tools write the same boxes.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from statistics import median

import click
import globox

from benchmarks.data import SMALL, labels_of, make_images
from dataset.project import open_project
from exports.exporting import export
from exports.importing import import_labels
from exports.options import ExportOptions, ImportOptions


def run(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True, capture_output=True)


class Case:
    """A folder of VOC files with two boxes each, and a project that has their images."""

    def __init__(self, folder: Path, count: int) -> None:
        images = make_images(folder, count, quality=1)
        self.voc, self.blank, self.project = folder / "voc", folder / "blank", folder / "project"
        self.ours, self.theirs = self.project / "coco", folder / "globox.json"
        run("ocubox", "add", self.blank, images)
        self.voc.mkdir()
        size = f"<size><width>{SMALL[0]}</width><height>{SMALL[1]}</height><depth>1</depth></size>"
        _, *rows = csv.reader(labels_of(images).read_text(encoding="utf-8").splitlines())
        for path, own in groupby(rows, key=lambda row: Path(row[0])):
            objects = "".join(
                f"<object><name>{name}</name><difficult>0</difficult><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
                f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
                for _, name, x1, y1, x2, y2 in own
            )
            document = f"<annotation><filename>{path.name}</filename>{size}{objects}</annotation>"
            (self.voc / f"{path.stem}.xml").write_text(document, encoding="utf-8")

    def timed(self, convert: Callable[[], None]) -> float:
        shutil.rmtree(self.project, ignore_errors=True)
        shutil.copytree(self.blank, self.project)
        start = time.perf_counter()
        convert()
        return time.perf_counter() - start

    def ocubox_commands(self) -> None:
        run("ocubox", "import", self.project, self.voc, "--voc-origin", 0)  # as globox reads them
        run("ocubox", "export", self.project, self.ours, "--format", "coco")

    def globox_command(self) -> None:
        options = "--format", "pascalvoc", "--save_fmt", "coco", "--coco_auto_ids"
        run("globox", "--quiet", "convert", self.voc, self.theirs, *options)

    def ocubox_running(self) -> None:
        with open_project(self.project) as store:
            import_labels(store, self.voc, ImportOptions(voc_origin=0))
            export(store, self.ours, ExportOptions("coco"))

    def globox_running(self) -> None:
        globox.AnnotationSet.from_pascal_voc(self.voc).save_coco(self.theirs, auto_ids=True)


def boxes_in(file: Path) -> list[tuple[str, list[float]]]:
    document = json.loads(file.read_bytes())
    names = {image["id"]: Path(image["file_name"]).name for image in document["images"]}
    return sorted((names[one["image_id"]], one["bbox"]) for one in document["annotations"])


@click.command(help=__doc__)
@click.option("--files", default=20_000, show_default=True)
@click.option("--rounds", default=5, show_default=True)
@click.option("--growth/--no-growth", default=True, help="Time ten times the files too.")
def main(files: int, rounds: int, growth: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        case = Case(Path(scratch) / "small", files)
        turns = (case.globox_command, case.globox_running, case.ocubox_running, case.ocubox_commands)
        times = [[case.timed(convert) for convert in turns] for _ in range(rounds)]
        command, peer_running, running, commands = map(median, zip(*times, strict=True))
        if boxes_in(case.ours / "annotations/instances.json") != boxes_in(case.theirs):
            raise click.ClickException("Ocubox and globox wrote different boxes.")
        print(
            f"| {files:,} VOC files to COCO | Ocubox | globox | Share of globox's time |\n|---|---|---|---|"
        )
        print(f"| As commands | {commands:.2f} s | {command:.2f} s | {commands / command:.2f} |")
        print(
            f"| In a running program | {running:.2f} s | {peer_running:.2f} s | {running / peer_running:.2f} |"
        )
        if growth:
            large = Case(Path(scratch) / "large", files * 10)
            seconds = median(large.timed(large.ocubox_commands) for _ in range(min(rounds, 3)))
            print(
                f"\nAs commands, {files * 10:,} files take {seconds:.1f} s: {seconds / commands:.1f} times as long."
            )


if __name__ == "__main__":
    main()
