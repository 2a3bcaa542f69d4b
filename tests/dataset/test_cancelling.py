import pytest

from dataset.cancelling import cancellable
from dataset.progress import Cancelled, quiet, watched_by
from dataset.project import open_project

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def cancel_after(looks):
    left = iter(range(looks))

    def progress(*_):
        if next(left, None) is None:
            raise Cancelled

    return progress


@pytest.mark.parametrize("looks", [0, 1, 2])
def test_a_cancel_before_any_statement_or_the_commit_keeps_nothing(any_store, looks):
    with pytest.raises(Cancelled), cancellable(any_store.write(), cancel_after(looks)):
        any_store.set_setting("key", 1)
    assert any_store.setting("key") is None
    with cancellable(any_store.write(), quiet):
        any_store.set_setting("key", 2)
    assert any_store.setting("key") == 2


def test_a_long_statement_is_interrupted(store):
    with pytest.raises(Cancelled), cancellable(store.write(), cancel_after(5)), store.write() as connection:
        store.set_setting("key", 1)
        connection.exec_driver_sql(ENDLESS)
    assert store.setting("key") is None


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
