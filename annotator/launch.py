"""Starting Qt, or saying what this machine lacks. Qt itself would abort."""

import ctypes
import gc
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import resources
from dataset.errors import OcuboxError, lacks_library

if TYPE_CHECKING:
    from annotator.window import MainWindow

_REMEDY = "run it on a desktop or over `ssh -X`, or use the commands in `ocubox --help`, which need none."
_SWITCH_SECONDS = 0.0005
"""How long the window waits for another Python thread to yield. The default is ten times that."""


def run(project: Path | None = None, demo: bool = False) -> int:
    """Show the window until it is closed, on the given project or else where the user left off."""
    window = start(project, demo)
    from PySide6.QtWidgets import QApplication

    sys.excepthook = lambda kind, error, trace: window.notifier.fail(error)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # every edit is saved already
    return QApplication.exec()


def start(project: Path | None = None, demo: bool = False) -> "MainWindow":
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise OcuboxError(f"There is no display for Ocubox's window; {_REMEDY}")
    try:
        from PySide6.QtCore import qInstallMessageHandler
        from PySide6.QtGui import QIcon
        from PySide6.QtWidgets import QApplication

        from annotator.places import demo_project
        from annotator.preferences import Preferences
        from annotator.theme import THEMES, apply_theme
        from annotator.window import MainWindow
        from dataset.project import Outdated, open_at_once
    except ImportError as error:
        if ".so" not in str(error):
            raise
        raise lacks_library(error) from error

    gc.freeze()  # or each full collection would halt the window for 0.1 s, to look through the libraries
    qInstallMessageHandler(_explain_fatal)
    app = QApplication(["ocubox"])
    qInstallMessageHandler(None)
    sys.setswitchinterval(_SWITCH_SECONDS)
    store = None
    with suppress(Outdated):  # an upgrade waits for the window, which shows its progress
        store = demo_project(project) if demo else open_at_once(project, upgrade=False) if project else None
    preferences = Preferences()

    def follow_theme() -> None:
        apply_theme(preferences.get("theme", THEMES[0]))

    follow_theme()
    app.styleHints().colorSchemeChanged.connect(follow_theme)
    app.setWindowIcon(QIcon(str(resources.FOLDER / "icons" / "ocubox.svg")))
    window = MainWindow(preferences)
    if store:
        window.show_project(store)
    elif project or window.recent:
        window.open_project(project or window.recent[0])
    else:
        window.show_welcome()
    window.show()
    return window


def _explain_fatal(kind: Any, context: object, text: str) -> None:
    from PySide6.QtCore import QLibraryInfo, QtMsgType

    if kind != QtMsgType.QtFatalMsg:
        return
    display = (
        os.environ.get("QT_QPA_PLATFORM") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )
    message = f"Ocubox cannot open a window on the display '{display}'; {_REMEDY}"
    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        message = str(lacks_library(error))
    print(f"Error: {message}", file=sys.stderr, flush=True)
    os._exit(1)  # Qt aborts when this returns
