"""Starting bulk work from the app, and saying how it went."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from annotator.tasks import Task
from annotator.workspace import Workspace
from dataset.cancelling import heed
from dataset.errors import OcuboxError
from dataset.progress import Progress
from dataset.saver import Safety
from dataset.store import Store

T = TypeVar("T")


def start(
    workspace: Workspace,
    title: str,
    work: Callable[[Progress], T],
    done: Callable[[T], object],
    ended: Callable[[], object] = lambda: None,
) -> Task:
    """It waits for the edits made so far, so that an export or a release never lacks the last of them."""

    def after_saving(progress: Progress) -> T:
        while (status := workspace.saver.settle(0.2)).safety != Safety.SAVED:
            if status.safety != Safety.SAVING:
                raise OcuboxError(f"Your latest edits are not in the project yet. {status.reason}")
            progress("Saving edits", 0, 0)
        return work(progress)

    return workspace.tasks.start(title, after_saving, done, ended)


def attempt(
    workspace: Workspace,
    title: str,
    work: Callable[[Progress], T],
    done: Callable[[T], object],
    refused: Callable[[OcuboxError], object],
    ended: Callable[[], object],
) -> Task:
    """For a form, which shows a refusal beside what was typed."""

    def outcome(progress: Progress) -> Callable[[], object]:
        try:
            return partial(done, work(progress))
        except OcuboxError as error:
            return partial(refused, error)

    return start(workspace, title, outcome, lambda then: then(), ended)


def all_or_nothing(store: Store, change: Callable[[], T]) -> Callable[[Progress], T]:
    """Work out of a change to the store, such that Cancel leaves the store as it was."""

    def work(progress: Progress) -> T:
        with store.write():
            result = change()
            heed()
        return result

    return work


def start_change(
    workspace: Workspace, title: str, work: Callable[[Progress], T], done: Callable[[T], object]
) -> Task:
    """For work that changes the project. The tabs hear of it, even if it stopped half-way."""
    return start(workspace, title, work, done, workspace.reload)


def tell(workspace: Workspace, lines: Sequence[str], details: Sequence[str] = ()) -> None:
    workspace.notifier.inform("\n".join(lines), "\n".join(details))
