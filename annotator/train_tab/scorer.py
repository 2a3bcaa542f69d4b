"""Scoring the selected runs in the background, one at a time, and keeping their figures."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from annotator.parts.work import start
from annotator.train_tab.scores import Scores, score
from annotator.train_tab.watching import Snapshot
from annotator.workspace import Workspace

_Key = tuple[tuple[str, float], str, bool]


class Scorer(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._kept: dict[_Key, Scores] = {}
        self._current: set[_Key] = set()
        """Those that were begun since the labels last changed."""
        self._busy = False

    def outdate(self) -> None:
        """The old figures stay in sight until there are new ones."""
        self._current.clear()

    def scores(self, snapshots: Sequence[Snapshot], split: str, everywhere: bool) -> Scores:
        """What is known now. It begins on the rest, and `changed` follows."""
        lines, notes = [], []
        for seen in snapshots:
            key, name = (seen.run.key, split, everywhere), seen.run.name
            if seen.active:
                notes.append(f"{name} is scored once it has finished.")
            elif not seen.finished:
                notes.append(f"{name} stopped before it had a model: resume it.")
            elif seen.run.settings.quick:
                notes.append(
                    f"{name} is a labelling aid, which learnt from every split, so it is not scored."
                )
            else:
                if key not in self._current and not self._busy:
                    self._begin(key, seen)
                known = self._kept.get(key) or Scores([], [f"Scoring {name}…"])
                lines += known.lines
                notes += known.notes
        return Scores(lines, list(dict.fromkeys(notes)))

    def _begin(self, key: _Key, seen: Snapshot) -> None:
        def ended() -> None:
            self._kept[key] = Scores([], [f"Scoring {seen.run.name} was stopped: press Score again."])
            self._busy = False
            self._workspace.tasks.post(self.changed.emit)  # after `done`, if that follows

        def done(scores: Scores) -> None:
            self._kept[key] = scores

        self._busy = True
        self._current.add(key)
        store, title = self._workspace.store, f"Scoring {seen.run.name}"
        start(
            self._workspace, title, lambda progress: score(store, seen.run, *key[1:], progress), done, ended
        )
