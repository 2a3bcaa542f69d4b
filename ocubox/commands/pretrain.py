from pathlib import Path

import click

from dataset.errors import require_extra
from ocubox.terminal import progress_bar


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--steps", type=click.IntRange(20), default=5500, show_default=True)
@click.option("--batch", type=click.IntRange(2), default=128, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--device", default="auto", show_default=True, metavar="D", help="cuda, cuda:N, mps or cpu.")
def command(out: Path, steps: int, batch: int, seed: int, device: str) -> None:
    """Train ocunet on rendered eyes alone, and write it to the ONNX file OUT.

    It takes minutes on a large GPU and days on a CPU. docs/model-card.md has the settings of the bundled model.
    """
    require_extra("train", "torch", "segmentation_models_pytorch", "onnx")
    from training.devices import choose_device
    from training.pretrain import pretrain

    with progress_bar() as progress:
        pretrain(out, steps, batch, choose_device(device), seed, progress=progress)
    click.echo(out)
