"""A live ``driftmap serve``, and the few calls that most tests make to it."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import xarray as xr

from driftmap.store.local_server import find_local_server

PATIENCE_SECONDS = 300  # a first run compiles the kernels
OLD_SQLITE = Path(__file__).parent / "old_sqlite"


def eventually(condition, seconds=PATIENCE_SECONDS):
    """The first true value that ``condition`` returns."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def environment(data_dir, **settings):
    """This process's environment, with only these Driftmap settings. Names may omit ``DRIFTMAP_``."""
    given = {
        f"DRIFTMAP_{name.upper().removeprefix('DRIFTMAP_')}": str(value) for name, value in settings.items()
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DRIFTMAP_")}
    return (
        inherited
        | {"DRIFTMAP_DATA_DIR": str(data_dir), "DRIFTMAP_DEMO": "none", "DRIFTMAP_PRECOMPILE": "no"}
        | {"PYTHONPATH": os.pathsep.join(filter(None, [str(OLD_SQLITE), os.environ.get("PYTHONPATH")]))}
        | given
    )


def launch(arguments, env, log, module="driftmap"):
    with Path(log).open("a") as output:
        command = [sys.executable, "-m", module, *arguments]
        return subprocess.Popen(command, env=env, stdout=output, stderr=output, stdin=subprocess.DEVNULL)


def terminate(process):
    process.terminate()
    try:
        process.wait(90)
    finally:
        process.kill()
        process.wait()


class Server:
    def __init__(self, folder, python_path=None, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir, self.log = self.folder / "data", self.folder / "server.log"
        self.env = environment(self.data_dir, **settings)
        if python_path:
            self.env["PYTHONPATH"] = str(python_path)
        self.port = 0

    def start(self):
        """Start it, or start it again on the same port."""
        (self.data_dir / "server.json").unlink(missing_ok=True)
        self.process = launch(["serve", "--no-browser", "--port", str(self.port)], self.env, self.log)
        eventually(lambda: find_local_server(self.data_dir) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        found = find_local_server(self.data_dir)
        self.url, self.token, self.port = found.url, found.token, httpx.URL(found.url).port
        self.http = self.client(self.token)
        self.http.get("/health").raise_for_status()
        return self

    def stop(self):
        terminate(self.process)
        if hasattr(self, "http"):
            self.http.close()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=PATIENCE_SECONDS, trust_env=False
        )

    def ask(self, path, token=None, **query):
        """Send a GET, and give its connection unread. Closing that abandons the request."""
        target = httpx.URL(f"/api/v1{path}", params=query)
        head = (
            f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token or self.token}\r\n\r\n"
        )
        connection = socket.create_connection(("127.0.0.1", self.port))
        connection.sendall(head.encode())
        return connection

    def try_upload(self, source, name=None, **options):
        """Upload an xarray object, a path or a list of paths. Gives the dataset once ready or failed."""
        with ExitStack() as stack:
            if isinstance(source, xr.Dataset | xr.DataArray):
                path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "data.nc"
                source.to_netcdf(path)
                source = path
            paths = [Path(source)] if isinstance(source, str | Path) else map(Path, source)
            files = [("files", (path.name, stack.enter_context(path.open("rb")))) for path in paths]
            answer = self.http.post(
                "/datasets", files=files, data={"name": name or "", "options": json.dumps(options)}
            )
        return self.wait_dataset(accepted(answer)["id"])

    def upload(self, source, name=None, **options):
        return self._ended_as("ready", self.try_upload(source, name, **options))

    def generate(self, generator, **parameters):
        """A ready synthetic dataset."""
        answer = self.http.post("/datasets/synthetic", json={"generator": generator, **parameters})
        return self._ended_as("ready", self.wait_dataset(accepted(answer)["id"]))

    def submit(self, dataset, flux=None, method=None, **parameters):
        dataset_id = dataset if isinstance(dataset, str) else dataset["id"]
        return accepted(
            self.http.post(
                "/jobs", json={"dataset": dataset_id, "flux": flux, "method": method, **parameters}
            )
        )

    def run(self, dataset, flux=None, method=None, **parameters):
        """A succeeded job."""
        return self._ended_as(
            "succeeded", self.wait_job(self.submit(dataset, flux, method, **parameters)["id"])
        )

    def wait_dataset(self, dataset_id):
        return self._wait(f"/datasets/{dataset_id}")

    def wait_job(self, job_id):
        return self._wait(f"/jobs/{job_id}")

    def _wait(self, path):
        def ended():
            record = accepted(self.http.get(path, params={"wait": 5}))
            return record["status"] not in ("importing", "queued", "running") and record

        return eventually(ended)

    def _ended_as(self, status, record):
        assert record["status"] == status, f"{record['error']}\n{self.log.read_text()[-4000:]}"
        return record


def accepted(answer):
    assert answer.is_success, answer.text
    return answer.json()


@contextmanager
def running_server(folder, **settings):
    """For example ``running_server(tmp_path, demo="small")``."""
    server = Server(folder, **settings)
    try:
        yield server.start()
    finally:
        server.stop()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """An embedded server with no demo, shared by the whole run: do not assume that it is empty."""
    with running_server(tmp_path_factory.mktemp("server")) as running:
        yield running
