import gc
import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from driftmap import synthetic
from tests.support.old_sqlite import sitecustomize  # noqa: F401
from tests.support.required import require

pytest_plugins = ["tests.support.server", "tests.support.team", "tests.support.lab"]

SHARED_SERVERS = {"lab": "lab", "embedded_lab": "lab", "server": "server", "any_server": "server"}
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


def pytest_collection_modifyitems(items):
    """Give one process all the tests that share a server, or else a file, so that fixtures start once."""
    for item in items:
        shared = (group for fixture, group in SHARED_SERVERS.items() if fixture in item.fixturenames)
        item.add_marker(pytest.mark.xdist_group(next(shared, item.module.__name__)))


def pytest_collection_finish():
    gc.freeze()  # later collections skip all that the tests' imports have loaded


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
