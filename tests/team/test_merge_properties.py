"""Three people edit copies of one project, and exchange work at random."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset import entries, labels
from dataset.boxes import REGIONS, Origin
from dataset.project import create_project, open_project
from dataset.records import Image
from dataset.revisions import Verdict, resolve
from dataset.team.merging import merge
from tests.support import add_images, eye

PEOPLE = range(3)
MARKS = [eye(), eye(iris=(24, 16, 41, 32), origin=Origin.PAGE), eye(iris=(10, 10, 20, 20)), eye(iris=None)]
edits = st.tuples(
    st.sampled_from([*Verdict, *[Verdict.CONFIRMED] * 5]), st.sampled_from(MARKS), st.integers(0, 9)
)
steps = st.lists(
    st.tuples(st.sampled_from(PEOPLE), st.one_of(edits, edits, st.sampled_from(PEOPLE))), max_size=16
)


def revise(image, history, person, edit):
    verdict, marks, target = edit
    undoes = history[target % len(history)].id if verdict == Verdict.UNDO and history else None
    boxed = verdict in (Verdict.CONFIRMED, Verdict.DRAFT, Verdict.SECOND_OPINION)
    return image.revise(history, f"person {person}", verdict, marks if boxed else (), undoes=undoes)


@settings(max_examples=400)
@given(steps, st.permutations(PEOPLE))
def test_the_order_in_which_revisions_arrive_never_changes_the_label(steps, order):
    image = Image(1, 1, "a.png", 64, 48, "hash", None, None, None, None, None, None)
    seen = [[] for _ in PEOPLE]
    for person, step in steps:
        new = seen[step] if isinstance(step, int) else [revise(image, seen[person], person, step)]
        seen[person] = list(dict.fromkeys(seen[person] + new))

    def merged(people):
        return resolve(list(dict.fromkeys(r for person in people for r in seen[person])), REGIONS, image.hash)

    assert merged(order) == merged(PEOPLE) == merged([*order, *order])


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    with create_project(folder / "project") as store:
        images = add_images(store, folder / "eyes", ["a.png", "b.png"])
    return folder / "project", list(images.values())


@settings(max_examples=12)
@given(steps=steps, order=st.permutations(PEOPLE))
def test_merges_commute_can_be_repeated_and_lose_no_revision(start, steps, order):
    project, images = start
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        *people, first, second = (
            stack.enter_context(open_project(shutil.copytree(project, Path(folder, name))))
            for name in "abcde"
        )
        made = set()
        for number, (person, step) in enumerate(steps):
            if isinstance(step, int):
                merge(people[person], [people[step].folder])
                merge(second, [people[step].folder])  # while the work is half done
            else:
                image = images[number % 3 == 0]
                made.add(revision := revise(image, labels.history(people[person], image.id), person, step))
                labels.append(people[person], [revision])
        merge(first, [store.folder for store in people])
        for person in order:
            merge(second, [people[person].folder])
        assert merge(second, [first.folder]).revisions == 0
        assert list(entries.iterate(first)) == list(entries.iterate(second))
        assert {r for history in labels.histories(second, [1, 2]).values() for r in history} == made
