"""What stands in the image's place when there is none to show."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from annotator.annotate.scope import ALL, CONFLICTS, FLAGGED
from annotator.rest import Rest
from annotator.widgets import STRETCH, button, column, label, row
from dataset.words import counted

Way = tuple[str, Callable[[], object]]
"""A button's title, and what it does."""

_MOST_WAYS = 4


def ways_on(rest: Rest, current: str, choose: Callable[[str], object]) -> list[Way]:
    """What to offer when the work to do has run out. Each way is to `choose` a filter."""
    offers = (
        (rest.skipped, "Go through them", current),
        (rest.conflicts, f"See {counted(rest.conflicts, 'conflict')}", CONFLICTS),
        (rest.flagged, f"See the {rest.flagged:,} flagged", FLAGGED),
        (True, "Look through all images", ALL),
    )
    return [(title, partial(choose, name)) for wanted, title, name in offers if wanted]


class Ending(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.heading, self.text = label(role="heading"), label(role="muted", wrap=True)
        self._ways: Sequence[Way] = ()
        self.buttons = [
            button("", lambda index=index: self._ways[index][1](), "" if index else "primary")  # type: ignore[misc]
            for index in range(_MOST_WAYS)
        ]
        for words in (self.heading, self.text):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for each in self.buttons:
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        ways = row(STRETCH, *self.buttons, STRETCH)
        self.setLayout(column(STRETCH, self.heading, self.text, ways, STRETCH, margin=40, spacing=12))
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.hide()

    def say(self, heading: str, text: str = "", ways: Sequence[Way] = ()) -> None:
        self.heading.setText(heading)
        self.text.setText(text)
        self._ways = ways
        for index, each in enumerate(self.buttons):
            each.setVisible(index < len(ways))
            each.setText(ways[index][0] if index < len(ways) else "")
        self.show()
