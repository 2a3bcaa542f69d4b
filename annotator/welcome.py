"""The first screen: who you are, and what to open."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from annotator.commands import Command
from annotator.widgets import STRETCH, button, column, label, row, tooltip

_WIDTH = 560
_LONGEST_NAME = 80
QUESTION = "Who is labelling? Your name is saved with your work."


def tidy_name(typed: str) -> str:
    return " ".join(typed.split())[:_LONGEST_NAME]


class Welcome(QWidget):
    def __init__(
        self,
        author: str,
        add: Command,
        others: Sequence[Command],
        recent: Sequence[Path],
        open_project: Callable[[Path], object],
    ) -> None:
        super().__init__()
        self.name = QLineEdit(author, placeholderText="Your name")
        drop = QFrame()
        drop.setProperty("role", "drop")
        invitation = label("Drop a folder of eye images here", "heading")
        promise = label("The images stay where they are, and are never changed.", "muted")
        for text in (invitation, promise):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choose = button("Choose a folder…", add.attempt, "primary")
        drop.setLayout(column(invitation, promise, row(STRETCH, choose, STRETCH), margin=36, spacing=12))
        projects = column(spacing=2)
        if recent:
            projects.addWidget(label("Recent projects", "muted"))
        for folder in recent:
            link = button(folder.name, partial(open_project, folder), "quiet")
            link.setToolTip(tooltip(str(folder)))
            place = self.fontMetrics().elidedText(
                str(folder.parent), Qt.TextElideMode.ElideMiddle, _WIDTH // 2
            )
            projects.addLayout(row(link, STRETCH, label(place, "muted")))
        card = QWidget()
        card.setFixedWidth(_WIDTH)
        card.setLayout(
            column(
                column(
                    label("Ocubox", "title"),
                    label("Iris and periocular boxes for eye images", "muted"),
                    spacing=2,
                ),
                column(label(QUESTION), self.name, spacing=6),
                drop,
                row(*(button(command.title, command.attempt) for command in others)),
                projects,
                spacing=22,
            )
        )
        self.setLayout(column(STRETCH, row(STRETCH, card, STRETCH), STRETCH, margin=16))
        self.setFocusProxy(self.name)

    @property
    def author(self) -> str:
        return tidy_name(self.name.text())
