"""IoU of the proposals after `ocubox learn` on a few labels, drawn at random from a set's train split.

    python -m benchmarks.learning SET... [--labels 20] [--draws 5] [--split test]

A SET is a folder with `images/` and a `boxes.csv` that has a `split` column. Every step is the real command.
"""

import csv
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click

from benchmarks.training import read_set
from dataset.boxes import REGIONS, Box, agreement, boxes_of
from training.run import Sample


def ocubox(*arguments: object) -> str:
    command = [sys.executable, "-P", "-m", "ocubox", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(done.stderr)
    return done.stdout


def scores(project: Path, judged: Sequence[Sample]) -> list[str]:
    """Of the boxes that people would be shown. A missed or a surplus box counts as 0."""
    with tempfile.TemporaryDirectory() as folder:
        ocubox("export", project, folder, "--format", "csv", "--proposals")
        rows = list(csv.DictReader((Path(folder) / "boxes.csv").read_text("utf-8-sig").splitlines()))
    found = defaultdict(list)
    for row in rows:
        if row["class"]:
            found[row["image"], row["class"]].append(Box(*(float(row[edge]) for edge in Box._fields)))
    return [
        f"{fmean(agreement(boxes_of(s.marks, region), found[Path(s.path).name, region]) for s in judged):.3f}"
        if region in judged[0].regions
        else ""
        for region in REGIONS
    ]


def write_labels(file: Path, chosen: Sequence[Sample]) -> None:
    with file.open("w", encoding="utf-8", newline="") as table:
        rows = [
            (Path(sample.path).name, mark.region, *mark.box) for sample in chosen for mark in sample.marks
        ]
        csv.writer(table).writerows([("image", "class", *Box._fields), *rows])


@click.command(help=__doc__)
@click.argument(
    "sets", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--labels", default=20, show_default=True)
@click.option("--draws", default=5, show_default=True, help="Random choices of labels for each set.")
@click.option("--split", default="test", show_default=True, help="The split to score.")
@click.option("--margins-only", is_flag=True, help="Train nothing.")
def main(sets: tuple[Path, ...], labels: int, draws: int, split: str, margins_only: bool) -> None:
    click.echo("| Set | Draw | Pre-fill | Iris IoU | Periocular IoU | Seconds |\n|---|---|---|---|---|---|")
    for folder in sets:
        samples = read_set(folder / "boxes.csv", folder / "images")
        for draw in range(draws):
            chosen = random.Random(draw).sample([each for each in samples if each.split == "train"], labels)
            seen = {sample.hash for sample in chosen}
            judged = [sample for sample in samples if sample.split == split and sample.hash not in seen]
            with tempfile.TemporaryDirectory() as scratch:
                project, table = Path(scratch, "project"), Path(scratch, "labels.csv")
                write_labels(table, chosen)
                ocubox("add", project, folder / "images", "--name", "eyes")
                ocubox("import", project, table)
                ocubox("prefill", project)
                if not draw:
                    click.echo(
                        f"| {folder.name} | | bundled, coarse | {' | '.join(scores(project, judged))} | |"
                    )
                for options in [("--margins-only",)] if margins_only else [("--margins-only",), ()]:
                    began = time.perf_counter()
                    said = ocubox("learn", project, *options)
                    seconds = time.perf_counter() - began
                    what = (
                        "margins"
                        if options
                        else "fine-tuned"
                        if "took over" in said
                        else "fine-tuned, not taken"
                    )
                    cells = (folder.name, str(draw), what, *scores(project, judged), f"{seconds:.0f}")
                    click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
