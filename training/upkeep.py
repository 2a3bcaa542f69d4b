"""What keeps an open project's pre-fill learning: margins, fine-tuning, and figures on how it does."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.recent import revised_since
from dataset.records import Database
from dataset.store import Store, StoreError
from prefill.calibration import calibrate
from prefill.learnt import current, is_automatic
from training import aid, jobs
from training.aid_status import Acceptance, BlindEstimate, acceptance, blind_estimate
from training.run import Status
from training.runs import ACTIVE, describe_state


class Standing(NamedTuple):
    """Of one database's pre-fill."""

    accepted: Acceptance | None = None
    estimate: BlindEstimate | None = None
    training: str = ""
    """How far its fine-tuning is, while there is one."""


@dataclass
class Round:
    """What came of one step."""

    databases: list[Database] = field(default_factory=list)
    standings: dict[int, Standing] = field(default_factory=dict)
    news: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    latest: int | None = None
    """The database that was last labelled in."""
    more: bool = False
    """Another step has work to do at once."""


class Upkeep:
    """Call `step` again and again, from one thread at a time. Each is short, so that stopping is prompt."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._position: int | None = None
        self._latest: int | None = None
        self._seen: dict[int, Database] = {}
        self._due: dict[int, None] = {}
        self._submitted: set[tuple[str, float]] = set()
        self._failed: dict[int, str] = {}
        self._standings: dict[int, Standing] = {}

    def step(self, everything: bool = False) -> Round:
        """With `everything`, as after images were added, no database is taken to be as it was."""
        revised, self._position = revised_since(self._store, self._position)
        databases = {database.id: database for database in list_databases(self._store)}
        for key, database in databases.items():
            if everything or key in revised or database != self._seen.get(key):
                self._due[key] = None
        self._due = {key: None for key in self._due if key in databases}
        self._seen = dict(databases)
        self._latest = next((key for key in (*revised, self._latest, *databases) if key in databases), None)

        outcome, turn = Round(latest=self._latest), next(iter(self._due), None)
        for key, database in databases.items():
            try:
                self._follow(database, outcome)
                if key == turn:
                    del self._due[key]
                    self._refit(current(self._store, database))
                    self._failed.pop(key, None)
            except StoreError:
                raise
            except OcuboxError as error:  # such as a model that is gone: said once, and the others go on
                if self._failed.get(key) != str(error):
                    self._failed[key] = str(error)
                    outcome.failures.append(str(error))
        outcome.databases = list_databases(self._store)
        outcome.standings = {key: self._standings.get(key, Standing()) for key in databases}
        changed = any(database != self._seen.get(database.id) for database in outcome.databases)
        outcome.more = bool(changed or self._due)
        return outcome

    def _refit(self, database: Database) -> None:
        store = self._store
        if not database.root.is_dir():
            return
        database = self._seen[database.id] = calibrate(store, database)
        self._note(
            database, accepted=acceptance(store, database), estimate=blind_estimate(store, database, True)
        )
        wanted = is_automatic(store, database) and not aid.trial_of(store, database)
        if wanted and aid.is_due(store, database):
            try:
                aid.begin(store, database)
            except StoreError:
                raise
            except OcuboxError:  # no `train` extra, or too few labels yet: nobody asked, so nobody is told
                return

    def _follow(self, database: Database, outcome: Round) -> None:
        run = aid.trial_of(self._store, database)
        self._note(database, training="")
        if run is None or not database.root.is_dir():
            return
        state = run.state()
        if state.status in (*ACTIVE, Status.KILLED) and run.key not in self._submitted:
            self._submitted.add(run.key)
            jobs.submit(run)  # it is new, or the machine has restarted since the project was last open
            state = run.state()
        if state.status in ACTIVE:
            self._note(database, training=describe_state(state))
            return
        if state.status == Status.FINISHED:
            outcome.news.append(f"{database.name}: {aid.conclude(self._store, database, run).headline}")
            return
        aid.give_up(self._store, database)
        if state.status != Status.CANCELLED:
            outcome.failures.append(f"Fine-tuning {database.name} stopped. {jobs.why_stopped(run, state)}")

    def _note(self, database: Database, **facts: object) -> None:
        standing = self._standings.get(database.id, Standing())
        self._standings[database.id] = standing._replace(**facts)  # type: ignore[arg-type]
