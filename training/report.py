"""An evaluation as the cells of a table, for the terminal and for the app."""

from collections.abc import Callable, Sequence

from dataset.boxes import Origin
from training.scoring import ORIGINS, Result

NOTHING = "-"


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


def metrics_table(results: Sequence[Result]) -> tuple[list[str], list[list[str]]]:
    return list(COLUMNS), [[cell(result) for cell in COLUMNS.values()] for result in results]


def origins_table(results: Sequence[Result]) -> tuple[list[str], list[list[str]]]:
    """IoU by how the labels were made, with the number of boxes. No columns if all were imported."""
    origins = [origin for origin in ORIGINS if any(origin in result.by_origin for result in results)]
    if origins == [Origin.IMPORTED]:
        origins = []
    rows = [[_share(result, origin) for origin in origins] for result in results]
    return [f"IoU, {origin}" for origin in origins], rows


def _share(result: Result, origin: Origin) -> str:
    share = result.by_origin.get(origin)
    return f"{fraction(share.iou)} ({share.boxes})" if share else NOTHING
