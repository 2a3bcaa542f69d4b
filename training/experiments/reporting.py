"""Writing an experiment's report: one HTML page, and each table as CSV and LaTeX."""

import re
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from dataset.files import replacing
from exports import csv_format
from training.experiments import REPORT
from training.experiments.measuring import Outcome
from training.experiments.page import render_page
from training.experiments.plan import Plan
from training.experiments.tables import Table, make_tables
from training.report import NOTHING

_PROVENANCE = ("Release", "Seeds", "Hardware")
"""The facts that go with every table, wherever it is pasted."""
_NUMBER = re.compile(r"[+-]?[\d.]+")
_LATEX = str.maketrans(
    {special: f"\\{special}" for special in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
_SHRINK_TO_FIT = (
    r"\resizebox*{!}{\ifdim\totalheight>.85\textheight.85\textheight\else\totalheight\fi}{%",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)
"""LaTeX would let a wide or a long table run off the page."""


def write_report(folder: Path, plan: Plan, outcomes: Sequence[Outcome], eyes: bool = False) -> list[Table]:
    """Replaces any earlier one. With `eyes`, the worst cases show their images."""
    tables, facts = make_tables(plan, outcomes), _facts(plan, outcomes)
    provenance = {key: facts[key] for key in _PROVENANCE}
    files = {f"{table.name}.csv": to_csv(table, provenance) for table in tables}
    files |= {f"{table.name}.tex": to_latex(table, provenance).encode() for table in tables}
    for stale in [*folder.glob("tables/*.csv"), *folder.glob("tables/*.tex")]:
        stale.unlink()
    files = {f"tables/{name}": content for name, content in files.items()}
    for name, content in (
        files | {REPORT: render_page(plan, outcomes, tables, facts, eyes).encode()}
    ).items():
        with replacing(folder / name) as aside:
            aside.write_bytes(content)
    return tables


def to_csv(table: Table, provenance: Mapping[str, str]) -> bytes:
    def safe(cell: str) -> str:
        return "" if cell == NOTHING else cell if _NUMBER.fullmatch(cell) else csv_format.as_text(cell)

    rows = ([*row, *provenance.values()] for row in table.rows)
    return csv_format.table([*map(safe, table.header), *provenance], ([*map(safe, row)] for row in rows))


def to_latex(table: Table, provenance: Mapping[str, str]) -> str:
    def row(cells: Sequence[str]) -> str:
        return " & ".join("--" if cell == NOTHING else cell.translate(_LATEX) for cell in cells) + r" \\"

    caption = " ".join(
        [f"{table.title}.", table.caption, *(f"{key}: {value}." for key, value in provenance.items())]
    )
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{caption.translate(_LATEX)}}}",
        *_SHRINK_TO_FIT,
        rf"\begin{{tabular}}{{{'l' * table.words}{'r' * (len(table.header) - table.words)}}}",
        *(r"\toprule", row(table.header), r"\midrule", *map(row, table.rows), r"\bottomrule"),
        r"\end{tabular}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _facts(plan: Plan, outcomes: Sequence[Outcome]) -> dict[str, str]:
    design = plan.design
    options = {key: getattr(design, key) for key in ("epochs", "size", "batch", "pretrained")}
    return {
        "Release": str(design.release),
        "Databases": ", ".join(design.databases),
        "Models": ", ".join(design.models),
        "Settings": ", ".join(f"{key} {value}" for key, value in options.items() if value) or "the defaults",
        "Seeds": ", ".join(map(str, design.seeds)),
        "Hardware": "; ".join(sorted({outcome.hardware for outcome in outcomes} - {""})) or "none",
        "Written": f"{time.strftime('%Y-%m-%d %H:%M')} by Ocubox {version('ocubox')}",
    }
