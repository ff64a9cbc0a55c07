"""A long series is summed in pieces, and where they are cut changes nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.core import threads
from driftmap.series.lags import LONGEST_CHOSEN_MEMORY, longest_memory
from driftmap.series.regular import RegularSeries, SeriesLabels
from driftmap.synthetic.processes import PROCESSES


@pytest.mark.parametrize("options", [{}, {"memory": 3, "noise_lags": 2}], ids=["chosen", "given"])
def test_the_hybrid_does_not_depend_on_the_pieces(monkeypatch, options):
    values, random = PROCESSES["double_well_coloured"].generate(12_000).values, np.random.default_rng(0)
    values[random.integers(values.size, size=12)], values[2990:4010] = np.nan, np.nan
    values[[1000, 5001, 6999]] += 4
    whole = driftmap.fit(values, **options)
    monkeypatch.setattr(threads, "PIECE", 1000)
    cut = driftmap.fit(values, **options).to_arrays()
    assert whole.noise_memory.size
    assert whole.observation.set_aside.size == 3
    for name, expected in whole.to_arrays().items():
        if expected.dtype.kind in "fi":
            np.testing.assert_allclose(cut[name], expected, rtol=1e-6, atol=1e-9, err_msg=name)


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 900), max_size=12))
def test_the_longest_memory_is_the_median_history(runs):
    runs = [*runs, 2]
    values = np.concatenate([np.append(np.zeros(length), np.nan) for length in runs])
    series = RegularSeries(values, 1.0, SeriesLabels("x", "x", "", "step", True))
    histories = [history for length in runs for history in range(length - 1)]
    assert longest_memory(series) == int(min(LONGEST_CHOSEN_MEMORY, sum(runs) // 15, np.median(histories)))
