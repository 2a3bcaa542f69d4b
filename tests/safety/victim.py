"""A process to be killed. It loads what it needs, prints a line, and only then starts on its work."""

import os
import sys
from importlib import import_module
from pathlib import Path


def ready():
    print("ready", flush=True)


def command(*arguments):
    from ocubox.cli import cli

    for module in ("dataset.team.merging", "exports.exporting", "exports.importing", "prefill.fill"):
        import_module(module)
    import_module("prefill.fill")._SAVE_EVERY = 8
    ready()
    cli(arguments)


def migrate(project, scripts):
    from dataset import migrations
    from dataset.project import open_project

    import_module("alembic.command")
    migrations._FOLDER = Path(scripts)
    ready()
    open_project(Path(project)).close()


def train(run):
    import torch

    from training import checkpoint
    from training.worker import work

    import_module("training.detectors.ocunet")
    torch.set_num_threads(1)
    checkpoint.SECONDS_APART, checkpoint.MOST_OVERHEAD = (0, 0), 0.5
    ready()
    work(Path(run))


def annotate(project):
    """Labels by mouse and keys, and prints each revision's id once the window says that all is saved."""
    from PySide6.QtWidgets import QApplication

    from annotator.launch import start
    from dataset.saver import Safety
    from tests.app.driving import drag, press

    window = start(Path(project))
    window.activateWindow()
    workspace, tab, unsaid = window.workspace, window.view.show_tab("Annotate"), []
    workspace.edited.connect(unsaid.extend)

    def tell():
        if workspace.saver.status.safety == Safety.SAVED and unsaid:
            os.write(1, "".join(f"{revision.id}\n" for revision in unsaid).encode())
            unsaid.clear()

    workspace.save_status_changed.connect(tell)
    for number in range(25):
        while not (tab.canvas.seen and tab.walk.idle):
            QApplication.processEvents()
        if number == 0:
            ready()
        drag(tab.canvas, (8, 8, 56, 40))
        drag(tab.canvas, (24, 16, 40, 32))
        press(window, "Return")
        QApplication.processEvents()
    window.close()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    os._exit(0)
