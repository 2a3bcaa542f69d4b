"""The paired test and its correction, against cases worked by hand."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataset.boxes import Region
from training.experiments.measuring import Score
from training.experiments.plan import Cell, Part, Scenario
from training.experiments.statistics import holm, leans_to_first, signed_rank
from training.experiments.tables import compare
from training.run import Settings


def test_six_differences_of_one_sign():
    # Two of the 64 ways to give six ranks their signs are as extreme.
    assert signed_rank([0.9] * 6, [0.89, 0.88, 0.87, 0.86, 0.85, 0.84]) == pytest.approx(2 / 64)


def test_a_small_mixed_sample_and_its_equal_pairs():
    # The negative ranks sum to 3, and five sets of the ranks 1 to 8 sum to no more: {}, {1}, {2}, {3}, {1, 2}.
    differences = [-1, -2, 3, 4, 5, 6, 7, 8]
    assert signed_rank(differences, [0] * 8) == pytest.approx(2 * 5 / 256)
    assert signed_rank([*differences, 0, 0], [0] * 10) == pytest.approx(2 * 5 / 256)
    assert signed_rank([0.5, 0.7], [0.5, 0.7]) == 1


def test_a_large_sample_follows_the_normal_approximation():
    differences = [-rank if rank <= 60 else rank for rank in range(1, 101)]
    z = (60 * 61 / 2 - 100 * 101 / 4) / math.sqrt(100 * 101 * 201 / 24)
    assert signed_rank(differences, [0] * 100) == pytest.approx(math.erfc(abs(z) / math.sqrt(2)))


def test_the_direction_goes_by_ranks_not_by_the_mean():
    assert leans_to_first([0.91] * 20 + [0], [0.9] * 21)


def test_holm_on_a_worked_case():
    # In order: 4 × 0.005, 3 × 0.01, 2 × 0.03, and 1 × 0.04 raised to the one before.
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_lies_between_no_correction_and_bonferroni(p_values):
    assert all(
        p <= fixed <= min(1, p * len(p_values)) for p, fixed in zip(p_values, holm(p_values), strict=True)
    )


def score(database, scenario, by_image, seed=0):
    cell = Cell("run", Settings(seed=seed), database, (), ())
    return Score(cell, scenario, Part(database), Region.IRIS, len(by_image), 0, None, by_image, {}, [])


def test_runs_are_paired_by_image_and_seed_and_corrected_together():
    base = {image: 0.3 + image / 20 for image in range(9)}

    def better(count):
        return {image: base[image] + (image + 1) / 1000 for image in reversed(range(count))}

    scores = [
        *(score("a", Scenario.TOGETHER, base), score("a", Scenario.APART, better(8))),
        score("a", Scenario.TOGETHER, dict.fromkeys(base, 1.0), seed=1),  # its partner failed
        *(score(name, Scenario.TOGETHER, better(6)) for name in "bc"),
        *(score(name, Scenario.APART, base) for name in "bcd"),
    ]
    found = [(str(c.part), c.images, c.p, c.corrected_p, c.better) for c in compare(scores)]
    assert found == [
        ("a", 8, 2 / 256, 3 * 2 / 256, Scenario.APART),
        ("b", 6, 2 / 64, 2 * 2 / 64, None),
        ("c", 6, 2 / 64, 2 * 2 / 64, None),
    ]
