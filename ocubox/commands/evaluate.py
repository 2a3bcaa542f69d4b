from pathlib import Path

import click

from ocubox.scores import print_evaluation
from ocubox.terminal import database_option, json_option, progress_bar, project_argument


@click.command()
@project_argument
@click.option("--run", "name", metavar="RUN", help="A finished run's name, or its folder.")
@click.option(
    "--predictions",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Another detector's boxes, as CSV or COCO results.",
)
@click.option(
    "--split", type=click.Choice(["test", "val", "train", "all"]), default="test", show_default=True
)
@database_option
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    help="From where a box is a detection, for the detection F-score. The default is 0.25 for a run, 0 for a file.",
)
@click.option("--class", "classes", multiple=True, metavar="THEIRS=OURS", help="Map a class of the file.")
@json_option
def command(
    project: Path,
    name: str | None,
    predictions: Path | None,
    split: str,
    databases: tuple[str, ...],
    min_score: float | None,
    classes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Score a run, or another detector, for each database and region."""
    if (name is None) == (predictions is None):
        raise click.UsageError("Say what to score: give either --run or --predictions.")

    from dataset.bulk import no_collection
    from dataset.project import open_project
    from exports.options import parse_classes
    from prefill.detector import MIN_SCORE
    from training.evaluation import evaluate_file, evaluate_run
    from training.runs import find_run

    with no_collection(), open_project(project) as store, progress_bar() as progress:
        if predictions:
            evaluation = evaluate_file(
                store, predictions, split, databases, progress, min_score or 0, parse_classes(classes)
            )
        else:
            threshold = MIN_SCORE if min_score is None else min_score
            evaluation = evaluate_run(
                store, find_run(store, name or ""), split, databases, progress, threshold
            )
    print_evaluation(evaluation, as_json)
