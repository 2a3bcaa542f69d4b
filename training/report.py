"""An evaluation as the cells of a table, for the terminal and for the app."""

import colorsys
from collections.abc import Callable, Sequence
from functools import partial

from dataset.boxes import Origin
from training.scoring import ORIGINS, Result

NOTHING = "-"
_SERIES = ("#3b82d6", "#e6861a", "#1fa37a", "#c8609f", "#8a74d9", "#56b4e9", "#b5a220", "#8c8c8c")
_GOLDEN = 0.618
"""Steps of this share of the colour wheel never come back to the same hue."""


def fraction(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.4f}"


def interval(result: Result) -> str:
    return "-".join(f"{end:.3f}" for end in result.interval) if result.interval else NOTHING


COLUMNS: dict[str, Callable[[Result], str]] = {
    "Database": lambda result: result.database,
    "Region": lambda result: result.region,
    "Images": lambda result: str(len(result.cases)),
    "IoU": lambda result: fraction(result.pixels.iou),
    "95% interval": interval,
    "Precision": lambda result: fraction(result.pixels.precision),
    "Recall": lambda result: fraction(result.pixels.recall),
    "Pixel F": lambda result: fraction(result.pixels.f_score),
    "Accuracy": lambda result: fraction(result.pixels.accuracy),
    "Detection F": lambda result: fraction(result.detections[2]),
    "AP50": lambda result: fraction(result.ap[0] if result.ap else None),
    "AP50:95": lambda result: fraction(result.ap[1] if result.ap else None),
}


def _share(origin: Origin, result: Result) -> str:
    share = result.by_origin.get(origin)
    return f"{fraction(share.iou)} ({share.boxes})" if share else NOTHING


ORIGIN_COLUMNS: dict[str, Callable[[Result], str]] = {
    f"IoU, {origin}": partial(_share, origin) for origin in ORIGINS
}
"""By how the labels were made, with the number of boxes."""


def metrics_table(results: Sequence[Result]) -> tuple[list[str], list[list[str]]]:
    return list(COLUMNS), [[cell(result) for cell in COLUMNS.values()] for result in results]


def origins_table(results: Sequence[Result]) -> tuple[list[str], list[list[str]]]:
    """No columns if all the labels were imported."""
    made_here = any(origin != Origin.IMPORTED for result in results for origin in result.by_origin)
    used = {
        title: cell
        for title, cell in ORIGIN_COLUMNS.items()
        if made_here and any(cell(result) != NOTHING for result in results)
    }
    return list(used), [[cell(result) for cell in used.values()] for result in results]


def series_colour(number: int) -> str:
    """For a run or a model in a chart, on a light or a dark ground."""
    if number < len(_SERIES):
        return _SERIES[number]
    colour = colorsys.hls_to_rgb(number * _GOLDEN % 1, (0.4, 0.7)[number % 2], 0.6)
    return "#" + bytes(round(255 * level) for level in colour).hex()
