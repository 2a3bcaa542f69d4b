from pathlib import Path

import click

from exports.options import IMPORT_FORMATS, ImportOptions, parse_classes
from ocubox.terminal import database_option, progress_bar, project_argument, warn


@click.command("import")
@project_argument
@click.argument("path", type=click.Path(path_type=Path))
@database_option
@click.option(
    "--format",
    type=click.Choice(IMPORT_FORMATS, case_sensitive=False),
    help="The default is to recognise it.",
)
@click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="THEIRS=OURS",
    help="OURS is a region or none. Repeatable.",
)
@click.option("--preview", is_flag=True, help="Say what would happen, and write nothing.")
@click.option("--replace", is_flag=True, help="Replace labels made in the app too. They stay in the history.")
@click.option("--skip-empty", is_flag=True, help="Leave an image that is listed with no box unlabelled.")
@click.option(
    "--voc-origin",
    type=click.IntRange(0, 1),
    metavar="0|1",
    help="The number of VOC's first pixel. The default is to tell from the files.",
)
def command(
    project: Path,
    path: Path,
    databases: tuple[str, ...],
    format: str | None,
    classes: tuple[str, ...],
    preview: bool,
    replace: bool,
    skip_empty: bool,
    voc_origin: int | None,
) -> None:
    """Import labels from a file or a folder.

    The images must have been added first. It is all or nothing, and changes nothing when repeated.
    """
    from dataset.project import open_project
    from exports.importing import import_labels

    options = ImportOptions(
        format, databases, parse_classes(classes), replace, preview, skip_empty, voc_origin
    )
    with open_project(project) as store, progress_bar() as progress:
        report = import_labels(store, path, options, progress)
    if problems := report.problems():
        warn("\n".join(problems))
    click.echo("\n".join(report.summary()))
    tips = {
        "--class THEIRS=iris or THEIRS=periocular maps a class.": report.unmapped,
        "--replace replaces the labels made in the app; they stay in the history.": report.kept,
        "--replace removes the boxes of images that are listed with none.": report.not_emptied,
        "--skip-empty leaves the images with no box unlabelled.": report.negatives,
        "--voc-origin 0 or 1 says where pixels count from.": report.format == "voc" and voc_origin is None,
    }
    for tip in filter(tips.get, tips):
        warn(tip)
