"""What a database's pre-fill has learnt, and the settings for it, as kept in `Database.learning`.

margins     for each recent model, a `Margin` for each region
doubt       for each recent model, the confidence under which a proposal is doubtful
blind       the share of images that are drawn with no proposal shown
automatic   whether the app fine-tunes by itself
trial       the run that is training to take over
taught      how many labels people had made when the last such run began
outcome     how that run compared with the model before it
earlier     the models that runs took over from, the latest last
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from dataset.databases import list_databases, update_database
from dataset.errors import OcuboxError
from dataset.records import Database
from dataset.store import Store

BLIND_SHARE = 0.02
_PATIENCE = 5.0
"""Seconds to wait for another writer. The app must stay free to close, and tries again later."""


def current(store: Store, database: Database) -> Database:
    """The database as the store has it now."""
    for found in list_databases(store):
        if found.id == database.id:
            return found
    raise OcuboxError(f"The database '{database.name}' has been removed: add its folder again.")


@contextmanager
def changing(store: Store, database: Database) -> Iterator[dict[str, Any]]:
    """The stored state, to change in place within one transaction."""
    with store.write(_PATIENCE):
        learning = deepcopy(dict(current(store, database).learning))
        yield learning
        update_database(store, database, learning=learning)


def blind_share(database: Database) -> float:
    return database.learning.get("blind", BLIND_SHARE)


def set_blind_share(store: Store, database: Database, share: float) -> None:
    if not 0 <= share <= 1:
        raise OcuboxError(f"The blind share cannot be {share:.0%}: give one from 0% to 100%.")
    with changing(store, database) as learning:
        learning["blind"] = share


def is_automatic(store: Store, database: Database) -> bool:
    """Off at first on a server, where every volunteer's machine would train the same run."""
    return database.learning.get("automatic", not store.on_server)


def set_automatic(store: Store, database: Database, automatic: bool) -> None:
    with changing(store, database) as learning:
        learning["automatic"] = automatic
