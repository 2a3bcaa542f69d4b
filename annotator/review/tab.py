"""The Review tab."""

import time

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from annotator.commands import Command, bind
from annotator.editing.undo import Step
from annotator.hint_bar import HintBar
from annotator.review.advice import Advice
from annotator.review.chooser import Chooser
from annotator.review.close_up import CloseUp
from annotator.review.grid import Grid
from annotator.review.learning_dialog import LearningDialog
from annotator.review.page import Tile
from annotator.review.pager import Pager
from annotator.review.sources import Source
from annotator.tasks import one_shot
from annotator.widgets import button, column, label, row
from annotator.workspace import Workspace
from dataset.words import counted

GLANCE = 0.3
"""Seconds for which a page is on screen before Enter counts. A key pressed twice must not accept the next one."""

POINTER_HELP = (
    ("Drag on an image", "Redraw or adjust a box, right on the page"),
    ("Click", "Pull the image out, to see all of it"),
    ("Right-click", "Leave the image for later, or take it back in"),
)
_ENTER = ("Return", "Enter")
_GUIDES = {
    False: "Drag on an image to mend it  ·  Click to enlarge  ·  Right-click to leave for later",
    True: "Solid boxes are labels  ·  Drag to mend one  ·  Click to enlarge",
}
_RETRY_MILLISECONDS = 400


class ReviewTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._notice = ""
        self.pager = Pager(workspace, self)
        self.chooser = Chooser(workspace)
        self.grid = Grid(workspace.notifier)
        self.close_up = CloseUp(workspace, self._toggle_left)
        self.advice = Advice(workspace, "Annotate")
        self.pointer_help = POINTER_HELP
        self.commands = [*self._page_commands(), *self.close_up.commands]
        self._hints = HintBar(self.commands)
        self._guide = label(role="muted")
        self._guide.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        self._guide.setMinimumWidth(1)
        self._stage = QStackedWidget()
        self._stage.addWidget(self.grid)
        self._stage.addWidget(self.close_up)
        bind(self._stage, self.commands)  # on the tab, they would take the keys of an open drop-down list
        self.renew = button("Show better proposals (G)", self.pager.renew, "primary")
        self.settings = button("Learning settings", self._show_settings, "quiet")
        for each in (self.renew, self.settings):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        top, foot = row(self.chooser, self.renew, self.advice, self.settings), row(self._hints, self._guide)
        top.setContentsMargins(12, 6, 12, 6)
        top.setStretch(2, 1)
        top.addStrut(self.renew.sizeHint().height())  # so that the tiles stay put when it appears
        foot.setContentsMargins(0, 0, 12, 0)
        foot.setStretch(0, 1)
        self.setLayout(column(top, self._stage, foot, spacing=0))
        self.setFocusProxy(self.grid)
        self._retry = one_shot(self, self._look_for_more, _RETRY_MILLISECONDS)

        self.chooser.chosen.connect(self._start)
        self.pager.changed.connect(self._refresh)
        self.grid.pulled.connect(self._pull)
        self.grid.left.connect(self._toggle_left)
        self.close_up.finished.connect(lambda: self._pull(None))
        self.close_up.warned.connect(workspace.notifier.inform)
        self.close_up.changed.connect(self._hints.refresh)
        workspace.stepped.connect(self._follow)
        workspace.learning.changed.connect(self._refresh_ending)
        workspace.learning.proposals_changed.connect(self.pager.proposals_changed)
        workspace.databases_changed.connect(self._databases_changed)
        for signal in (workspace.labels_changed, workspace.proposed, workspace.images_arrived):
            signal.connect(lambda *_: self._retry.isActive() or self._retry.start())
        workspace.closing.connect(self._retry.stop)

    @property
    def _tiles(self) -> list[Tile]:
        """Those on screen."""
        return self.pager.page.tiles if self.pager.page and not self.close_up.tile else []

    @property
    def _ended(self) -> bool:
        return self.pager.page is not None and not self.pager.page.tiles

    def showEvent(self, event: QShowEvent) -> None:
        """A page that was out of sight is made again, unless it has work on it."""
        page = self.pager.page
        mended = page and any(tile.sheet.standing.draft and not tile.left for tile in page.tiles)
        if self.chooser.audits:
            self._look_for_more()
        elif not (event.spontaneous() or mended or self.close_up.tile):
            self.chooser.choose()

    def _page_commands(self) -> list[Command]:
        def on_page() -> bool:
            return bool(self._tiles) and not self.grid.dragging

        def has_open() -> bool:
            return on_page() and any(tile.open for tile in self._tiles)

        def away() -> bool:
            return not (self.close_up.tile or self.grid.dragging)

        def to_annotate() -> None:
            self._workspace.tab_requested.emit("Annotate")

        def go_on() -> bool:
            return self._ended and not self.chooser.audits and self._workspace.learning.waiting.annotate > 0

        return [
            Command("Accept the page", _ENTER, self._accept, has_open, "Accept the page"),
            Command("Next page", _ENTER, self._accept, lambda: on_page() and not has_open(), "Next page"),
            Command("Go on in Annotate", _ENTER, to_annotate, go_on, "Go on in Annotate"),
            Command(
                "Previous page",
                ("PgUp",),
                self.pager.back,
                lambda: away() and self.pager.has_past,
                "Previous page",
            ),
            Command(
                "Update this page's proposals",
                ("G",),
                self.pager.renew,
                lambda: on_page() and self.pager.outdated,
            ),
            Command("Give up the drag", ("Esc",), self.grid.let_go, lambda: self.grid.dragging),
            Command("Go to Annotate", ("A",), to_annotate, away),
            Command("Learning settings…", (), self._show_settings, lambda: bool(self._workspace.databases)),
        ]

    def _accept(self) -> None:
        page, shown_at = self.pager.page, self.grid.shown_at
        if page is None or shown_at is None or time.monotonic() - shown_at < GLANCE:
            return
        self._workspace.record("Accept a page", page.acceptances())
        self.pager.forward()

    def _pull(self, tile: Tile | None) -> None:
        widget = self.close_up if tile else self.grid
        self._stage.setCurrentWidget(widget)
        self.close_up.show_tile(tile)
        self.setFocusProxy(widget)
        if self.isVisible():
            widget.setFocus()
        self._refresh()

    def _toggle_left(self, tile: Tile) -> None:
        if not tile.sheet.standing.flagged:
            title = "Take back in" if tile.left else "Leave for later"
            self._workspace.record(title, [tile.leaving(not tile.left)])

    def _start(self, source: Source | None, notice: str) -> None:
        self._notice = notice
        self.pager.start(source)

    def _follow(self, step: Step) -> None:
        if step.tab != "Review":
            return
        if self.close_up.sheet and step.image_ids != [self.close_up.sheet.image.id]:
            self._pull(None)
        if not self.pager.follow(step):
            self._workspace.notifier.inform(step.news)

    def _databases_changed(self) -> None:
        if self.isVisible():
            self.pager.proposals_changed()
            self._retry.start()
        else:
            self.pager.start_over()

    def _look_for_more(self) -> None:
        if self.isVisible() and self._ended and not self.pager.failure:
            self.pager.look_again()

    def _show_settings(self) -> None:
        if self._workspace.databases:
            chosen = next(iter(self.chooser.databases), self._workspace.learning.latest)
            LearningDialog(self._workspace, self, chosen).open()

    def _refresh_ending(self) -> None:
        if self._ended:
            self._refresh()

    def _refresh(self) -> None:
        audits, pulled = self.chooser.audits, self.close_up.sheet
        tiles = self.pager.page.tiles if self.pager.page else []
        if pulled and self.close_up.tile not in tiles:
            self._pull(None)
            return
        self._workspace.learning.on_page = [tile.sheet.image.id for tile in tiles if not tile.left]
        self.grid.audits = audits
        self.grid.show_page(self.pager.page, self._message())
        self.renew.setVisible(self.pager.outdated and not pulled)
        self._guide.setText(pulled.image.path if pulled else _GUIDES[audits] if self._tiles else "")
        self._hints.refresh()

    def _message(self) -> str:
        workspace = self._workspace
        if not self._ended:
            return self._notice or "Getting the page ready…"
        if self.pager.failure:
            return self.pager.failure
        if self.chooser.audits:
            return (
                "That was the last of these labels." if self.pager.has_past else "There are no such labels."
            )
        if not workspace.databases:
            return "Add a folder of eye images first, with File > Add."
        annotate, review, rest = workspace.learning.waiting
        if annotate:
            return f"No page is waiting. {counted(annotate, 'image')} to look at one by one in Annotate: press Enter."
        if review and not workspace.prefiller.enabled:
            return "No image has a proposal. Turn on Edit > Propose boxes in the background."
        if review:
            return "No page is waiting. The images that are left are in other databases, or cannot be read."
        return "{}. {}".format(*rest.words) if rest and not rest.skipped else "No page is waiting."
