import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from driftmap.series.lags import LagRegression, autocorrelation, lagged_products


@pytest.mark.parametrize("size", [40, 32_768, 32_769, 16_384 * 3 - 180, 130_592, 130_600, 300_003])
def test_products_in_blocks_are_the_plain_ones(size):
    a = np.random.default_rng(size).standard_normal(size).cumsum()
    assert_allclose(lagged_products(a, 30), [a[k:] @ a[: size - k] for k in range(31)], atol=1e-10 * (a @ a))


@given(st.integers(0, 1000), st.integers(0, 6), st.sampled_from([0, 0.02, 0.15]))
def test_the_regression_uses_exactly_the_unbroken_windows(seed, longest, missing):
    random = np.random.default_rng(seed)
    y = np.where(random.random(300) < missing, np.nan, random.standard_normal(300))
    target = np.diff(y)
    rows = np.array([[target[n], *y[n - longest : n + 1][::-1]] for n in range(longest, target.size)])
    rows = rows[~np.isnan(rows).any(axis=1)]
    regression = LagRegression(target, y, longest)
    assert regression.rows == len(rows)
    assert_allclose(
        regression.coefficients(), np.linalg.lstsq(rows[:, 1:], rows[:, 0], rcond=None)[0], atol=1e-8
    )


def test_gaps_do_not_lower_the_autocorrelation(autoregression):
    x = autoregression([0.8], 50_000)
    holed = np.where(np.random.default_rng(1).random(x.size) < 0.4, np.nan, x)
    assert_allclose(autocorrelation(holed, 5), 0.8 ** np.arange(6), atol=0.02)
