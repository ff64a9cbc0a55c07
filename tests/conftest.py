import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.required import require

pytest_plugins = ["tests.support.server", "tests.support.team"]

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
