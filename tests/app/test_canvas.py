from annotator.canvas import Canvas
from dataset.boxes import Region
from tests.app.driving import drag, settle
from tests.support import add_images, entry_of


def test_a_canvas_edits_any_sheet_by_itself(qtbot, window, store, tmp_path):
    image = add_images(store, tmp_path / "eyes", ["a.png"])["a.png"]
    canvas = Canvas(window.workspace)
    qtbot.addWidget(canvas)
    canvas.resize(640, 480)
    canvas.show()
    canvas.show_sheet(window.workspace.sheet(entry_of(store, image)))
    qtbot.waitUntil(lambda: canvas.ready)
    drag(canvas, (8, 8, 56, 40))
    drag(canvas, (24, 16, 40, 32))
    canvas.repaint()
    canvas.sheet.confirm()
    settle(qtbot, window)
    assert {mark.region: mark.box for mark in entry_of(store, image).marks} == {
        Region.IRIS: (24, 16, 40, 32),
        Region.PERIOCULAR: (8, 8, 56, 40),
    }
