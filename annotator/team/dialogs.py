"""The lead's forms: handing out, merging, asking for second opinions, and instructions."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QPlainTextEdit, QWidget

from annotator.parts.form import Form, PathField, chosen_names, database_choice
from annotator.parts.work import all_or_nothing, start_change, tell
from annotator.widgets import Count
from annotator.workspace import Workspace
from dataset import entries
from dataset.databases import choose_databases
from dataset.errors import OcuboxError
from dataset.history import find_image
from dataset.project import refuse_if_used
from dataset.team.handouts import hand_out
from dataset.team.instructions import Instructions, read_instructions, write_instructions
from dataset.team.merging import merge
from dataset.team.opinions import ask_for_opinions
from dataset.words import counted


class HandoutDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = (
            "A project of its own for one volunteer: whole subjects, and second opinions that wait for them."
        )
        super().__init__(workspace, parent, "Hand out work", "Hand out", about)
        self.volunteer = QLineEdit()
        self.database = database_choice(workspace)
        self.count = Count("All that are free")
        self.images = QCheckBox("Put copies of the images in it")
        self.out = PathField()
        self.add("Volunteer", self.volunteer)
        self.add("Database", self.database)
        self.add("Images to label", self.count)
        self.add("", self.images)
        self.add("To a new folder", self.out)

    def submit(self) -> None:
        workspace, name, out = self.workspace, self.volunteer.text().strip(), self.out.path
        if not (name and out):
            raise OcuboxError("A hand-out needs a volunteer and a folder; give both.")
        refuse_if_used(out)
        databases = choose_databases(workspace.databases, chosen_names(self.database))
        start_change(
            workspace,
            "Handing out",
            partial(
                hand_out, workspace.store, out, name, databases, self.count.value, self.images.isChecked()
            ),
            lambda share: tell(workspace, [f"{out} is {name}'s: {share.summary()}."]),
        )
        self.accept()


class MergeDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = "It is safe to merge twice, in any order, and while the work is half done."
        super().__init__(workspace, parent, "Merge a hand-out", "Merge", about)
        self.folder = PathField()
        self.add("Its folder", self.folder)

    def submit(self) -> None:
        if not self.folder.path:
            raise OcuboxError("There is no hand-out to merge; choose its folder.")
        workspace = self.workspace
        work = partial(merge, workspace.store, [self.folder.path])
        start_change(workspace, "Merging", work, lambda report: tell(workspace, report.summary()))
        self.accept()


class AskDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = (
            "A random share of the labels goes to another volunteer, who draws them blind. The labels stay."
        )
        super().__init__(workspace, parent, "Ask for second opinions", "Ask", about)
        self.database = database_choice(workspace)
        self.percent = QDoubleSpinBox(minimum=0.1, maximum=100, decimals=1, suffix=" %", value=5)
        self.add("Database", self.database)
        self.add("Share", self.percent)

    def submit(self) -> None:
        workspace, percent = self.workspace, self.percent.value()
        databases = choose_databases(workspace.databases, chosen_names(self.database))
        ask = partial(ask_for_opinions, workspace.store, databases, percent, workspace.author)
        start_change(
            workspace,
            "Asking for second opinions",
            all_or_nothing(workspace.store, ask),
            lambda asked: tell(workspace, [f"Asked for a second opinion on {counted(asked, 'more image')}."]),
        )
        self.accept()


class InstructionsDialog(Form):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        about = "Every volunteer sees them in the app. A hand-out has them as they were when it was made."
        super().__init__(workspace, parent, "Instructions", "Save", about)
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.examples = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="DATABASE/PATH of a labelled image, one a line"
        )
        self.examples.setMaximumHeight(100)
        self.add("Text", self.text)
        self.add("Examples", self.examples)
        self.action.setEnabled(False)
        self.fetch(self._read, self._show)

    def submit(self) -> None:
        store, text = self.workspace.store, self.text.toPlainText()
        lines = [line.strip().replace("\\", "/") for line in self.examples.toPlainText().splitlines()]
        named = [line.partition("/") for line in lines if line]

        def save() -> list[str]:
            ids = tuple(find_image(store, path, database).id for database, _, path in named)
            write_instructions(store, Instructions(text, ids))
            return ["Saved the instructions."]

        self.change("Saving the instructions", save)

    def _read(self) -> tuple[str, list[str]]:
        text, ids = read_instructions(self.workspace.store)
        names = {database.id: database.name for database in self.workspace.databases}
        images = (entry.image for entry in entries.fetch(self.workspace.store, ids).values())
        return text, [f"{names[image.database_id]}/{image.path}" for image in images]

    def _show(self, found: tuple[str, list[str]]) -> None:
        self.text.setPlainText(found[0])
        self.examples.setPlainText("\n".join(found[1]))
        self.action.setEnabled(True)
