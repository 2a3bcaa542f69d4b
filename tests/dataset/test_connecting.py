import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dataset.connecting import connect, sharing

pairs = st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=15)


@given(st.lists(pairs, max_size=3))
def test_items_are_together_just_when_links_lead_from_one_to_the_other(rounds):
    groups = [{item} for item in range(20)]
    for pair in (pair for links in rounds for pair in links):
        joined = set().union(*(group for group in groups if group & set(pair)))
        groups = [group for group in groups if not group & joined] + [joined]
    links = (tuple(np.array(links, int).reshape(-1, 2).T) for links in rounds)
    assert connect(20, links) == sorted(map(sorted, groups))


def test_items_with_no_key_share_none():
    assert connect(4, [sharing(["a", None, "a", None])]) == [[0, 2], [1], [3]]
