"""Small grids trained for real in this machine's queue, and their reports."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest
from lxml import html

from dataset.boxes import Box
from tests.jobs.support import add_discs
from tests.support import say
from training.experiments.reporting import to_csv, to_latex
from training.experiments.tables import Table
from training.run import Run
from training.runs import list_runs

pytestmark = pytest.mark.usefixtures("queue")


def rows(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_regions_goes_on_past_a_failure_and_skips_what_is_finished(store, tmp_path, discs, ocubox):
    add_discs(store, tmp_path / "few & far", "vw", each=1)
    folder = store.folder / "experiments" / "regions"
    first = ocubox("experiment", store.folder, "regions", "--model", "hog-svm", fails=True)
    assert first.stdout.count("To do") == 6 and "3 of 6 runs failed" in first.stderr

    iris, periocular = rows(folder, "wilcoxon")
    assert (iris["Images"], iris["Release"], iris["Seeds"]) == ("6", "experiment-regions", "0")
    assert "CPU" in iris["Hardware"] and float(iris["Together"]) > 0.5
    assert periocular["Region"] == "periocular" and float(periocular["Holm p"]) >= float(periocular["p"])
    assert float(rows(folder, "cost")[0]["ms an image, apart"]) >= 0
    assert r"\toprule" in (folder / "tables" / "iou.tex").read_text("utf-8")
    page = html.parse(folder / "report.html").getroot()
    assert "label more images" in page.find_class("problems")[0].text_content()
    assert page.xpath("//circle") and page.find_class("case")
    assert not page.xpath("//image | //script | //*[@href or @src]")

    logs, figures = [run.log_path.read_text() for run in list_runs(store)], rows(folder, "iou")
    for entry in discs:  # the release, not today's labels, is what it goes on with
        say(store, entry.image, [mark._replace(box=Box(0, 0, 4, 4)) for mark in entry.marks])
    second = ocubox("experiment", store.folder, "regions", "--show-eyes", fails=True)
    assert second.stdout.count("Finished in") == 3
    assert [run.log_path.read_text() for run in list_runs(store)] == logs and rows(folder, "iou") == figures
    links = html.parse(folder / "report.html").xpath("//@href | //@src")
    assert links and all(link.startswith("data:image/jpeg;") for link in links)
    refusal = ocubox("experiment", store.folder, "regions", "--epochs", "2", fails=True)
    assert "another choice of epochs" in refusal.stderr


def test_sensors_keeps_a_person_on_one_side_across_databases(store, tmp_path, ocubox):
    add_discs(store, tmp_path / "near")
    add_discs(store, tmp_path / "far", sides=("test", "train", "train", "test", "val"))
    result = ocubox("experiment", store.folder, "sensors", "--model", "daugman")
    folder = store.folder / "experiments" / "sensors"
    assert "2 subjects stood on several sides" in result.stderr
    assert [(row["Trained on"], row["Tested on"]) for row in rows(folder, "inter-sensor")] == [
        ("near", "far"),
        ("far", "near"),
    ]
    combined = rows(folder, "all-databases-combined")
    assert [row["Images"] for row in combined] == ["6", "6", "12"]
    assert all(float(row["daugman"]) > 0.8 for row in combined + rows(folder, "intra-sensor"))
    learnt = {s.subject for s in Run(store.runs / "sensors-all-databases-daugman-iris").samples}
    tested = {
        caption.split("/")[1] for caption in html.parse(folder / "report.html").xpath("//figcaption/text()")
    }
    assert len(tested) == 2 and learnt.isdisjoint(tested)


def test_sensors_combined_learns_from_both_and_is_scored_on_each(store, tmp_path, ocubox):
    add_discs(store, tmp_path / "nd", sensors=("ad", "lg"))
    ocubox("experiment", store.folder, "sensors", "--model", "daugman")
    combined = rows(store.folder / "experiments" / "sensors", "sensors-combined")
    assert [(row["Tested on"], row["Images"]) for row in combined] == [("nd ad", "6"), ("nd lg", "6")]
    assert all(float(row["daugman"]) > 0.8 for row in combined)
    learnt = Run(store.runs / "sensors-nd-all-sensors-daugman-iris").samples
    assert {Path(sample.path).parts[-3:-1] for sample in learnt if sample.split == "train"} == {
        (sensor, subject) for sensor in ("ad", "lg") for subject in "ac"
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_large_latex_table_fits_its_page(tmp_path):
    cells = ["[é] a_b&{c}\\~^<>|%$#", "*0.9 ± 0.1", *["0.1234"] * 12]
    (tmp_path / "page.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,graphicx}\\begin{document}\n"
        + to_latex(Table("t", "T", "", cells, [cells] * 200, 1), {"Release": "50%"})
        + "\\end{document}",
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "page"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log and b"too large" not in log


def test_names_stay_text_in_csv_and_latex():
    table = Table("t", "T", "", ["Database", "Difference", "AP"], [["=a_b&{c}\\", "-0.0100", "-"]], 1)
    assert to_csv(table, {"Release": "@r"}).decode().splitlines()[1] == "'=a_b&{c}\\,-0.0100,,'@r"
    assert r"=a\_b\&\{c\}\textbackslash{} & -0.0100 & -- \\" in to_latex(table, {})
