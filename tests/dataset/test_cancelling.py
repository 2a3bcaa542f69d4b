import signal
import threading

import pytest

from dataset.backups import back_up, list_backups
from dataset.batching import batches
from dataset.cancelling import heeded, watched_by
from dataset.progress import Cancelled
from dataset.project import open_project
from tests.support import cancel_after

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.mark.parametrize("through", [batches, heeded])
def test_a_long_loop_is_stopped_only_while_it_is_watched(through):
    with pytest.raises(Cancelled), watched_by(cancel_after(2)):
        list(through(range(20_000)))
    assert list(through(range(20_000)))


def test_a_long_statement_is_interrupted_and_nothing_is_kept(store):
    with pytest.raises(Cancelled), watched_by(cancel_after(5)), store.write() as connection:
        store.set_setting("key", 1)
        connection.exec_driver_sql(ENDLESS)
    assert store.setting("key") is None


def test_ctrl_c_in_a_long_statement_is_no_failure_of_the_store(store):
    pressed = threading.Event()

    def press(*_):
        if not pressed.is_set():
            pressed.set()
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), watched_by(press), store.read() as connection:
        connection.exec_driver_sql(ENDLESS)


def test_ctrl_c_among_the_rows_of_a_statement_is_no_failure_either(store):
    class Pressed:
        def __conform__(self, protocol):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watched_by(cancel_after(9)), store.read() as connection:
        connection.exec_driver_sql("SELECT ?", (Pressed(),))


def test_a_backup_within_other_work_is_stopped_and_leaves_no_file(store):
    with pytest.raises(Cancelled), watched_by(cancel_after(0)):
        back_up(store, "before-remove")
    assert not list_backups(store.folder) and not any((store.folder / "backups").iterdir())


def test_a_wait_for_another_writer_is_reported_and_can_be_cancelled(any_store):
    steps = []

    def progress(step, *_):
        steps.append(step)
        raise Cancelled

    with (
        open_project(any_store.folder) as other,
        other.write(),
        pytest.raises(Cancelled),
        watched_by(progress),
    ):
        any_store.set_setting("key", 1)
    assert steps == ["Waiting for other work on the project"] and any_store.setting("key") is None
