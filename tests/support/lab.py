"""Servers that have the probe method, whose jobs a test can hold still or make fail."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from driftmap.store.base import new_id
from driftmap.store.netcdf import open_stored
from tests.support.server import accepted, eventually, running_server
from tests.support.team import running_team

HOOKS = Path(__file__).parent / "hooks"


def small_grid(steps=60, seed=0, shape=(12, 15)):
    values = np.random.default_rng(seed).normal(size=(steps, *shape)).astype("float32")
    coordinates = {
        "time": pd.date_range("2001-01-01", periods=steps),
        "lat": np.linspace(30, 40, shape[0]),
        "lon": np.linspace(-50, -35, shape[1]),
    }
    return xr.Dataset({"x": (("time", "lat", "lon"), values, {"units": "K"})}, coordinates)


def result(server, job):
    return open_stored(server.data_dir / "results" / f"{job['computation']}.nc").load()


def assert_undisturbed(server, job):
    """A probe of ``small_grid()`` ends with the right numbers, and leaves no working files."""
    ended = server.wait_job(job["id"])
    assert ended["status"] == "succeeded", ended["error"]
    sums = small_grid()["x"].values.astype(float).sum(axis=(1, 2))
    np.testing.assert_allclose(result(server, ended)["distance"], sums - sums.mean(), rtol=0, atol=1e-10)
    eventually(lambda: not (server.data_dir / "work" / ended["computation"]).exists(), 30)


def stored_files(server):
    folders = [server.data_dir / name for name in ("originals", "datasets", "results", "work")]
    return {path for folder in folders for path in folder.iterdir()}


def refusal(answer, status, field=None):
    """The detail of a problem."""
    assert answer.status_code == status, answer.text
    assert answer.headers["content-type"] == "application/problem+json"
    assert answer.json()["status"] == status
    assert field is None or answer.json()["field"] == field
    return answer.json()["detail"]


def person(server, role="member"):
    """A client that is signed in as a new account."""
    invitation = accepted(server.http.post("/users", json={"name": f"{role}-{new_id()}", "role": role}))
    client = server.client()
    secret = invitation["link"].rpartition("=")[2]
    accepted(client.post("/join", json={"invitation": secret, "password": new_id() * 2}))
    return client


class Gate:
    """Holds a probe job in the middle of its second stage, or the import of a file named gated.nc."""

    def __init__(self, server, name=None):
        self.path = server.folder / (name or f"gate-{new_id()}")
        for arrival in self._arrivals():
            arrival.unlink()
        self.path.touch()

    def _arrivals(self):
        return list(self.path.parent.glob(f"{self.path.name}.*"))

    def arrived(self, count=1, seconds=120):
        """The ids of the processes that have reached it, once there are this many."""
        eventually(lambda: len(self._arrivals()) >= count, seconds)
        return [int(arrival.suffix[1:]) for arrival in self._arrivals()]

    def open(self):
        self.path.unlink(missing_ok=True)


def held_job(server, dataset, **parameters):
    """A running job, its gate, and the id of the worker that waits there."""
    gate = Gate(server)
    job = server.submit(dataset, method="probe", gate=str(gate.path), **parameters)
    return job, gate, gate.arrived()[0]


def _settings(folder):
    (folder / "shared").mkdir()
    return {
        "python_path": HOOKS,
        "test_broker_only": 1,
        "import_roots": folder / "shared",
        "max_upload": "20MB",
        "log_format": "json",
    }


@pytest.fixture(scope="session")
def embedded_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    with running_server(folder, threads=2, **_settings(folder)) as server:
        yield server


@pytest.fixture(scope="session")
def team_lab(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("team")
    with running_team(folder, postgres, **_settings(folder)) as team:
        eventually(team.redis.subscribers)
        yield team


@pytest.fixture(scope="session", params=["embedded_lab", pytest.param("team_lab", marks=pytest.mark.slow)])
def lab(request):
    """A server with the probe method, on each database.

    Its one worker has two threads and does not sweep, so all its work arrives by the first message.
    """
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def dataset(lab):
    return lab.upload(small_grid(), "Small grid")["id"]
