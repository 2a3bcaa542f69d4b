from pathlib import Path

import click

from exports.options import EXPORT_FORMATS, ExportOptions
from ocubox.terminal import database_option, progress_bar, project_argument


@click.command()
@project_argument
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--format", type=click.Choice(EXPORT_FORMATS, case_sensitive=False), required=True)
@database_option
@click.option(
    "--split", "splits", multiple=True, type=click.Choice(["train", "val", "test"]), help="Can be repeated."
)
@click.option("--regions", type=click.Choice(["both", "iris", "periocular"]), default="both")
@click.option("--release", metavar="NAME", help="Export this release, and not today's labels.")
@click.option("--proposals", is_flag=True, help="Add proposals, marked as such, for images with no label.")
@click.option("--images", is_flag=True, help="Add upright copies of the images.")
def command(
    project: Path,
    out: Path,
    format: str,
    databases: tuple[str, ...],
    splits: tuple[str, ...],
    regions: str,
    release: str | None,
    proposals: bool,
    images: bool,
) -> None:
    """Export labels to the folder OUT.

    It replaces an earlier export there, and never any other file.
    """
    from dataset.boxes import parse_regions
    from dataset.project import open_project
    from exports.exporting import export

    options = ExportOptions(format, databases, splits, parse_regions(regions), release, proposals, images)
    with open_project(project) as store, progress_bar() as progress:
        report = export(store, out, options, progress)
    click.echo("\n".join(report.summary()))
