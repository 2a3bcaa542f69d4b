"""The Annotate tab: one image at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from annotator.annotate.caption import Caption
from annotator.annotate.ending import Ending, ways_on
from annotator.annotate.filter_bar import FilterBar
from annotator.annotate.guidance import Guidance, guide
from annotator.annotate.instructions import InstructionsPanel
from annotator.annotate.progress import ProgressLine
from annotator.annotate.queue_list import QueueList
from annotator.annotate.scope import FILTERS, Scope
from annotator.annotate.verdicts import image_commands
from annotator.annotate.walk import AHEAD, BEHIND, Walk
from annotator.canvas import Canvas
from annotator.canvas_commands import POINTER_HELP
from annotator.commands import Command, bind
from annotator.editing.undo import Step
from annotator.frames import FolderGone
from annotator.hint_bar import HintBar
from annotator.review.advice import Advice
from annotator.tasks import one_shot
from annotator.widgets import column, label, row
from annotator.workspace import Workspace

_SIDE_WIDTH = 250
_DECODED_AHEAD = 3
_REMEMBER_MILLISECONDS = 2000
_RELIST_MILLISECONDS = 30  # the image is painted first


class AnnotateTab(QWidget):
    pointer_help = POINTER_HELP

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.place_key = f"place in {workspace.store.folder}"
        self._overtaken = False  # work in another tab has put the queue out of date
        self._folder_gone = False
        scope, resume_at = self._remembered()
        self.walk = Walk(workspace, scope, self)
        self.canvas, self.caption, self.list = Canvas(workspace), Caption(), QueueList()
        self.ending = Ending(self.canvas)
        self.filters, self.progress = FilterBar(workspace, scope), ProgressLine(workspace, scope)
        self.instructions = InstructionsPanel(workspace)
        verdicts = image_commands(self)
        self.commands = [*verdicts, *self.canvas.commands]
        # In this order, arrows nudge a selected box, and otherwise go to another image.
        bind(self.canvas, [*self.canvas.commands, *verdicts])
        undo = Command("Undo", ("Ctrl+Z",), workspace.undo, lambda: bool(workspace.undo_stack.done), "Undo")
        self.hints = HintBar(self.canvas.commands, [*(each for each in verdicts if each.hint), undo])
        self._lay_out()

        self._relist = one_shot(self, self._show_list, _RELIST_MILLISECONDS)
        self._remember = one_shot(self, self._save_place, _REMEMBER_MILLISECONDS)
        bind(self.filters.search, [Command("Back to the image", ("Esc",), self.canvas.setFocus)])
        self.walk.moved.connect(self._show_sheet)
        self.walk.changed.connect(self._show_around)
        self.canvas.changed.connect(self._show_state)
        self.list.chosen.connect(self.walk.visit)
        self.list.chosen.connect(lambda: self.canvas.setFocus())
        self.filters.chosen.connect(self.begin)
        self.filters.finished.connect(self.canvas.setFocus)
        self.progress.counted.connect(self._show_ending)
        workspace.edited.connect(self._note_edits)
        workspace.stepped.connect(self._show_step)
        workspace.images_requested.connect(self._show_listed)
        workspace.databases_changed.connect(self._databases_changed)
        workspace.tasks.changed.connect(self._show_ending)
        workspace.closing.connect(self._save_place)
        self.walk.begin(scope, resume_at)

    def begin(self, scope: Scope) -> None:
        self.filters.show_scope(scope)
        self.progress.show_scope(scope)
        self.walk.begin(scope)

    def warn(self, text: str) -> None:
        self.caption.say(Guidance("Not confirmed", "bad", text))

    def start_search(self) -> None:
        self.filters.search.setFocus()
        self.filters.search.selectAll()

    def show_history(self) -> None:
        from annotator.annotate.history_dialog import HistoryDialog

        if self.canvas.sheet:
            HistoryDialog(self.workspace, self, self.canvas.sheet).open()

    def showEvent(self, event: QShowEvent) -> None:
        walk = self.walk
        if self._overtaken and walk.scope.to_do:
            begun = walk.sheet and (walk.sheet.standing.draft or not walk.scope.triaged)
            walk.begin(walk.scope, walk.queue.current if begun else None)
        self._overtaken = False
        walk.pause(False)

    def hideEvent(self, event: QHideEvent) -> None:
        self.walk.pause(True)

    def _lay_out(self) -> None:
        top = row(self.filters, self.progress, margin=8)
        top.setStretch(1, 1)
        side = QWidget()
        side.setFixedWidth(_SIDE_WIDTH)
        side.setLayout(column(label("Queue", "heading"), self.list, self.instructions, margin=12, spacing=6))
        self.canvas.setLayout(column(self.ending))
        middle = row(column(self.caption, self.canvas, spacing=0), side, spacing=0)
        advice = Advice(self.workspace)
        advice.setContentsMargins(12, 0, 12, 0)
        whole = column(top, middle, advice, self.hints, spacing=0)
        whole.setStretch(1, 1)
        self.setLayout(whole)
        self.setFocusProxy(self.canvas)

    def _show_sheet(self) -> None:
        self.canvas.show_sheet(self.walk.sheet)
        self._show_ending()

    def _show_state(self) -> None:
        sheet = self.canvas.sheet
        if sheet is None:
            self.caption.say(Guidance("", "muted", ""))
        elif self.canvas.problem:
            self._folder_gone = isinstance(self.canvas.problem, FolderGone)
            advice = (
                "Waiting for the images."
                if self._folder_gone
                else "Press D to skip it, or X to set it aside."
            )
            self.caption.say(Guidance("Not shown", "bad", advice))
        else:
            if self._folder_gone and self.canvas.ready:
                self._folder_gone = False
                self.workspace.prefiller.restart()
                self.walk.sort()
            self.caption.say(guide(sheet, self.workspace.prefiller.expects(sheet.image)))
        self.hints.refresh()
        if not self._relist.isActive():
            self._relist.start()

    def _show_around(self) -> None:
        walk = self.walk
        self.canvas.prepare([*walk.near(0, _DECODED_AHEAD), *walk.near(1, 0)])
        self.canvas.follow()
        if walk.sheet:
            self.instructions.show_regions(walk.sheet.database.regions)
        self._show_list()
        if not self._remember.isActive():
            self._remember.start()

    def _show_list(self) -> None:
        self.list.show_sheets(self.walk.near(BEHIND, AHEAD), self.walk.sheet)

    def _show_ending(self) -> None:
        walk, workspace = self.walk, self.workspace
        scope = walk.scope
        if walk.sheet is None and walk.failure:
            self.ending.say("The project cannot be read just now", str(walk.failure))
        elif walk.queue.current is not None or not walk.ended:
            self.ending.hide()
        elif workspace.tasks.running and not walk.queue.ids and not self.progress.total:
            self.ending.say("Looking for images…")
        elif not workspace.databases:
            text = "Drop a folder of eye images on this window. The images stay where they are."
            self.ending.say("This project has no images yet", text, [("Add a folder…", self._add)])
        elif walk.rest:
            self.ending.say(*walk.rest.words, ways_on(walk.rest, scope.filter, self._filter))
        elif scope.plain_work:
            self.ending.hide()  # until the rest is known
        else:
            work = Scope(scope.author, database=scope.database)
            heading = "That was the last one" if walk.queue.ids else "No image matches"
            self.ending.say(heading, "", [("Back to the work", partial(self.begin, work))])

    def _filter(self, name: str) -> None:
        self.begin(replace(self.walk.scope, filter=name))

    def _add(self) -> None:
        from annotator.dataset_tab.add_dialog import AddDialog

        AddDialog(self.workspace, self).open()

    def _note_edits(self) -> None:
        self._overtaken = not self.isVisible()

    def _show_step(self, step: Step) -> None:
        if self.isVisible() and self.walk.queue.current != step.image_ids[0]:  # or the zoom would be lost
            self.walk.visit(step.image_ids[0])

    def _show_listed(self, image_ids: Sequence[int], title: str) -> None:
        if image_ids:
            self.begin(
                Scope(self.workspace.author, title or "Chosen images", listed=tuple(dict.fromkeys(image_ids)))
            )

    def _databases_changed(self) -> None:
        scope = self.walk.scope
        if self._exists(scope.database):
            self.filters.show_scope(scope)
        else:
            self.begin(replace(scope, database=None))

    def _exists(self, database_id: int | None) -> bool:
        return database_id in (None, *(database.id for database in self.workspace.databases))

    def _remembered(self) -> tuple[Scope, int | None]:
        name, database, image_id = self.workspace.preferences.get(self.place_key, (None, None, None))
        if name in FILTERS and self._exists(database):
            return Scope(self.workspace.author, name, database), image_id
        return Scope(self.workspace.author), None

    def _save_place(self) -> None:
        scope = self.walk.scope
        if not (scope.listed or scope.search):
            self.workspace.preferences.set(
                self.place_key, [scope.filter, scope.database, self.walk.queue.current]
            )
