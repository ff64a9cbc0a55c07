from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from driftmap.jobs.releasing import turns

COUNTS = st.dictionaries(st.sampled_from(["", "ann", "bo", "cy"]), st.integers(0, 6))


@given(COUNTS, COUNTS, st.integers(1, 12), st.sampled_from(["", "ann", "bz"]))
def test_free_threads_are_filled_and_shared_evenly(waiting, under_way, threads, served):
    given = Counter(turns(waiting, under_way, threads, threads, served))
    free = max(0, threads - sum(under_way.values()))
    assert given.total() == min(free, sum(waiting.values()))
    assert given <= Counter(waiting)
    having = given + Counter(under_way)
    for left_waiting in Counter(waiting) - given:
        assert all(having[person] <= having[left_waiting] + 1 for person in given)


def test_one_thread_goes_round_the_people():
    order, waiting = ["cy"], {"ann": 900, "bo": 9, "cy": 9}
    for _ in range(4):
        order += turns(waiting, {}, 1, 1, order[-1])
    assert order[1:] == ["ann", "bo", "cy", "ann"]


def test_a_thread_can_be_kept_for_others():
    assert list(turns({"ann": 45}, {}, 3, 2, "")) == ["ann", "ann"]
    assert list(turns({"ann": 43, "bo": 1}, {"ann": 2}, 3, 2, "")) == ["bo"]
