from itertools import count

import pytest

from driftmap import synthetic

SEEDS = count(1000)


@pytest.fixture
def fluxes():
    """A small synthetic record that no other test has."""
    return (
        synthetic.GENERATORS["demo"](years=0.2, lat_points=12, lon_points=14, seed=next(SEEDS))
        .generate()
        .load()
    )
