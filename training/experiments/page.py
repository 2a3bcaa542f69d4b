"""The report as one HTML page that needs no other file and no script."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from dataset.groups import group_by
from dataset.words import counted
from training.experiments.drawings import curve, dot_chart, worst_case
from training.experiments.measuring import Outcome, Score
from training.experiments.plan import Plan, Scenario
from training.experiments.tables import Table
from training.report import series_colour

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
:root { color-scheme: light dark; --muted: #6b7480; --band: #8881; --line: #8885; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1180px; margin: 2em auto; padding: 0 1.5em; }
h2 { margin: 2em 0 .2em; } h3 { font-size: 1em; margin: 1em 0 .3em; }
p, dt, figcaption { color: var(--muted); } p { margin: .2em 0 .8em; }
dl { display: grid; grid-template-columns: max-content auto; gap: .1em 1.5em; } dd { margin: 0; }
.problems { border: 2px solid #c2302b; border-radius: 8px; padding: .2em 1em; }
.scroll { overflow-x: auto; } summary { cursor: pointer; margin: .3em 0; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid var(--line); }
td { white-space: nowrap; } th { vertical-align: bottom; } .word { text-align: left; }
.full table { font-size: 12px; } .full th, .full td { padding: .2em .45em; }
.legend { margin-top: 1.2em; } .legend span { margin-right: 1.2em; white-space: nowrap; }
svg { max-width: 100%; } text { font-size: 12px; fill: currentColor; }
.band { fill: var(--band); } .grid { stroke: var(--line); } .frame { fill: #33373d; }
.iris, .periocular { fill: none; stroke-width: 2; vector-effect: non-scaling-stroke; }
.iris { stroke: #ff3b30; } .periocular { stroke: #e0b400; } .prediction { stroke-dasharray: 5 4; }
.curve { stroke-linecap: round; } .periocular.curve { stroke-dasharray: 4 4; }
.gallery { display: flex; flex-wrap: wrap; gap: 12px; } .case { width: 100%; max-height: 180px; }
figure { margin: 0; width: 180px; } figcaption { font-size: 12px; overflow-wrap: anywhere; }
"""


def render_page(
    plan: Plan, outcomes: Sequence[Outcome], tables: Sequence[Table], facts: Mapping[str, str], eyes: bool
) -> str:
    title = escape(f"{plan.design.name}: the {plan.design.protocol} protocol")
    failed = [f"{outcome.cell.name}: {outcome.problem}" for outcome in outcomes if outcome.problem]
    notes = [*plan.notes, *(note for outcome in outcomes for note in outcome.notes)]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
        "<dl>" + "".join(f"<dt>{escape(key)}<dd>{escape(value)}" for key, value in facts.items()) + "</dl>",
    ]
    if failed:
        parts.append(
            f'<div class="problems"><h3>{counted(len(failed), "run")} failed</h3>{_list(failed)}</div>'
        )
    if notes:
        parts.append(f"<h2>Notes</h2>{_list(notes)}")
    parts += [*map(_table, tables), *_curves(outcomes), *_worst(plan, outcomes, eyes), "</html>"]
    return "\n".join(parts)


def _list(lines: Sequence[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}" for line in lines) + "</ul>"


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        opening = [f'<{tag} class="word">'] * table.words + [f"<{tag}>"] * (len(cells) - table.words)
        return "<tr>" + "".join(start + escape(cell) for start, cell in zip(opening, cells, strict=True))

    rows = "\n".join([row("th", table.header), *(row("td", cells) for cells in table.rows)])
    text = f"<h2>{escape(table.title)}</h2><p>{escape(table.caption)}</p>"
    text += f'<div class="scroll{" full" * table.in_full}"><table>{rows}</table></div>'
    if not table.dots:
        return text
    series = table.header[table.words + 1 :]
    keys = "".join(
        f'<span><b style="color: {series_colour(number)}">●</b> {escape(name)}</span> '
        for number, name in enumerate(series)
    )
    return f'{text}<p class="legend">{keys}Lines span the 95% intervals.</p>{dot_chart(table.dots, series)}'


def _curves(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if shown := [each for each in outcomes if sum(bool(point.iou) for point in each.history) > 1]:
        yield "<h2>Learning</h2><p>Validation IoU: red for the iris, and dashed yellow for the periocular region.</p>"
        yield _gallery([(curve(each.history), each.cell.name) for each in shown])


def _worst(plan: Plan, outcomes: Sequence[Outcome], eyes: bool) -> Iterator[str]:
    """Of each run on the data that it was made for, and of its first seed."""
    scores = [
        score
        for outcome in outcomes
        for score in outcome.scores
        if score.cell.settings.seed == plan.design.seeds[0]
        and score.scenario in (Scenario.TOGETHER, Scenario.APART, Scenario.INTRA)
    ]
    if not scores:
        return
    privacy = "This page shows people's eyes." if eyes else "The images themselves are left out."
    yield f"<h2>Worst cases</h2><p>The label is solid and the prediction dashed. {privacy}</p>"
    for number, group in enumerate(group_by(scores, lambda score: score.part)):
        yield f"<details{' open' * (number == 0)}><summary>{escape(str(group[0].part))}</summary>"
        for score in group:
            yield f"<h3>{escape(score.cell.settings.model)}, {score.scenario}, {score.region}</h3>"
            yield _gallery(list(_cases(plan, score, eyes)))
        yield "</details>"


def _cases(plan: Plan, score: Score, eyes: bool) -> Iterator[tuple[str, str]]:
    root = plan.databases[score.part.database].root
    for case, iou in score.worst:
        path = case.entry.image.path
        yield worst_case(case, score.region, root / path if eyes else None), f"IoU {iou:.3f}: {path}"


def _gallery(figures: Sequence[tuple[str, str]]) -> str:
    items = (f"<figure>{svg}<figcaption>{escape(caption)}</figcaption></figure>" for svg, caption in figures)
    return f'<div class="gallery">{"".join(items)}</div>'
