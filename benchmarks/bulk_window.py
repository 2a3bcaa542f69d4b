"""Times a dataset lead's bulk work through the real window, and how lively the window stays meanwhile.

    python -m benchmarks.bulk_window CACHE [--images 161590]

Each step fills in its dialog and presses the button. `Stall` is the longest that the window's thread was kept from its
events, and `Cancel` the longest that a press of Cancel would have waited.
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import click
from PySide6.QtWidgets import QDialog, QPushButton

from annotator import launch
from annotator.parts.form import Form
from annotator.tasks import Tasks
from benchmarks.data import LAYOUT, first_half, labels_of, make_images
from benchmarks.interaction_app import idle, longest_gap, wait
from benchmarks.learning import ocubox
from benchmarks.volunteer import SCREEN
from dataset import entries
from dataset.apart import apart
from dataset.bulk import collect_seldom, no_collection
from dataset.cancelling import watched_by
from dataset.progress import Progress, quiet
from dataset.project import create_project, open_project
from training.predictions import store_predictions
from training.run import Run, State, Status


class Lead:
    def __init__(self, project: Path) -> None:
        collect_seldom()  # as the `ocubox` command does
        self.window = launch.start(project)
        self.window.resize(*SCREEN)
        self.workspace = self.window.workspace
        self.workspace.prefiller.enable(False)
        self.tab = self.window.view.show_tab("Dataset")
        self.tasks: list[list[float]] = []
        """For each, when it looked whether it was cancelled."""
        self.unfinished, self.counting = 0, False
        self.workspace.tasks.start = self._start

    def _start(self, title: str, work: Callable, *rest: Callable, **options: object) -> object:
        if options.get("modest") and not self.counting:
            return Tasks.start(self.workspace.tasks, title, work, *rest, **options)

        def noted(progress: Callable) -> object:
            self.tasks.append(looks := [time.monotonic()])
            with watched_by(lambda *report: looks.append(time.monotonic()) or progress(*report)) as watched:
                result = work(watched)
            watched("", 0, 0)
            self.unfinished -= 1
            return result

        self.unfinished += 1
        return Tasks.start(self.workspace.tasks, title, noted, *rest, **options)

    @property
    def dialog(self) -> QDialog | None:
        return next((one for one in self.tab.findChildren(QDialog) if one.isVisible()), None)

    def press(self, text: str) -> QDialog | None:
        buttons = (self.dialog or self.tab).findChildren(QPushButton)
        next(one for one in buttons if one.text() == text and one.isVisible()).click()
        return self.dialog

    def command(self, title: str) -> QDialog | None:
        next(one for one in self.tab.commands if one.title == title).attempt()
        return self.dialog

    def go_to(self, page: str) -> object:
        shown = self.tab.show_page(page)
        wait(lambda: self.workspace.tasks.idle)
        return shown

    def time(self, title: str, action: Callable[[], object], counting: bool = False) -> None:
        """Until the work that was asked for has ended, or else a page's `counting`."""
        tasks, self.tasks = self.workspace.tasks, []
        wait(lambda: tasks.idle)
        self.counting = counting
        idle(300)
        beats = [time.monotonic()]
        action()
        wait(
            lambda: beats.append(time.monotonic()) or (tasks.idle if counting else not tasks.running), 5, 3600
        )
        self.counting = False
        refusal = isinstance(self.dialog, Form) and self.dialog.problem.text()
        if refusal or self.unfinished:
            raise click.ClickException(f"{title} failed: {refusal or self.window.notifier.text}")
        cancel = f"{max(map(longest_gap, self.tasks)):.2f}" if self.tasks else ""
        click.echo(f"| {title} | {beats[-1] - beats[0]:.1f} | {1000 * longest_gap(beats):.0f} | {cancel} |")

    def submit(self, title: str) -> None:
        self.time(title, self.dialog.action.click)


def finish(project: Path, name: str, progress: Progress) -> None:
    """As if the run had trained, and had found each test image's label."""
    with no_collection(), open_project(project) as store:
        run, tested = Run(store.runs / name), entries.iterate(store, entries.Selection(splits=("test",)))
        run.model_path.touch()
        store_predictions(
            run, {e.image.hash: [m._replace(score=e.image.id % 97 / 97) for m in e.marks] for e in tested}
        )
        run.set_state(State(Status.FINISHED))


def work_through(lead: Lead, images: Path, work: Path) -> None:
    lead.time("Add the folder", lambda: lead.workspace.add_folder(images, layout=LAYOUT))
    ocubox("learn", lead.workspace.store.folder, "--no-automatic")
    lead.go_to("Team")
    dialog = lead.press("Hand out…")
    dialog.volunteer.setText("volunteer")
    dialog.out.text.setText(str(work / "handout"))
    lead.submit("Hand out every image")
    ocubox("import", work / "handout", first_half(images, work / "half.csv"))
    lead.press("Merge…").folder.text.setText(str(work / "handout"))
    lead.submit("Merge labels for half of them")

    lead.press("Import…").source.text.setText(str(labels_of(images)))
    lead.submit("Preview a CSV of all")
    lead.submit("Import it")
    lead.press("Split…")
    lead.submit("Split")
    lead.press("Export…").format.setCurrentText("COCO")
    lead.submit("Export as COCO")
    lead.press("Import…").source.text.setText(str(lead.workspace.store.folder / "exports" / "coco"))
    lead.submit("Preview that export")
    lead.dialog.close()

    lead.go_to("Problems").thorough.setChecked(False)
    lead.time("Check, without reading images", lambda: lead.press("Check"))
    lead.time("Count for the Databases page", lambda: lead.tab.show_page("Databases"), counting=True)
    lead.time("Count for the Team page", lambda: lead.tab.show_page("Team"), counting=True)
    lead.press("Ask for second opinions…")
    lead.submit("Ask for second opinions")
    lead.go_to("Releases")
    lead.press("Freeze a release…").name.setText("first")
    lead.submit("Freeze a release")
    lead.time("Compare it with today", lambda: lead.press("Compare with"))
    lead.time("Back up", lambda: lead.command("Back up now"))

    train = lead.window.view.show_tab("Train")
    with patch("training.jobs.submit"):
        lead.time("Prepare a run", train.form.train.click)
    wait(lambda: train.details)
    train.details.turn_to(train.details.log)
    apart(partial(finish, lead.workspace.store.folder, "ocunet-1"), quiet)
    wait(lambda: train.runs.selected[0].finished)
    lead.time("Score it, from stored predictions", lambda: train.details.turn_to(train.details.results))
    lead.window.view.show_tab("Dataset")

    lead.command("Forget a subject…").subject.setText("s000001")
    with patch("annotator.dataset_tab.project_dialogs.ask", return_value=True):
        lead.submit("Forget a subject")
    lead.dialog.close()
    lead.go_to("Databases")
    lead.press("Remove…")
    lead.submit("Remove the database")


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--images", default=161_590, show_default=True)
def main(cache: Path, images: int) -> None:
    folder = make_images(cache, images)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        os.environ["OCUBOX_HOME"] = scratch
        create_project(project := Path(scratch, "project")).close()
        lead = Lead(project)
        click.echo(f"| At {images:,} images | Seconds | Stall, ms | Cancel, s |\n|---|---|---|---|")
        work_through(lead, folder, Path(scratch))
        lead.window.close()


if __name__ == "__main__":
    main()
