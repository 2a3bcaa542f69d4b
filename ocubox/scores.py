"""Printing an evaluation, for the commands that end with one."""

import json
from typing import TYPE_CHECKING

import click

from dataset.errors import OcuboxError, require_extra
from ocubox.terminal import print_table, warn

if TYPE_CHECKING:
    from training.evaluation import Evaluation


def print_evaluation(evaluation: "Evaluation", as_json: bool = False) -> None:
    from training.report import metrics_table, origins_table

    results = evaluation.results
    for note in evaluation.notes:
        warn(note)
    try:
        require_extra("train", "faster_coco_eval")
    except OcuboxError as error:
        warn(f"AP is left out. {error}")
    if as_json:
        click.echo(json.dumps([result.to_json() for result in results], indent=2, ensure_ascii=False))
        return
    print_table(*metrics_table(results))
    header, rows = origins_table(results)
    if header:
        click.echo()
        named = [[result.database, result.region, *row] for result, row in zip(results, rows, strict=True)]
        print_table(["Database", "Region", *header], named)
