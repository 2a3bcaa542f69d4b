"""The keys that say something about an image and move through the queue."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from annotator.annotate.guidance import ask_again
from annotator.commands import Command
from annotator.editing.opinion import OpinionSheet
from annotator.editing.sheet import Sheet
from dataset.boxes import Mark
from dataset.errors import UnreadableImage

if TYPE_CHECKING:
    from annotator.annotate.tab import AnnotateTab


def image_commands(tab: "AnnotateTab") -> list[Command]:
    walk, canvas = tab.walk, tab.canvas
    warned: tuple[Sheet, tuple[Mark, ...]] | None = None

    def sheet() -> Sheet:
        assert canvas.sheet is not None
        return canvas.sheet

    def editable() -> bool:
        return canvas.editable

    def sees_others() -> bool:
        return canvas.sheet is not None and not isinstance(canvas.sheet, OpinionSheet)

    def say(verdict: Callable[[Sheet], None]) -> None:
        if canvas.seen:
            verdict(sheet())
            walk.step(1)

    def confirm() -> None:
        nonlocal warned
        if not canvas.seen:
            return
        if sheet().settled:
            walk.step(1)
        elif not sheet().marks:
            tab.warn("There is no box yet. Drag one, or press N if the image shows no eye.")
        elif (missing := sheet().missing) and warned != (sheet(), sheet().marks):
            warned = sheet(), sheet().marks
            tab.warn(ask_again(sheet(), missing))
        else:
            say(Sheet.confirm)

    def flag() -> None:
        if sheet().standing.flagged:
            sheet().toggle_flag()
        else:
            say(Sheet.toggle_flag)

    def previous() -> Sheet | None:
        return walk.sheets.get(walk.queue.previous or 0)

    def can_copy() -> bool:
        return canvas.editable and not sheet().blind and bool((source := previous()) and source.marks)

    def copy() -> None:
        if source := previous():
            sheet().copy(source.marks, source.image.size)

    def can_give_up() -> bool:
        return sees_others() and (canvas.editable or isinstance(canvas.problem, UnreadableImage))

    def can_go_on() -> bool:
        return canvas.drag is None and walk.sheet is not None

    def can_go_back() -> bool:
        return canvas.drag is None and walk.queue.previous is not None

    command = partial(Command, menu="Image")
    return [
        command("Confirm and go on", ("Return", "Enter", "Space"), confirm, editable, "Confirm"),
        command("No eye", ("N",), partial(say, Sheet.mark_no_eye), editable, "No eye"),
        command("Unusable", ("X",), partial(say, Sheet.mark_unusable), can_give_up, "Unusable"),
        command(
            "Flag for a second look",
            ("F",),
            flag,
            lambda: canvas.sheet is not None and canvas.drag is None,
            "Flag",
            checked=lambda: bool(canvas.sheet and canvas.sheet.standing.flagged),
        ),
        command("Previous image", ("A", "Left", "PgUp"), partial(walk.step, -1), can_go_back, "Back", True),
        command("Next image", ("D", "Right", "PgDown"), partial(walk.step, 1), can_go_on, "Skip", True),
        command("Copy the previous image's boxes", ("C",), copy, can_copy, "Copy last"),
        command("History…", ("H",), tab.show_history, lambda: sees_others() and bool(sheet().history)),
        command("Search by name", ("Ctrl+F", "/"), tab.start_search),
        command("Review by the page", ("R",), partial(tab.workspace.tab_requested.emit, "Review")),
    ]
