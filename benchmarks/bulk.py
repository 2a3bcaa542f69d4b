"""Times each command on a whole project, as a user runs it: start-up included.

    python -m benchmarks.bulk CACHE --images 2000 --images 161590

`add` and `check` find none of the images in the system's cache, at any size, since a million do not stay there.
With --warm they are read just before. The project's own files are read before every command, since a system drops idle
files from its cache, and a large project's lie idle for longer. Each cell has the time, the processor's time outside
the kernel, the peak memory, and what had to come from the disk.

`prefill` is timed by benchmarks.detect_speed, and `evaluate` by benchmarks.evaluation.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import click

from benchmarks.data import LAYOUT, labels_of, make_images
from dataset.scan import walk_images

READING_IMAGES = ("add", "add again", "check")
OWN_FILES = ("project/*.sqlite", "project/backups/*", "handout/*.sqlite")


def steps(images: Path, work: Path) -> dict[str, list[object]]:
    project, handout = work / "project", work / "handout"
    exports = {
        f"export {name}": ["export", project, work / name, "--format", name]
        for name in ("coco", "csv", "voc", "yolo")
    }
    return {
        "add": ["add", project, images, "--layout", LAYOUT],
        "add again": ["add", project, images],
        "handout, all images": ["handout", project, handout],
        "import CSV": ["import", handout, labels_of(images)],
        "merge": ["merge", project, handout],
        "split": ["split", project],
        "status": ["status", project],
        "team": ["team", project],
        **exports,
        "release": ["release", project, "first"],
        "backup": ["backup", project],
        "check --quick": ["check", project, "--quick"],
        "check": ["check", project],
        "forget": ["forget", project, "s000001", "--yes"],
    }


def set_cache(folder: Path, paths: Iterable[object], warm: bool) -> None:
    """Take the files' contents into the system's cache, or out of it."""
    for path in paths:
        with open(f"{folder}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 - a Path would double the time
            if warm:
                while file.read(2**20):
                    pass
            else:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def time_command(arguments: list[object]) -> str:
    began = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        command = [sys.executable, "-P", "-m", "ocubox", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise click.ClickException(errors.read().decode())
    times = f"{time.perf_counter() - began:.2f} s, {usage.ru_utime:.2f} s user"
    return f"{times}, {usage.ru_maxrss / 1024:,.0f} MB, {usage.ru_inblock / 2048:,.0f} MB read"


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.option("--images", "counts", type=int, multiple=True, default=(2000, 161_590), show_default=True)
@click.option("--skip", multiple=True, metavar="STEP", help="A row to leave out, such as 'check'.")
@click.option("--warm", is_flag=True, help="Read the images before `add` and `check`.")
def main(cache: Path, counts: tuple[int, ...], skip: tuple[str, ...], warm: bool) -> None:
    folders = [make_images(cache, count) for count in counts]
    rows: dict[str, list[str]] = {}
    # Nothing is deleted before the table is out: a disk may take many minutes over a million small files.
    with tempfile.TemporaryDirectory(dir=cache) as work:
        for count, images in zip(counts, folders, strict=True):
            here = Path(work, str(count))
            for name, arguments in steps(images, here).items():
                if name not in skip:
                    if name in READING_IMAGES:
                        set_cache(images, walk_images(images), warm)
                    own = (file for pattern in OWN_FILES for file in here.glob(pattern))
                    set_cache(here, (file.relative_to(here) for file in own), warm=True)
                    os.sync()  # or this step would wait for what the last one left unwritten
                    rows.setdefault(name, []).append(time_command(arguments))
                    click.echo(f"{count:,} {name}: {rows[name][-1]}", err=True)
        click.echo(f"| Command | {' | '.join(f'{count:,} images' for count in counts)} |")
        click.echo("|---" * (len(counts) + 1) + "|")
        for name, cells in rows.items():
            click.echo(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
