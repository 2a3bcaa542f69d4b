"""Who has done what, how well they agree, and the ways to share out the work."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QDialog, QWidget

from annotator.parts.live_page import NOT_COUNTED, LivePage
from annotator.parts.table import Table
from annotator.parts.work import all_or_nothing, start_change, tell
from annotator.team.conflict_dialog import ConflictDialog
from annotator.team.dialogs import AskDialog, HandoutDialog, InstructionsDialog, MergeDialog
from annotator.widgets import STRETCH, button, column, label, row
from annotator.workspace import Workspace
from dataset.store import HANDOUT
from dataset.team.handouts import recall
from dataset.team.report import AGREEMENT_HEADER, VOLUNTEER_HEADER, TeamReport, report_on_team


class TeamPage(LivePage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Counting the team's work")
        self.report: TeamReport | None = None
        self.volunteers, self.agreement = Table(VOLUNTEER_HEADER), Table(AGREEMENT_HEADER)
        self.notes = label("Counting…", wrap=True)
        self.where = label(role="muted", wrap=True)
        self.settle = button("Settle conflicts…", lambda: ConflictDialog(workspace, self).open())
        self.recall = button("Recall their images", self._recall)
        dialogs: dict[str, Callable[[Workspace, QWidget], QDialog]] = {
            "Hand out…": HandoutDialog,
            "Merge…": MergeDialog,
            "Ask for second opinions…": AskDialog,
            "Instructions…": InstructionsDialog,
        }
        openers = [button(title, partial(self._open, dialog)) for title, dialog in dialogs.items()]
        self.setLayout(
            column(
                row(*openers, self.settle, STRETCH),
                self.where,
                row(label("Volunteers", "heading"), STRETCH, self.recall),
                self.volunteers,
                label("Agreement, from blind second opinions", "heading"),
                self.agreement,
                self.notes,
            )
        )
        self.volunteers.selectionModel().selectionChanged.connect(self._follow_selection)
        self.settle.setEnabled(False)
        self._follow_selection()

    def _open(self, dialog: Callable[[Workspace, QWidget], QDialog]) -> None:
        dialog(self.workspace, self).open()

    def read(self) -> tuple[TeamReport, str | None]:
        store = self.workspace.store
        return report_on_team(store, self.workspace.databases), store.setting(HANDOUT)

    def stopped(self) -> None:
        self.notes.setText(NOT_COUNTED)

    def present(self, found: tuple[TeamReport, str | None]) -> None:
        self.report, volunteer = found
        store = self.workspace.store
        if volunteer:
            self.where.setText(
                f"This is {volunteer}'s hand-out. Send the folder {store.folder} back to your lead."
            )
        elif store.on_server:
            self.where.setText(
                f"The project is on the server {store.engine.url.host}: everyone shares one queue."
            )
        else:
            self.where.setText("Hand-outs need no server. For one shared queue, see: ocubox move --help")
        self.volunteers.show_items(self.report.volunteer_rows())
        self.agreement.show_items(self.report.agreement_rows())
        self.notes.setText("\n".join(self.report.notes()))
        self.settle.setEnabled(self.report.conflicts > 0)
        self._follow_selection()

    def _holder(self) -> str | None:
        name = self.volunteers.current and self.volunteers.current[0]
        volunteers = self.report.volunteers if self.report else []
        return next((found.name for found in volunteers if found.name == name and found.handed_out), None)

    def _follow_selection(self) -> None:
        self.recall.setEnabled(self._holder() is not None)

    def _recall(self) -> None:
        if name := self._holder():
            start_change(
                self.workspace,
                "Recalling",
                all_or_nothing(self.workspace.store, partial(recall, self.workspace.store, name)),
                lambda count: tell(self.workspace, [f"{count:,} of {name}'s images are back in the queue."]),
            )
