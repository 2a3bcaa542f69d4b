"""An experiment's outcomes as the papers' tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from dataset.boxes import Region
from training.experiments.measuring import Outcome, Score
from training.experiments.plan import Part, Plan, Scenario
from training.experiments.statistics import LEVEL, holm, leans_to_first, signed_rank
from training.published import published_figures
from training.report import NOTHING, fraction
from training.runs import regions_word

_SENSOR_CAPTIONS = {
    Scenario.INTRA: "Trained and tested on one sensor.",
    Scenario.INTER: "Trained on one sensor and tested on another. A database with one sensor counts as one.",
    Scenario.SENSORS: "Trained on all of a database's sensors, and tested on each.",
    Scenario.EVERYTHING: "Trained on every database, and tested on each sensor and on all test images.",
}


class Dot(NamedTuple):
    """A figure for a chart."""

    row: str
    series: str
    value: float
    interval: tuple[float, float] | None


class Table(NamedTuple):
    name: str
    """For its files."""
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    words: int
    """How many columns of text come before the figures."""
    dots: Sequence[Dot] = ()
    in_full: bool = False
    """It has a row for every run, which is too much for a terminal."""


class Comparison(NamedTuple):
    """One network for both regions against one for this region, on the images that both were scored on."""

    part: Part
    region: Region
    model: str
    images: int
    together: float
    apart: float
    p: float
    corrected_p: float
    better: Scenario | None


def make_tables(plan: Plan, outcomes: Sequence[Outcome]) -> list[Table]:
    scores = [score for outcome in outcomes for score in outcome.scores]
    if plan.design.protocol == "regions":
        tables = [_regions_iou(plan, scores), _tests(compare(scores)), _cost(outcomes)]
    else:
        tables = [_sensors_iou(plan, scenario, scores) for scenario in _SENSOR_CAPTIONS]
    tables += [_published(plan, scores), _metrics(scores), _runs(outcomes)]
    return [table for table in tables if table.rows]


def compare(scores: Iterable[Score]) -> list[Comparison]:
    """An image's IoU is its mean over the seeds that finished both ways."""
    runs: dict[tuple[Part, Region, str], dict[Scenario, dict[int, Score]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for score in scores:
        settings = score.cell.settings
        runs[score.part, score.region, settings.model][score.scenario][settings.seed] = score
    found = []
    for key, ways in runs.items():
        seeds = ways[Scenario.TOGETHER].keys() & ways[Scenario.APART].keys()
        sides = [[ways[way][seed].by_image for seed in seeds] for way in (Scenario.TOGETHER, Scenario.APART)]
        if seeds and (images := set.intersection(*(set(ious) for side in sides for ious in side))):
            together, apart = ([fmean(ious[image] for ious in side) for image in images] for side in sides)
            better = Scenario.TOGETHER if leans_to_first(together, apart) else Scenario.APART
            p = signed_rank(together, apart)
            found.append(Comparison(*key, len(images), fmean(together), fmean(apart), p, p, better))
    return [
        each._replace(corrected_p=p, better=each.better if p < LEVEL else None)
        for each, p in zip(found, holm([each.p for each in found]), strict=True)
    ]


_Grid = dict[tuple[str, ...], dict[str, list[Score]]]
"""By a row's words and a column's title, the scores of every seed."""


def _over_seeds(scores: Sequence[Score]) -> str:
    ious = [score.iou for score in scores]
    return NOTHING if not ious else fraction(fmean(ious)) + (f" ± {stdev(ious):.4f}" if ious[1:] else "")


def _fill(grid: _Grid, columns: Sequence[str]) -> tuple[list[list[str]], list[Dot]]:
    rows, dots = [], []
    for words, cells in grid.items():
        images = max(score.images for scores in cells.values() for score in scores)
        rows.append([*words, str(images), *(_over_seeds(cells.get(column, ())) for column in columns)])
        title = f"{' → '.join(dict.fromkeys(words[:-1]))}, {words[-1]}"
        for column in (column for column in columns if column in cells):
            ends = [score.interval for score in cells[column] if score.interval]
            interval = (min(low for low, _ in ends), max(high for _, high in ends)) if ends else None
            dots.append(Dot(title, column, fmean(s.iou for s in cells[column]), interval))
    return rows, dots


def _overall(grid: _Grid, columns: Sequence[str], lead: Sequence[str], by_image: bool) -> list[list[str]]:
    """A row for each region. A column with a gap has no mean, since it would be of other images."""
    rows = []
    for region in Region:
        parts = [cells for words, cells in grid.items() if words[-1] == region]
        if len(parts) > 1:
            sizes = [max(score.images for scores in cells.values() for score in scores) for cells in parts]
            means = [
                fmean([fmean(s.iou for s in cells[column]) for cells in parts], sizes if by_image else None)
                if all(column in cells for cells in parts)
                else None
                for column in columns
            ]
            rows.append([*lead, region.value, str(sum(sizes)), *map(fraction, means)])
    return rows


def _seeds_remark(plan: Plan) -> str:
    return " Figures are the mean ± the standard deviation over seeds." if plan.design.seeds[1:] else ""


def _regions_iou(plan: Plan, scores: Sequence[Score]) -> Table:
    grid: _Grid = defaultdict(dict)
    for score in scores:
        column = f"{score.cell.settings.model} {score.scenario}"
        grid[str(score.part), score.region.value].setdefault(column, []).append(score)
    wanted = (f"{model} {way}" for model in plan.design.models for way in (Scenario.TOGETHER, Scenario.APART))
    columns = [column for column in wanted if any(column in cells for cells in grid.values())]
    rows, dots = _fill(grid, columns)
    rows += _overall(grid, columns, ["Mean of databases"], by_image=False)
    caption = (
        f"Test IoU. Together is one model for both regions, and apart is one for each.{_seeds_remark(plan)}"
    )
    return Table("iou", "IoU", caption, ["Database", "Region", "Images", *columns], rows, 2, dots)


def _sensors_iou(plan: Plan, scenario: Scenario, scores: Sequence[Score]) -> Table:
    grid: _Grid = defaultdict(dict)
    for score in (score for score in scores if score.scenario == scenario):
        words = score.cell.source, str(score.part), score.region.value
        grid[words].setdefault(score.cell.settings.model, []).append(score)
    rows, dots = _fill(grid, plan.design.models)
    if scenario == Scenario.EVERYTHING:
        rows += _overall(grid, plan.design.models, ["all databases"] * 2, by_image=True)
    header = ["Trained on", "Tested on", "Region", "Images", *plan.design.models]
    caption = f"Test IoU. {_SENSOR_CAPTIONS[scenario]}{_seeds_remark(plan)}"
    return Table(scenario.replace(" ", "-"), scenario.capitalize(), caption, header, rows, 3, dots)


def _p_text(p: float) -> str:
    """Tens of thousands of pairs can take it below what a float holds."""
    return f"{p:.2g}" if p else "<1e-300"


def _tests(comparisons: Sequence[Comparison]) -> Table:
    header = ["Database", "Region", "Model", "Images", "Together", "Apart", "Difference"]
    header += ["p", "Holm p", "Better"]
    rows = [
        [
            *(str(each.part), each.region.value, each.model, str(each.images)),
            *(fraction(each.together), fraction(each.apart), f"{each.together - each.apart:+.4f}"),
            *(_p_text(each.p), _p_text(each.corrected_p), each.better or "neither"),
        ]
        for each in comparisons
    ]
    caption = (
        "Two-sided Wilcoxon signed-rank tests on paired per-image IoU, with Holm's correction for "
        f"{len(rows)} tests. Better goes by the ranks, where the corrected p is under {LEVEL}. The test compares "
        "these trained models and takes images as independent, though one subject's are alike."
    )
    return Table("wilcoxon", "Together against apart", caption, header, rows, 3)


def _cost(outcomes: Sequence[Outcome]) -> Table:
    runs: dict[tuple[str, str], dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in (outcome for outcome in outcomes if outcome.scores):
        cell = outcome.cell
        runs[cell.source, cell.settings.model][regions_word(cell.settings)].append(outcome)
    rows = []
    for words, ways in runs.items():
        if len(ways) == 1 + len(Region):
            row = list(words)
            for measure in ("seconds", "milliseconds"):
                costs = {way: fmean(getattr(each, measure) or 0 for each in ways[way]) for way in ways}
                together = costs.pop("both")
                row += [f"{together:.1f}", f"{sum(costs.values()):.1f}"]
            rows.append(row)
    header = ["Database", "Model", "Training s, together", "Training s, apart"]
    header += ["ms an image, together", "ms an image, apart"]
    caption = (
        "Apart is the sum of both models. Training includes each run's start-up. "
        "An image is read and searched on one CPU thread."
    )
    return Table("cost", "Cost", caption, header, rows, 2)


def _published(plan: Plan, scores: Sequence[Score]) -> Table:
    ours: dict[tuple[str, ...], list[Score]] = defaultdict(list)
    for score in scores:
        if score.scenario in (Scenario.TOGETHER, Scenario.APART, Scenario.INTRA):
            database, settings = plan.databases[score.part.database], score.cell.settings
            if score.part.sensor:
                database = database._replace(name=str(score.part), layout=None)
            for figure in published_figures(database, score.region):
                if (figure.model, figure.multi) == (settings.model, len(settings.regions) > 1):
                    words = str(score.part), score.region.value, settings.model, score.scenario.value
                    ours[*words, figure.paper, fraction(figure.iou)].append(score)
    header = ["Database", "Region", "Model", "Scenario", "Paper", "Published IoU", "IoU here"]
    caption = (
        "As context only: the published figures rest on their authors' own labels, and on splits by image."
    )
    rows = [[*words, _over_seeds(found)] for words, found in ours.items()]
    return Table("published", "Beside the published figures", caption, header, rows, 5)


def _metrics(scores: Sequence[Score]) -> Table:
    header = ["Run", "Scenario", "Tested on", *(scores[0].metrics if scores else ())]
    rows = [[s.cell.name, s.scenario.value, str(s.part), *s.metrics.values()] for s in scores]
    caption = "A miss counts as 0. The interval of the IoU comes from resampling subjects."
    return Table("metrics", "Every metric", caption, header, rows, 4, in_full=True)


def _runs(outcomes: Sequence[Outcome]) -> Table:
    header = ["Run", "Model", "Outcome", "Device", "Seed", "Train images", "Training s", "ms an image"]
    rows = [
        [
            *(each.cell.name, each.cell.settings.model, "failed" if each.problem else "done"),
            *(each.hardware or NOTHING, str(each.cell.settings.seed), str(each.trained_on or NOTHING)),
            *(NOTHING if cost is None else f"{cost:.1f}" for cost in (each.seconds, each.milliseconds)),
        ]
        for each in outcomes
    ]
    return Table("runs", "Runs", "Each is a folder in the project's runs.", header, rows, 4, in_full=True)
