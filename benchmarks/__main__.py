"""Runs every benchmark in turn, and prints their tables as Markdown.

    python -m benchmarks CACHE [--set FOLDER]... [--peers PYTHON] [--training]

CACHE keeps the generated images between runs. A set is a folder of real eyes with `images/`, `masks/` and a
`boxes.csv` that has a `split` column; without one, the benchmarks that need real eyes are left out.
"""

import subprocess
import sys
from pathlib import Path

import click


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--set", "sets", multiple=True, type=click.Path(exists=True), help="The first has 640×480 JPEGs."
)
@click.option("--peers", metavar="PYTHON", help="For labelImg and labelme: see benchmarks.interaction.")
@click.option("--training", is_flag=True, help="Also train every model, which takes many hours on a CPU.")
def main(cache: Path, sets: tuple[str, ...], peers: str | None, training: bool) -> None:
    plan: dict[str, list[object]] = {
        "interaction": [cache, *(["--peers", peers] if peers else [])],
        "review_pages": [cache],
        "bulk": [cache],
        "bulk_window": [cache],
        "conversion": [],
        "evaluation": [],
    }
    if sets:
        plan |= {name: [*sets] for name in ("bundled_accuracy", "learning", "volunteer")}
        plan |= {"detect_speed": [Path(sets[0], "images")], "baselines": [cache / "baselines", *sets]}
    if training:
        plan["training"] = [cache / "training", *sets, "rendered"]
    failed = []
    for name, arguments in plan.items():
        click.echo(f"\n## {name}\n")
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]):
            failed.append(name)
    if failed:
        raise click.ClickException(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
