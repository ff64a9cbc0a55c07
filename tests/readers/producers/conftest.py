"""A stand-in for the Climate Data Store on loopback, with the routes that the installed client calls."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.readers.producers import era5_download

KEY = "made-up-token"
PROCESS = "/api/retrieve/v1/processes/reanalysis-era5-single-levels"
JOBS = "/api/retrieve/v1/jobs/"
# Downward joules over one hour: upward fluxes of 100 and 20 W m-2.
STORED = {"surface_latent_heat_flux": ("slhf", -360_000), "surface_sensible_heat_flux": ("sshf", -72_000)}


def made_up_file(request, path, final_until):
    """What the service's converter writes, with constant values and land in the westernmost column."""
    north, west, south, east = request["area"]
    spacing = float(request["grid"].split("/")[0])
    stamps = [
        f"{year}-{month}-{day} {time}"
        for year in request["year"]
        for month in request["month"]
        for day in request["day"]
        for time in request["time"]
    ]
    coords = {
        "valid_time": pd.to_datetime(stamps, errors="coerce").dropna(),
        "latitude": np.arange(north, south - spacing / 2, -spacing),
        "longitude": np.arange(west, east + spacing / 2, spacing),
    }
    ones = np.ones([len(axis) for axis in coords.values()], "float32")
    variables = {}
    for name in request["variable"]:
        if name == "land_sea_mask":
            variables["lsm"] = (list(coords), ones * (coords["longitude"] == west), {"units": "(0 - 1)"})
        else:
            short, value = STORED[name]
            variables[short] = (list(coords), ones * value, {"units": "J m**-2", "GRIB_stepType": "accum"})
    expver = ("valid_time", np.where(coords["valid_time"] < final_until, "0001", "0005"))
    dataset = xr.Dataset(variables, coords | {"number": 0, "expver": expver}, {"GRIB_centre": "ecmf"})
    with NETCDF_LOCK:
        dataset.to_netcdf(path)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def do_POST(self):
        store = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["inputs"]
        if self.path != f"{PROCESS}/execution":
            return self.answer(404, {"title": "not found"})
        if self.headers["PRIVATE-TOKEN"] != KEY:
            return self.answer(401, {"title": "Authentication failed"})
        if not store.licence_accepted:
            return self.answer(403, {"title": "required licences not accepted"})
        if len(request["month"]) > store.most_months:
            return self.answer(403, {"title": "cost limits exceeded", "detail": "Your request is too large"})
        job = len(store.requests)
        store.requests.append(request)
        made_up_file(request, store.folder / str(job), store.final_until)
        return self.answer(201, {"links": [{"rel": "monitor", "href": f"{store.url}{JOBS}{job}"}]})

    def do_GET(self):
        store, path = self.server, self.path.partition("?")[0]
        if path.startswith("/files/"):
            job = path.removeprefix("/files/")
            content = (store.folder / job).read_bytes()
            return self.answer(
                200, content[:100] if store.requests[int(job)]["year"] == store.cut_year else content
            )
        if not path.startswith(JOBS):
            return self.answer(200, {"id": "reanalysis-era5-single-levels", "messages": []})
        job, _, results = path.removeprefix(JOBS).partition("/")
        fails = store.requests[int(job)]["year"] == store.failing_year
        if not results:
            return self.answer(200, {"status": "failed" if fails else "successful"})
        if fails:
            return self.answer(400, {"title": "The job has failed"})
        asset = {"href": f"{store.url}/files/{job}", "file:size": (store.folder / job).stat().st_size}
        return self.answer(200, {"asset": {"value": asset}})

    do_HEAD = do_GET


@pytest.fixture
def store(tmp_path_factory, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.folder = tmp_path_factory.mktemp("store")
    server.requests, server.licence_accepted, server.most_months = [], True, 12
    server.final_until = "2100"
    server.failing_year = server.cut_year = None
    monkeypatch.setenv("CDSAPI_URL", f"{server.url}/api")
    monkeypatch.setenv("CDSAPI_KEY", KEY)
    monkeypatch.setenv("CDSAPI_RC", str(server.folder / "absent"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(era5_download, "SECONDS_BETWEEN_TRIES", 0)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
