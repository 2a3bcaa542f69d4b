from pathlib import Path

import click

from ocubox.terminal import project_argument


@click.command()
@project_argument
@click.argument("text", required=False)
@click.option(
    "--example", "examples", multiple=True, metavar="IMAGE", help="A well-labelled image. Can be repeated."
)
@click.option("--no-examples", is_flag=True, help="Take the examples away.")
@click.option("--database", metavar="DB", help="Needed if several databases have such an image.")
def command(
    project: Path, text: str | None, examples: tuple[str, ...], no_examples: bool, database: str | None
) -> None:
    """Show the instructions that every volunteer sees, or replace their TEXT or their examples."""
    from dataset import entries
    from dataset.history import find_image
    from dataset.project import open_project
    from dataset.team.instructions import Instructions, read_instructions, write_instructions

    with open_project(project) as store:
        if text is not None or examples or no_examples:
            before = read_instructions(store)
            ids = tuple(find_image(store, path, database).id for path in examples)
            kept = ids if ids or no_examples else before.examples
            write_instructions(store, Instructions(before.text if text is None else text, kept))
        instructions = read_instructions(store)
        click.echo(instructions.text or "No instructions yet.")
        for entry in entries.fetch(store, instructions.examples).values():
            click.echo(f"Example: {entry.image.path}")
