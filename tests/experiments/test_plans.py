"""Which runs a protocol comes to, and who is on which side."""

from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset import entries
from dataset.boxes import Region
from dataset.records import Entry, Image
from dataset.releases import list_releases
from dataset.revisions import State
from tests.jobs.support import add_discs
from tests.support import eye, say
from training.experiments.design import draft_design
from training.experiments.plan import make_plan
from training.experiments.sides import one_side_each
from training.manifest import check_name, prepare_run
from training.run import Settings


def plan(store, protocol, **given):
    return make_plan(store, draft_design(store, protocol, protocol, given))


def test_the_first_papers_grid_has_66_runs_and_listing_it_changes_nothing(store, tmp_path, ocubox):
    for number in range(11):
        add_discs(store, tmp_path / f"db{number}", "a", each=1, sides=None)
    lines = ocubox("experiment", store.folder, "regions", "--list").stdout.splitlines()
    assert len(lines) == 1 + 66
    assert lines[1].split() == ["regions-db0-yolov2-both", "yolov2", "db0", "both", "0", "To", "do"]
    assert not list_releases(store) and not any(entry.image.split for entry in entries.iterate(store))
    assert not store.runs.exists() and not (store.folder / "experiments").exists()


def test_a_model_or_a_database_with_one_region_gets_one_run(store, tmp_path, discs):
    for stray in add_discs(store, tmp_path / "irises", regions=(Region.IRIS,))[2:4]:
        say(store, stray.image, eye())
    cells = plan(store, "regions", models=["daugman", "yolov2"], epochs=3).cells
    assert [(cell.name.removeprefix("regions-"), cell.settings.epochs) for cell in cells] == [
        ("discs-daugman-iris", None),
        ("discs-yolov2-both", 3),
        ("discs-yolov2-iris", 3),
        ("discs-yolov2-periocular", 3),
        ("irises-daugman-iris", None),
        ("irises-yolov2-iris", 3),
    ]


def test_the_four_sensor_scenarios(store, tmp_path):
    add_discs(store, tmp_path / "nd", each=1, sensors=("ad", "lg"))
    for name in ("berc", "mob"):
        add_discs(store, tmp_path / name, each=1)
    cells = plan(store, "sensors", models=["daugman"]).cells
    assert {cell.source: [f"{how}: {part}" for how, part in cell.tests] for cell in cells} == {
        "nd ad": ["intra-sensor: nd ad", "inter-sensor: nd lg"],
        "nd lg": ["inter-sensor: nd ad", "intra-sensor: nd lg"],
        "berc": ["intra-sensor: berc", "inter-sensor: mob"],
        "mob": ["inter-sensor: berc", "intra-sensor: mob"],
        "nd all sensors": ["sensors combined: nd ad", "sensors combined: nd lg"],
        "all databases": [f"all databases combined: {part}" for part in ("nd ad", "nd lg", "berc", "mob")],
    }


def test_awkward_names_give_distinct_runs(store, tmp_path):
    for name in ("a b", "a-b", "x" * 79 + "1", "x" * 79 + "2"):
        add_discs(store, tmp_path / name, "a", each=1)
    names = [cell.name for cell in plan(store, "regions", seeds=[0, 1]).cells]
    assert len({name.casefold() for name in names}) == 4 * 6 * 2
    for name in names:
        check_name(name, "a run")


def entry(subject, side):
    return Entry(Image(0, 1, "", 1, 1, "", subject, None, None, None, side, None), State.LABELLED, (), ())


def sides_of(parts):
    found = defaultdict(set)
    for each in (each for part in parts for each in part if each.image.subject):
        found[each.image.subject].add(each.image.split)
    return found


entries_ = st.builds(entry, st.sampled_from([None, *"abcdef"]), st.sampled_from(["train", "test", "val"]))


@given(st.lists(st.lists(entries_, max_size=12), max_size=3))
def test_no_subject_is_on_two_sides_and_nobody_moves_needlessly(parts):
    before, (dealt, moved) = sides_of(parts), one_side_each(parts)
    after = sides_of(dealt)
    assert all(len(sides) == 1 for sides in after.values())
    assert all(after[name] == sides for name, sides in before.items() if len(sides) == 1)
    assert moved == sum(len(sides) > 1 for sides in before.values())


def test_a_split_by_image_keeps_its_shares():
    part = [entry(str(n), side) for n in range(20) for side in ("train", "train", "test", "test", "val")]
    (dealt,), _ = one_side_each([part])
    assert Counter(each.image.split for each in dealt) == {"train": 40, "test": 40, "val": 20}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--model", "yolov9"], "choose one of"),
        (["--size", "100"], "multiple of 32"),
        (["--model", "fcn8s"], "masks"),
        (["--release", "absent"], "no release called"),
        (["--name", "../out"], "cannot name an experiment"),
        (["--model", "daugman"], "not from this experiment"),
        (["--scheduler", "tcp://127.0.0.1:8786", "--device", "cuda:1"], "deals out its own devices"),
    ],
)
def test_a_refused_experiment_changes_nothing(store, discs, ocubox, options, words):
    prepare_run(store, "regions-discs-daugman-iris", Settings())
    assert words in ocubox("experiment", store.folder, "regions", *options, fails=True).stderr
    assert not list_releases(store) and not (store.folder / "experiments").exists()
