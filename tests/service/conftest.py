import pytest

from tests.service.helpers import HOOKS, small_grid
from tests.support.server import eventually, running_server
from tests.support.team import running_team


def _settings(folder):
    (folder / "shared").mkdir()
    return {
        "python_path": HOOKS,
        "test_broker_only": 1,
        "import_roots": folder / "shared",
        "max_upload": "20MB",
        "log_format": "json",
    }


@pytest.fixture(scope="package")
def embedded_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    with running_server(folder, threads=2, **_settings(folder)) as server:
        yield server


@pytest.fixture(scope="package")
def team_lab(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("team")
    with running_team(folder, postgres, **_settings(folder)) as team:
        eventually(team.redis.subscribers)
        yield team


@pytest.fixture(scope="package", params=["embedded_lab", "team_lab"])
def lab(request):
    """A server with the probe method, on each database.

    Its one worker has two threads and does not poll, so all its work arrives through Celery.
    """
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="package")
def dataset(lab):
    return lab.upload(small_grid(), "Small grid")["id"]
