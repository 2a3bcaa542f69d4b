import os
import time
from functools import partial

import pytest

from dataset.apart import apart
from dataset.cancelling import heed
from dataset.errors import ChangedImage, OcuboxError
from dataset.progress import Cancelled, quiet


def two_steps(progress):
    progress("First", 0, 2)
    heed("Second")
    return os.getpid()


def heeding_between(progress):
    for done in range(3):
        progress("Reading", done, 3)
        time.sleep(0.06)
        heed()


def refuse(progress):
    raise ChangedImage("a.png")


def vanish(progress):
    os._exit(9)


def endless(file, progress):
    try:
        while True:
            progress("Working", 0, 0)
            time.sleep(0.01)
    finally:
        time.sleep(0.1)
        file.touch()


def test_work_reports_each_step_and_gives_its_result():
    steps = []
    assert apart(two_steps, lambda *report: steps.append(report)) != os.getpid()
    assert [report for report in steps if report[0]] == [("First", 0, 2), ("Second", 0, 0)]


def test_heeding_does_not_crowd_out_the_counts():
    counts = set()
    apart(heeding_between, lambda step, done, total: counts.add(done))
    assert counts == {0, 1, 2}


@pytest.mark.parametrize(("work", "message"), [(refuse, "a.png: it has changed"), (vanish, "lack of memory")])
def test_a_failure_arrives_as_a_message(work, message):
    with pytest.raises(OcuboxError, match=message):
        apart(work, quiet)


def test_cancelled_work_gets_to_tidy_up(tmp_path):
    def cancel(step, done, total):
        if step:
            raise Cancelled

    with pytest.raises(Cancelled):
        apart(partial(endless, tmp_path / "tidied"), cancel)
    assert (tmp_path / "tidied").exists()
