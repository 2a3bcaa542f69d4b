"""The options that `train` and `experiment` share. Each is None unless it is given."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.option(
        "--epochs", type=int, metavar="N", help="The default suits the model and the number of images."
    ),
    click.option("--size", type=int, metavar="PX", help="The longer side of the network's input."),
    click.option("--batch", type=int, metavar="N", help="Images in one step. Fewer need less memory."),
    click.option("--device", metavar="D", help="auto (the default), cpu, mps, cuda or cuda:N."),
    click.option(
        "--pretrained", is_flag=True, default=None, help="Download an ImageNet backbone to start from."
    ),
    click.option(
        "--masks",
        type=click.Path(exists=True, file_okay=False, resolve_path=True),
        help="A folder of iris masks, for fcn8s.",
    ),
)


def tuning_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
