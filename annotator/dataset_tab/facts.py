"""A database's summary, in words."""

from collections.abc import Mapping

from dataset.boxes import Origin
from dataset.records import Split
from dataset.revisions import State
from dataset.statistics import Summary
from training.aid import model_name

HEADER = (
    "Database",
    "Images",
    "Subjects",
    "Sensors",
    "Done",
    "Proposed",
    "Train / test / val",
    "Needs a look",
)

_ORIGINS = {
    Origin.DRAWN: "drawn",
    Origin.CORRECTED: "corrected",
    Origin.ACCEPTED: "accepted",
    Origin.PAGE: "accepted on a page",
    Origin.IMPORTED: "imported",
}
_MOST_NAMED = 8


def cells(summary: Summary, is_there: bool) -> tuple[object, ...]:
    """Under `HEADER`."""
    return (
        summary.database.name,
        summary.images,
        summary.subjects or "unknown",
        len(summary.sensors) or "–",
        f"{100 * summary.done // (summary.images or 1)}%",
        summary.proposed,
        " / ".join(f"{summary.splits[side]:,}" for side in Split) if summary.splits else "not split",
        _troubles(summary) if is_there else "its folder is not there",
    )


def facts(summary: Summary) -> dict[str, str]:
    """By their titles, which are always the same."""
    database, states = summary.database, summary.states
    progress = {
        "labelled": states[State.LABELLED],
        "with no eye": states[State.NO_EYE],
        "unusable": states[State.UNUSABLE],
        "with one region still to do": states[State.PARTIAL],
        "to do": states[State.TODO],
    }
    subjects = f"{summary.subjects:,}" + f", from {database.layout}" * bool(database.layout)
    if not summary.subjects:
        subjects = "Unknown. Give a layout in Settings, or import a CSV with a subject column."
    elif summary.without_subject:
        subjects += f"; unknown for {summary.without_subject:,} images"
    only_partial = states[State.PARTIAL] and not states[State.LABELLED]
    one_region = ". If this database needs only one region, say so in Settings." if only_partial else ""
    sides = {side.value: summary.splits[side] for side in Split}
    return {
        "Progress": _listed(progress) + one_region,
        "Labels were": _listed({words: summary.origins[origin] for origin, words in _ORIGINS.items()}),
        "Labelled by": _ranked(summary.authors),
        "Regions": " and ".join(database.regions),
        "Subjects": subjects,
        "Sensors": _ranked(summary.sensors),
        "Split": _listed(sides | {"with no side": summary.images - sum(sides.values())}),
        "Pre-fill": model_name(database) + f", {database.style}" * (not database.model),
        "Needs a look": _troubles(summary),
    }


def _troubles(summary: Summary) -> str:
    counts = {"missing": summary.missing, "unreadable": summary.unreadable}
    counts |= {"changed": summary.states[State.CHANGED], "in conflict": summary.states[State.CONFLICT]}
    return _listed(counts | {"flagged": summary.flagged, "unconfirmed": summary.drafts})


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "–"


def _ranked(counts: Mapping[str, int]) -> str:
    names = sorted(counts, key=lambda name: -counts[name])
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(f"{name} ({counts[name]:,})" for name in names[:_MOST_NAMED]) + more or "–"
