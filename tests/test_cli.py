"""What every command shares."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from dataset.cancelling import doing, heed
from ocubox import terminal
from ocubox.cli import cli
from tests.support import write_image

ROOT = Path(__file__).parents[1]


def test_the_manual_lists_every_command():
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in cli.list_commands(None) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_the_manuals_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from ocubox.cli import cli; cli(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "PySide6", "cv2", "onnxruntime", "sqlalchemy"} & set(loaded)


def test_a_failure_is_one_sentence_on_standard_error(tmp_path, ocubox):
    result = ocubox("status", tmp_path, fails=True)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "ocubox add" in result.stderr


def test_a_name_in_another_encoding_is_refused_in_words(tmp_path, ocubox):
    folder = write_image(tmp_path / "eyes" / "a.png").parent
    result = ocubox("add", tmp_path / "project", folder, "--name", "caf\udce9", fails=True)
    assert "not valid Unicode" in result.stderr


def test_only_a_step_that_lasts_shows_its_progress(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with terminal.progress_bar() as progress:
        for step, now[0] in (("Quick", 0), ("Quick", 0.9), ("Slow", 1), ("Slow", 2.1)):
            progress(step, 3, 8)
    shown = capsys.readouterr().err
    assert "Quick" not in shown and "Slow" in shown and "3/8" in shown


def test_work_with_nothing_to_count_shows_its_name_until_it_ends(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with terminal.progress_bar():
        with doing("Splitting"):
            for now[0] in (0, 2):
                heed()
        assert "Splitting [" in capsys.readouterr().err
    assert not capsys.readouterr().err  # the line was cleared before any result could be printed
