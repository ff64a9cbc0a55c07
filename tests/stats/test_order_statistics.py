import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from driftmap.stats.order_statistics import order_statistics

TIED = st.sampled_from([np.nan, -np.nan, -0.0, 0.0, 1.0, 1.5, -3.0])


def assert_equals_numpy(rows):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        expected = [each(rows.astype(float), axis=1) for each in (np.nanmax, np.nanmin, np.nanmedian)]
    np.testing.assert_array_equal(order_statistics(rows), np.array(expected, np.float32))


@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=TIED | st.floats(width=32))
)
def test_any_values_give_numpys_statistics(rows):
    assert_equals_numpy(rows)


def test_long_rows_of_every_skew_give_numpys_statistics():
    random = np.random.default_rng(0)
    rows = np.exp(np.linspace(0, 18, 40)[:, None] * random.normal(size=(40, 5001))).astype(np.float32)
    rows[::2] *= random.choice([-1, 1], 5001)
    rows[random.random(rows.shape) < 0.3] = np.nan
    assert_equals_numpy(rows)
