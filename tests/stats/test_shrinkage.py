import numpy as np
import pytest

from driftmap.stats.shrinkage import optimism, shrink_groups


@pytest.mark.parametrize("size", [0, 1, 2, 10])
def test_optimism_is_how_much_worse_new_data_is_fitted(size):
    groups, random = np.array([0, 1, 1, 2, 2, 2]), np.random.default_rng(0)
    fitted, new = size + random.normal(size=(2, 200_000, groups.size))
    noise = np.ones_like(fitted)
    shrunk = shrink_groups(fitted, noise, groups)
    excess = ((new - shrunk) ** 2 - (fitted - shrunk) ** 2).sum(axis=1).mean()
    assert optimism(fitted, noise, groups).mean() == pytest.approx(excess, rel=0.03)
