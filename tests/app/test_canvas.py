from annotator.canvas import Canvas
from annotator.scene import Scene
from dataset.boxes import Region
from dataset.revisions import Verdict
from tests.app.driving import drag, press, settle
from tests.support import add_images, entry_of, eye, say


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


def test_the_next_image_is_painted_ahead_just_as_it_would_be_later(qtbot, app, store, images, monkeypatch):
    say(store, images[1], eye(), Verdict.DRAFT)
    painted, paint = [], Scene.paint
    monkeypatch.setattr(Scene, "paint", lambda scene, painter: painted.append(scene) or paint(scene, painter))
    app.reload()
    qtbot.waitUntil(lambda: any(scene.marks for scene in painted))
    painted.clear()
    press(app.window, "D")
    copied = app.canvas.grab().toImage()
    assert app.path == "b.png" and not painted
    app.wait()
    qtbot.waitUntil(lambda: any(not scene.marks for scene in painted))  # c.png has taken its place
    painted.clear()
    assert app.canvas.grab().toImage() == copied and painted


def test_boxes_that_change_after_being_painted_ahead_are_shown_as_they_are(app, images):
    press(app.window, "D")
    app.wait()
    bare = app.canvas.grab().toImage()
    app.press("A")
    app.window.workspace.record("Draw", [images[1].revise([], "first", Verdict.DRAFT, eye())])
    press(app.window, "D")
    assert app.path == "b.png" and app.canvas.grab().toImage() != bare
