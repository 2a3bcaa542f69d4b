"""What the tab knows of each run, read from its folder. No Qt."""

from contextlib import suppress
from typing import NamedTuple

from dataset.boxes import REGIONS
from dataset.errors import OcuboxError
from dataset.store import Store
from training import jobs
from training.run import Point, Run, State, Status
from training.runs import ACTIVE, describe_state, list_runs, regions_word

_LOG_BYTES = 100_000


class Snapshot(NamedTuple):
    run: Run
    state: State
    history: list[Point]
    regions: str
    """Those that it learns, once it has begun, and until then those that it asks for."""
    place: int | None
    """Among the runs that wait in this machine's queue, from 1."""

    @property
    def active(self) -> bool:
        return self.state.status in ACTIVE

    @property
    def finished(self) -> bool:
        return self.state.status == Status.FINISHED

    @property
    def resumable(self) -> bool:
        return self.state.status not in (Status.FINISHED, Status.RUNNING) and self.place is None

    def describe(self) -> str:
        if self.state.status != Status.QUEUED:
            return describe_state(self.state)
        return f"Queued, number {self.place}" if self.place else "Waiting for a cluster, or to be resumed"


def look(store: Store, before: list[Snapshot]) -> list[Snapshot]:
    """The newest run first. A run whose state is as before is read no further."""
    known = {snapshot.run.key: snapshot for snapshot in before}
    tickets, found = jobs.read_tickets(store.runs), {}
    for run in reversed(list_runs(store)):
        with suppress(OSError, OcuboxError):  # it is being deleted
            state, last = run.state(), known.get(run.key)
            if last and last.state == state:
                found[run.name] = last._replace(run=run, place=None)
            else:
                regions = regions_word(run.settings, run.environment().get("regions", REGIONS))
                found[run.name] = Snapshot(run, state, run.history(), regions, None)
    waiting = (name for name in tickets if name in found and found[name].state.status == Status.QUEUED)
    for place, name in enumerate(list(waiting), 1):
        found[name] = found[name]._replace(place=place)
    return list(found.values())


def read_log(run: Run) -> str:
    """Its end, if it is long."""
    try:
        with run.log_path.open("rb") as log:
            log.seek(max(0, run.log_path.stat().st_size - _LOG_BYTES))
            return log.read().decode("utf-8", "replace")
    except FileNotFoundError:
        return ""
