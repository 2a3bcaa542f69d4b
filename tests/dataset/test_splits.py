import shutil
from collections import Counter

import pytest

from dataset import entries
from dataset.adding import add_folder
from dataset.databases import list_databases
from dataset.errors import OcuboxError
from dataset.splits import split
from tests.support import add_images

LAYOUT = "{subject}_*.png"


def people(subjects, each=3):
    return [f"{subject}_{number}.png" for subject in subjects for number in range(each)]


def sides(store):
    return {entry.image[1:3]: entry.image.split for entry in entries.iterate(store)}


def test_subjects_stay_on_one_side_in_the_right_shares(any_store, tmp_path):
    add_images(any_store, tmp_path / "eyes", people(range(20)), (8, 8), layout=LAYOUT)
    split(any_store, list_databases(any_store))
    assert Counter(sides(any_store).values()) == {"train": 24, "test": 24, "val": 12}
    assert len({(entry.image.subject, entry.image.split) for entry in entries.iterate(any_store)}) == 20


def test_the_seed_decides_and_only_a_reset_moves_images(store, tmp_path):
    add_images(store, tmp_path / "eyes", people(range(20)), (8, 8), layout=LAYOUT)
    split(store, list_databases(store), seed=1)
    first = sides(store)
    split(store, list_databases(store), seed=2, reset=True)
    assert sides(store) != first
    split(store, list_databases(store), seed=1, reset=True)
    assert sides(store) == first

    add_images(store, tmp_path / "eyes", ["0_new.png", *people(range(20, 25))], (8, 8))
    assert split(store, list_databases(store), seed=2).assigned == 16
    assert first.items() <= sides(store).items()
    assert sides(store)[1, "0_new.png"] == first[1, "0_0.png"]


@pytest.mark.parametrize("by_subject", [True, False])
def test_copies_stay_together_across_databases(store, tmp_path, by_subject):
    names = people(range(10))
    add_images(store, tmp_path / "whole", names, (8, 8), layout=LAYOUT)
    shutil.copytree(tmp_path / "whole", tmp_path / "subset", ignore=shutil.ignore_patterns("*_0.png"))
    add_folder(store, tmp_path / "subset")
    split(store, list_databases(store), by_subject=by_subject)
    found = sides(store)
    assert all(side == found[1, path] for (database, path), side in found.items() if database == 2)
    divided = len({(path.partition("_")[0], side) for (_, path), side in found.items()}) > 10
    assert divided != by_subject


def test_sides_given_earlier_that_conflict_are_reported_and_kept(store, tmp_path):
    a, b, _ = add_images(store, tmp_path / "eyes", people([7]), layout=LAYOUT).values()
    entries.update_images(store, [{"image_id": a.id, "split": "train"}, {"image_id": b.id, "split": "test"}])
    report = split(store, list_databases(store))
    assert "eyes/7_0.png (train)" in report.conflicts[0] and "eyes/7_1.png (test)" in report.conflicts[0]
    assert list(sides(store).values())[:2] == ["train", "test"]


@pytest.mark.parametrize("ratios", ["50/50", "0/0/0", "a/b/c", "-1/1/1"])
def test_bad_ratios_are_refused(store, ratios):
    with pytest.raises(OcuboxError, match="not a split"):
        split(store, [], ratios)
