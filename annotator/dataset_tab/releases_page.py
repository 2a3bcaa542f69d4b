"""The project's releases, and what differs between two."""

from datetime import datetime
from functools import partial

from annotator.dataset_tab.export_dialog import ExportDialog
from annotator.dataset_tab.project_dialogs import FreezeDialog
from annotator.parts.form import refill
from annotator.parts.live_page import LivePage
from annotator.parts.table import Table
from annotator.parts.work import all_or_nothing, start, start_change, tell
from annotator.widgets import STRETCH, ask, button, choice, column, label, row
from annotator.workspace import Workspace
from dataset.releases import Difference, Release, compare_releases, delete_release, list_releases
from dataset.words import counted


class ReleasesPage(LivePage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Listing the releases")
        self.table = Table(("Release", "Made", "Images"), _cells)
        self.other = choice([])
        self.note = label(role="muted", wrap=True)
        self.differences = Table(("Database", "Image", "Change"), lambda difference: difference[1:])
        self.differences.activated.connect(self._open)
        self._for_one = [
            button("Export…", lambda: ExportDialog(workspace, self, self.table.current.name).open()),
            button("Delete…", self._delete),
            button("Compare with", self._compare),
            self.other,
        ]
        freeze = button("Freeze a release…", lambda: FreezeDialog(workspace, self).open(), "primary")
        bar = row(freeze, *self._for_one[:2], STRETCH, *self._for_one[2:])
        layout = column(bar, self.table, self.note, self.differences)
        layout.setStretch(1, 1)
        layout.setStretch(3, 2)
        self.setLayout(layout)
        self.table.selectionModel().selectionChanged.connect(self._follow_selection)
        self._follow_selection()

    def read(self) -> list[Release]:
        return list_releases(self.workspace.store)

    def present(self, releases: list[Release]) -> None:
        if releases[::-1] != self.table.items:
            self.table.show_items(releases[::-1])
            self.table.selectRow(0)
            self._follow_selection()

    def _follow_selection(self) -> None:
        current = self.table.current
        for part in self._for_one:
            part.setEnabled(current is not None)
        others = [(release.name, release.name) for release in self.table.items if release != current]
        refill(self.other, [("the labels as they are now", None), *others])
        self.differences.show_items([])
        self.note.setText("A release keeps the labels and split of one moment, for a paper or a partner.")

    def _compare(self) -> None:
        store, names = self.workspace.store, (self.table.current.name, self.other.currentData())

        def done(differences: list[Difference]) -> None:
            self.differences.show_items(differences)
            self.note.setText(
                f"From {names[0]} to {names[1] or 'now'}: {counted(len(differences), 'difference')}."
            )

        start(self.workspace, "Comparing", lambda _: compare_releases(store, *names), done)

    def _delete(self) -> None:
        workspace, name = self.workspace, self.table.current.name
        if ask(self, f"Delete the release {name}?", "Delete", "Today's labels and their history stay."):
            start_change(
                workspace,
                "Deleting",
                all_or_nothing(workspace.store, partial(delete_release, workspace.store, name)),
                lambda _: tell(workspace, [f"Deleted the release {name}."]),
            )

    def _open(self) -> None:
        if difference := self.differences.current:
            self.workspace.open_images([difference.image_id], difference.change)


def _cells(release: Release) -> tuple[object, ...]:
    return release.name, f"{datetime.fromtimestamp(release.time):%Y-%m-%d %H:%M}", release.images
