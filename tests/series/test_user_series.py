"""Series as people hold them in Python."""

import numpy as np
import pandas as pd

from driftmap.series.regular import as_regular

VALUES = np.random.default_rng(0).normal(size=400)


def test_none_in_a_list_is_missing():
    np.testing.assert_array_equal(as_regular([None, *VALUES]).values, [np.nan, *VALUES])


def test_a_change_of_the_clocks_is_no_gap():
    for step in ("1D", "12h"):
        times = pd.date_range("2001", periods=VALUES.size, freq=step, tz="Europe/Berlin")
        assert as_regular(pd.Series(VALUES, times)).statistics.increments == VALUES.size - 1
