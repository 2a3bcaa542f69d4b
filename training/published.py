"""The papers' figures for the public databases, as context for a run's."""

import re
import tomllib
from functools import cache
from typing import Any, NamedTuple

import resources
from dataset.boxes import Region
from dataset.records import Database


class Figure(NamedTuple):
    paper: str
    model: str
    multi: bool
    """One network found both regions."""
    iou: float


def published_figures(database: Database, region: Region) -> list[Figure]:
    """Those of the public database that this one's name or layout stands for, the highest first."""
    names = {_plain(database.name), _plain(database.layout or "")}
    figures = [
        Figure(row["paper"], model, kind == "multi", percent / 100)
        for row in _rows()
        if names & set(map(_plain, row["names"]))
        if not (database.spectrum and row.get("spectrum", database.spectrum) != database.spectrum)
        for kind, by_model in row.get(region, {}).items()
        for model, percent in by_model.items()
    ]
    return sorted(figures, key=lambda figure: -figure.iou)


def nearest_figure(database: Database, region: Region, model: str, multi: bool) -> Figure | None:
    """The same model's figure if there is one, and otherwise the best. As far as may be, for as many regions."""
    figures = published_figures(database, region)
    return max(figures, key=lambda figure: (figure.model == model, figure.multi == multi), default=None)


@cache
def _rows() -> list[dict[str, Any]]:
    return tomllib.loads((resources.FOLDER / "published.toml").read_text("utf-8"))["rows"]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
