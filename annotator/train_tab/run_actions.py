"""What can be done with the selected runs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from annotator.commands import Command
from annotator.train_tab.run_list import RunList
from annotator.widgets import ask
from annotator.workspace import Workspace
from dataset.databases import list_databases
from prefill.fill import use_model
from training import jobs
from training.manifest import with_todays_paths
from training.run import Run
from training.runs import databases_of, delete_runs, save_model


class RunActions:
    def __init__(
        self, workspace: Workspace, parent: QWidget, runs: RunList, changed: Callable[[], None]
    ) -> None:
        self._workspace, self._parent, self._runs, self._changed = workspace, parent, runs, changed

        def one_finished() -> bool:
            return [seen.finished for seen in runs.selected] == [True]

        def stopped() -> bool:
            return bool(runs.selected) and not any(seen.active for seen in runs.selected)

        self.commands = [
            Command("Cancel run", (), self._cancel, lambda: any(seen.active for seen in runs.selected)),
            Command("Resume", (), self._resume, lambda: any(seen.resumable for seen in runs.selected)),
            Command("Compare all", (), self._compare, lambda: len(self._comparable()) > 1),
            Command("Use for pre-fill…", (), self._prefill, one_finished),
            Command("Save as ONNX…", (), self._save, one_finished),
            Command("Delete…", (), self._delete, stopped),
        ]

    def _start(
        self, title: str, work: Callable[[], object], done: Callable[[], object] = lambda: None
    ) -> None:
        self._workspace.tasks.start(title, lambda progress: work(), lambda result: done(), self._changed)

    def _cancel(self) -> None:
        runs = [seen.run for seen in self._runs.selected if seen.active]
        self._start("Cancelling", lambda: list(map(Run.cancel, runs)))

    def _resume(self) -> None:
        runs = [seen.run for seen in reversed(self._runs.selected) if seen.resumable]
        store, notifier = self._workspace.store, self._workspace.notifier
        if notifier.text.startswith(tuple(f"{run.name}: " for run in runs)):  # why it stopped
            notifier.hide()
        self._start("Resuming", lambda: jobs.submit(*(with_todays_paths(store, run) for run in runs)))

    def _comparable(self) -> set[str]:
        return {seen.run.name for seen in self._runs.items if seen.finished and not seen.run.settings.quick}

    def _compare(self) -> None:
        self._runs.select(self._comparable())

    def _prefill(self) -> None:
        (seen,), workspace = self._runs.selected, self._workspace
        run = Run(seen.run.folder)

        def confirm(names: list[str]) -> None:
            where = ", ".join(names) or "every database"
            details = "Its boxes replace the proposals. Labels are not touched."
            if seen.regions != "both":
                details += f" It proposes {seen.regions} boxes only."
            if ask(self._parent, f"Pre-fill {where} with {run.name}?", "Use it", details):
                self._start(f"Switching to {run.name}", lambda: switch(names), lambda: switched(where))

        def switch(names: list[str]) -> None:
            for database in list_databases(workspace.store, names):
                use_model(workspace.store, database, run.folder)

        def switched(where: str) -> None:
            workspace.reload()
            workspace.notifier.inform(f"{run.name} now pre-fills {where}.")

        workspace.tasks.fetch(self, lambda: databases_of(workspace.store, run), confirm)

    def _save(self) -> None:
        run = self._runs.selected[0].run
        suggested = str(Path.home() / f"{run.name}.onnx")
        if file := QFileDialog.getSaveFileName(self._parent, "Save as ONNX", suggested, "ONNX (*.onnx)")[0]:
            inform = self._workspace.notifier.inform
            self._start("Saving", lambda: save_model(run, Path(file)), lambda: inform(f"Saved {file}."))

    def _delete(self) -> None:
        runs = [seen.run for seen in self._runs.selected]
        what = runs[0].name if len(runs) == 1 else f"{len(runs)} runs"
        if ask(self._parent, f"Delete {what}?", "Delete", "Models, checkpoints and logs go for good."):
            self._start("Deleting", partial(delete_runs, self._workspace.store, runs))
