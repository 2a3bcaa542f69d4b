"""What the tabs of an open project share."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, repeat
from operator import attrgetter
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from annotator.editing.sheet import Sheet
from annotator.editing.undo import Step, UndoStack
from annotator.learning import Learning
from annotator.notifier import Notifier
from annotator.preferences import Preferences
from annotator.prefiller import Prefiller
from annotator.tasks import Tasks
from dataset.add_report import AddReport
from dataset.adding import add_folder
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.progress import Progress
from dataset.records import Database, Entry
from dataset.revisions import Revision
from dataset.saver import Saver
from dataset.store import HANDOUT, Store

_IDENTITY = attrgetter("id", "name", "root", "regions")


class Workspace(QObject):
    """Use it on the UI thread. Only `store`, `saver` and `tasks.post` are for other threads too."""

    edited = Signal(object)
    """A list of revisions was made in this window. They are on their way to the store."""
    labels_changed = Signal()
    """The store has other labels than before. It comes after every save, so hidden tabs should only note it."""
    databases_changed = Signal()
    """Databases, their images or their proposals changed in bulk. `databases` is up to date."""
    images_arrived = Signal()
    """A folder that is being added has more images to label. `databases_changed` follows at its end."""
    proposed = Signal(object)
    """The images with these ids have new proposals."""
    returned = Signal()
    """The user is back from another window, where the image on screen may have been edited."""
    save_status_changed = Signal()
    stepped = Signal(object)
    """A `Step` was undone or redone, and its tab has been brought forward."""
    images_requested = Signal(object, str)
    tab_requested = Signal(str)
    closing = Signal()
    """Stop threads and timers now. The store is still open."""

    def __init__(self, store: Store, author: str, preferences: Preferences, notifier: Notifier) -> None:
        super().__init__()
        self.store, self.author, self.preferences, self.notifier = store, author, preferences, notifier
        self.databases = list_databases(store)
        self.is_handout = bool(store.setting(HANDOUT))
        self.tasks = Tasks(notifier.fail)
        self.saver = Saver(store, lambda: self.tasks.post(self._saved))
        self.prefiller = Prefiller(store, self.tasks, self.proposed.emit, notifier.fail)
        self.prefiller.enable(preferences.get("prefill", True))
        self.undo_stack = UndoStack()
        self.tab = ""
        """The title of the tab in front."""
        self.learning = Learning(self)

    def database(self, database_id: int) -> Database:
        if all(database.id != database_id for database in self.databases):
            self.databases = list_databases(self.store)  # another process added or removed it
            self.tasks.post(self.reload)
        for database in self.databases:
            if database.id == database_id:
                return database
        raise OcuboxError("That database has been removed from the project; choose another.")

    def catch_up(self) -> None:
        """Take in what other processes have done, such as a command in a terminal."""

        def compare(found: list[Database]) -> None:
            if list(map(_IDENTITY, found)) != list(map(_IDENTITY, self.databases)):
                self.reload()
            else:
                self.labels_changed.emit()
                self.returned.emit()

        self.tasks.fetch("databases", partial(list_databases, self.store), compare, lambda error: None)

    def reload(self) -> None:
        """Call after bulk work, such as an add, an import or a merge."""
        self.databases = list_databases(self.store)
        self.prefiller.restart()
        self.databases_changed.emit()
        self.labels_changed.emit()

    def add_folder(self, folder: Path, name: str | None = None, **options: Any) -> None:
        """Add it in the background. Its first images can be labelled while the rest are read."""
        self.scan(
            f"Adding {folder.name}",
            lambda progress: add_folder(self.store, folder, name, progress=progress, **options),
        )

    def scan(self, title: str, work: Callable[[Progress], AddReport]) -> None:
        def watched(progress: Progress) -> AddReport:
            news = chain([self.reload], repeat(self.images_arrived.emit))

            def report(step: str, done: int, total: int) -> None:
                progress(step, done, total)
                self.tasks.post(next(news))

            return work(report)

        def tell(report: AddReport) -> None:
            details = "\n".join(f"{path}: {reason}" for path, reason in report.unreadable)
            self.notifier.inform(" ".join(report.summary()), details)

        self.tasks.start(title, watched, tell, self.reload)

    def record(self, title: str, revisions: Sequence[Revision], merge: bool = False) -> None:
        """Save revisions as one step that can be undone. Returns at once."""
        if revisions:
            self.undo_stack.push(title, revisions, self.tab, merge)
            self._save(revisions)

    def sheet(self, entry: Entry, history: Sequence[Revision] | None = None) -> Sheet:
        """An image to edit, whose edits are recorded here."""
        image = entry.image
        if history is None:
            history = self.saver.histories([image.id])[image.id]
        return Sheet(entry, self.database(image.database_id), history, self.author, self.record)

    def undo(self) -> None:
        if self.undo_stack.done:
            self._step(self.undo_stack.undo(self.author))

    def redo(self) -> None:
        if self.undo_stack.undone:
            self._step(self.undo_stack.redo(self.author))

    def open_images(self, image_ids: Sequence[int], title: str = "") -> None:
        """Show these images, one after another, in the Annotate tab."""
        self.tab_requested.emit("Annotate")
        self.images_requested.emit(list(image_ids), title)

    def close(self) -> None:
        self.closing.emit()
        self.prefiller.close()
        self.tasks.close()
        self.saver.close()
        self.store.close()

    def _step(self, step: Step) -> None:
        self._save(step.revisions)
        self.tab_requested.emit(step.tab)
        self.stepped.emit(step)

    def _save(self, revisions: Sequence[Revision]) -> None:
        self.saver.save(revisions)
        self.edited.emit(list(revisions))
        self.save_status_changed.emit()

    def _saved(self) -> None:
        self.save_status_changed.emit()
        self.labels_changed.emit()
