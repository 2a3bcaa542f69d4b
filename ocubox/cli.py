"""The `ocubox` command: finds the subcommand, and turns a failure into a sentence and an exit code."""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from dataset.bulk import collect_seldom
from dataset.errors import OcuboxError, file_failure, lacks_library
from ocubox import commands
from ocubox.terminal import progress_bar


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{'import_' if name == 'import' else name}").command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`ocubox` and `ocubox PROJECT` open the app."""
        known = (*self.list_commands(ctx), "--help", "-h", "--version")
        if not args or (args[0] not in known and len(args) == 1 and Path(args[0]).exists()):
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with progress_bar():  # for a wait that the command itself does not report
                return super().invoke(ctx)
        except OcuboxError as error:
            raise click.ClickException(str(error)) from error
        except ImportError as error:
            if "cannot open shared object file" not in str(error):
                raise
            raise click.ClickException(str(lacks_library(error))) from error
        except UnicodeEncodeError as error:
            text = f"{error.object[:80]!a} is not valid Unicode; type it in a terminal that uses UTF-8."
            raise click.ClickException(text) from error
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except OSError as error:
            raise click.ClickException(str(file_failure(error))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ocubox")
def cli() -> None:
    """Label iris and periocular boxes on eye images, and train detectors on them.

    With no command, or with only a project's folder, it opens the app.
    """


def main() -> None:
    collect_seldom()
    atexit.register(gc.freeze)  # at the end, looking for garbage only delays the prompt
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    cli(prog_name="ocubox")
