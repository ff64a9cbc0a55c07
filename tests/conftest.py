import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from driftmap import synthetic
from tests.support.required import require

pytest_plugins = ["tests.support.server", "tests.support.team", "tests.support.lab"]

SEEDS = count(1000)

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real input files, which several producers' licences keep out of the repository."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("DRIFTMAP_TEST_DATA", default))
    require(folder.is_dir(), "the real input files are absent; name their folder in DRIFTMAP_TEST_DATA")
    return folder


@pytest.fixture
def fluxes():
    """A small synthetic record that no other test has."""
    return (
        synthetic.GENERATORS["demo"](years=0.2, lat_points=12, lon_points=14, seed=next(SEEDS))
        .generate()
        .load()
    )
