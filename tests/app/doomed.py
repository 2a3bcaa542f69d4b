"""A volunteer's first day, in a process of its own that is killed at the end. Arguments: a folder of images."""

import json
import os
import sys
from pathlib import Path

from PySide6.QtTest import QTest
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from annotator import launch
from annotator.annotate.scope import ALL
from tests.app.driving import Volunteer, drop, settle


def main(folder):
    qt_api.set_qt_api("pyside6")
    qtbot, window = QtBot(None), launch.start()
    assert QTest.qWaitForWindowActive(window)
    QTest.keyClicks(window.welcome.name, " Ada  L ")
    drop(window, folder)
    settle(qtbot, window)
    app = Volunteer(qtbot, window)
    app.filter(ALL)
    seen = {"proposed": app.boxes}
    app.press("M", "Return")
    x1, y1, x2, y2 = dict(app.boxes)["iris"]
    app.drag((x2, (y1 + y2) / 2, x2 + 12, (y1 + y2) / 2))
    seen["corrected"], seen["was"] = app.boxes, (x1, y1, x2, y2)
    app.press("Return", "N", "Q", "Left")
    seen["unconfirmed"] = app.boxes
    for title in ("Review", "Dataset", "Train", "Annotate"):
        window.view.show_tab(title)
        settle(qtbot, window)
    qtbot.waitUntil(
        lambda: app.canvas.sheet.image.id in window.preferences.get(app.tab.place_key, ()), timeout=30_000
    )
    window.preferences.flush()
    seen |= {"status": window.view.status.safety.text(), "torch": "torch" in sys.modules}
    print(json.dumps(seen), flush=True)
    sys.stdin.read()
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
