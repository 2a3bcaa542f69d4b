from pathlib import Path

import click

from dataset.errors import require_extra
from ocubox.terminal import progress_bar
from prefill.styles import Style

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", type=_FOLDER)
@click.option("--count", type=click.IntRange(1), default=100, show_default=True)
@click.option("--size", type=click.IntRange(32, 4096), nargs=2, default=(640, 480), metavar="WIDTH HEIGHT")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option(
    "--style", type=click.Choice([str(style) for style in Style]), default="coarse", show_default=True
)
@click.option("--masks", type=_FOLDER, help="Also write the visible iris's masks to this folder.")
@click.option("--demo", is_flag=True, help="Render the demo's 24 images instead of --count random ones.")
def command(
    folder: Path, count: int, size: tuple[int, int], seed: int, style: str, masks: Path | None, demo: bool
) -> None:
    """Write synthetic eyes to FOLDER, with their true boxes in boxes.csv."""
    require_extra("train", "torch")
    from training.render.database import demo_images, render_images, write_database

    images = (
        demo_images(size, seed, Style(style))
        if demo
        else render_images(count, size, seed, style=Style(style))
    )
    with progress_bar() as progress:
        write_database(folder, images, masks, progress, 0 if demo else count)
