from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pytest

from driftmap.core.memo import Memo


def test_the_least_recently_used_is_released_first():
    released = []
    memo = Memo(2, release=released.append)
    for key in "abac":
        assert memo(key, key.upper) == key.upper()
    assert (released, memo.peek("a"), memo.peek("b")) == (["B"], "A", None)
    memo.clear()
    assert sorted(released) == ["A", "B", "C"]


def test_room_is_made_before_a_value_of_known_size():
    memo = Memo(10, len)
    memo("old", lambda: "x" * 6)
    assert memo("new", lambda: memo.peek("old") or "absent", size=6) == "absent"


def test_a_value_too_large_to_keep_is_still_returned():
    memo = Memo(2, len)
    assert (memo("key", lambda: "long"), memo.peek("key")) == ("long", None)


def test_a_failure_is_not_kept():
    memo = Memo(2)
    with pytest.raises(ZeroDivisionError):
        memo("key", lambda: 1 / 0)
    assert memo("key", lambda: 5) == 5


def test_threads_share_one_making():
    memo = Memo(2)
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: memo("key", lambda: sleep(0.02) or object()), range(4)))
    assert len(set(made)) == 1
