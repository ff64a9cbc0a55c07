"""Writes ``stored.tar.xz``: what release 0.1.0 (commit fb2fd53) stores, and what it answers about it.

The archive is a record, so it is never written by later code. All its data is synthetic, and all its
secrets are test values. It was made in a checkout of that commit, with

    PYTHONPATH=. .venv/bin/python path/to/write.py

| In the archive | |
|---|---|
| ``data/`` | a stopped server's data folder |
| ``backup/`` | ``driftmap backup`` of it |
| ``answers/`` | the answer to each request in ``index.json``, which also gives ids and secrets |
| ``saved/`` | a series model and a forecast, with the numbers that they gave |
"""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import xarray as xr

import driftmap
from tests.support.server import accepted, running_server

ROLES = ("viewer", "member", "administrator")
SECRETS = {
    "server": "test-token-of-the-server",
    "password": "a test password",
    "token": "dm_test-token-of-the-member",
    "session": "dm_test-session-of-the-viewer",
    "invitation": "dm_test-invitation-of-the-invited",
}
DAY, POINT, BOX = "2001-02-15", "lat=32&lon=-45", "south=10&north=50&west=-65&east=-25"
WINTER = {"start": "2001-01-20", "end": "2001-03-10"}
JOBS = {
    "piecewise_linear": ("grid", {"K": 4, "confidence": 0.9, **WINTER}),
    "nonparametric": ("grid", {"K": 4, "window": 5, **WINTER}),
    "semiparametric": ("synthetic", {"K": 3, "window": 5, "components": 2}),
    "joint": ("derived", {"flux": "sensible", "partner": "latent", "K": 2}),
    "cells": ("grid", {}),
    "forecast": ("grid", {"start": "2002-02-20", "steps": 3}),
    "compare": ("table", {"members": 8, "bootstrap": 20}),
    "km": ("grid", {"lat": 32, "lon": -45, "bootstrap": 20}),
    "mz": ("table", {"bootstrap": 0}),
    "emr": ("table", {"bootstrap": 0}),
    "hybrid": ("table", {"bootstrap": 0}),
    "moving_mixture": ("table", {"window": 100, "components": 2, "stride": 20}),
}
FIELD_VIEWS = [
    "axes",
    f"map?time={DAY}",
    "map?coefficient=diffusion&day_of_year=02-15",
    f"map?coefficient=diffusion&month=2&{BOX}&format=csv",
    "map?statistic=mean&start=2001-02&format=nc",
    "map?coefficient=value&index=3&format=binary",
    "zonal?season=DJF",
    f"series?{POINT}",
    f"series?{BOX}",
    "hovmoller?along=lat",
    "domain?coefficient=diffusion",
    "existence",
    f"curves?time={DAY}",
    "states?coefficient=drift",
    f"intervals?time={DAY}",
    f"export.nc?start={DAY}&end=2001-02-17",
    f"export.csv?start={DAY}&end={DAY}",
]
SERIES_VIEWS = ["surrogates?members=2&steps=20&seed=1"]
VIEWS = {
    "piecewise_linear": [
        *FIELD_VIEWS,
        f"map?coefficient=drift_lower&time={DAY}",
        f"map?coefficient=diffusion_upper&time={DAY}",
        "map?month=2&minus={nonparametric}",
        f"increments?time={DAY}",
        "significance?statistic=mean",
    ],
    "nonparametric": [*FIELD_VIEWS, f"transitions?time={DAY}"],
    "semiparametric": [
        *FIELD_VIEWS,
        *(f"map?coefficient={name}&time={DAY}" for name in ("skewness", "tail_probability", "true_drift")),
        f"components?time={DAY}&{POINT}",
        "accuracy",
    ],
    "joint": [
        "joint",
        f"joint/map?quantity=noise_correlation&time={DAY}",
        f"joint/map?quantity=drift_y&month=2&{BOX}",
        f"joint/phase-plane?time={DAY}",
        f"joint/export.nc?start={DAY}&end={DAY}",
    ],
    "cells": [
        "cells",
        "cells/map?quantity=relaxation_time",
        f"cells/point?{POINT}",
        "cells/export.nc",
        "cells/export.csv",
    ],
    "forecast": [
        "forecast",
        "forecast/map?lead=2&statistic=mean",
        "forecast/map?lead=3&statistic=quantile&level=0.9",
        "forecast/map?lead=1&statistic=probability&threshold=150&below=true",
        f"forecast/fan?{POINT}&threshold=150",
        "forecast/verification",
        "forecast/export.nc?threshold=150",
    ],
    "compare": ["comparison", "scores", "model.nc?model=mz", "passage?model=km", *SERIES_VIEWS],
    "km": ["scores", *SERIES_VIEWS],
    "mz": SERIES_VIEWS,
    "emr": SERIES_VIEWS,
    "hybrid": SERIES_VIEWS,
    "moving_mixture": ["moving-mixture"],
}


def synthetic_grid():
    """Whole numbers compress well."""
    demo = driftmap.synthetic.Demo(years=1.3, lat_points=6, lon_points=7).generate().load()
    attrs = {"units": "W m-2", "synthetic": "true"}
    variables = {name: (demo[name].dims, demo[name].values.round(), attrs) for name in ("latent", "sensible")}
    return xr.Dataset(variables, demo.coords, {"title": "Synthetic heat fluxes", "synthetic": "true"})


def synthetic_series():
    random, values = np.random.default_rng(0), np.zeros(600)
    for step in range(1, len(values)):
        values[step] = 0.9 * values[step - 1] + 0.4 * random.standard_normal()
    return values.round(2)


def add_accounts(server):
    """Gives the member's client."""
    clients = {}
    for name, role in [*zip(ROLES, ROLES, strict=True), ("disabled", "member"), ("invited", "viewer")]:
        link = accepted(server.http.post("/users", json={"name": f"Test {name}", "role": role}))["link"]
        if name != "invited":
            clients[name] = server.client()
            joining = {"invitation": link.rpartition("=")[2], "password": SECRETS["password"]}
            me = accepted(clients[name].post("/join", json=joining))
            if name == "disabled":
                accepted(server.http.patch(f"/users/{me['id']}", json={"disabled": True}))
    accepted(clients["member"].post("/me/tokens", json={"label": "A test token"}))
    return clients["member"]


def add_datasets(server, folder):
    days = np.datetime64("2001-01-01") + np.arange(600)
    rows = (f"{day},{value}" for day, value in zip(days, synthetic_series(), strict=True))
    (folder / "synthetic.csv").write_text("\n".join(["date,synthetic_index", *rows]))
    grid = server.upload(synthetic_grid(), "Synthetic grid, naïve", mask="none")
    accepted(server.http.patch(f"/datasets/{grid['id']}", json={"note": "A <b>note</b>"}))
    deriving = {"name": "Synthetic winter", "options": {"mask": "none", **WINTER}}
    datasets = {
        "grid": grid,
        "table": server.upload(folder / "synthetic.csv"),
        "derived": server.wait_dataset(
            accepted(server.http.post(f"/datasets/{grid['id']}/derive", json=deriving))["id"]
        ),
        "synthetic": server.generate("demo", years=0.15, lat_points=6, lon_points=7),
        "unread": server.try_upload(folder / "synthetic.csv", "Synthetic, unread", variables=["absent"]),
        "flat": server.upload(synthetic_grid().isel(time=slice(60)) * 0, "Synthetic zeros", mask="none"),
    }
    assert [dataset["status"] for dataset in datasets.values()].count("ready") == 5
    return {name: dataset["id"] for name, dataset in datasets.items()}


def add_jobs(server, member, datasets):
    jobs = {}
    for method, (dataset, parameters) in JOBS.items():
        request = {"dataset": datasets[dataset], "method": method, "tags": ["ended", "été"], **parameters}
        jobs[method] = accepted(member.post("/jobs", json=request | {"note": f"By {method}"}))["id"]
        assert server.wait_job(jobs[method])["status"] == "succeeded", server.wait_job(jobs[method])
    jobs["failed"] = server.submit(datasets["flat"], "latent", "cells", tags=["ended"])["id"]
    assert server.wait_job(jobs["failed"])["status"] == "failed"
    return jobs


def add_unfinished_jobs(server, datasets):
    """On a server that has no worker."""
    queued = server.submit(datasets["derived"], "sensible", "nonparametric", K=3, window=3)
    cancelled = server.submit(datasets["derived"], "latent", "nonparametric", K=3, tags=["ended"])
    accepted(server.http.post(f"/jobs/{cancelled['id']}/cancel"))
    return {"queued": queued["id"], "cancelled": cancelled["id"]}


def make_timeless(data):
    """Put the test secrets in place of the random ones, let none expire, and drop this machine's address."""
    (data / "server.json").unlink()
    with closing(sqlite3.connect(data / "driftmap.sqlite", isolation_level=None)) as database:
        viewer = "(SELECT id FROM users WHERE login = 'test viewer')"
        database.execute(f"DELETE FROM credentials WHERE kind = 'session' AND user_id != {viewer}")
        for kind in ("token", "session", "invitation"):
            digest = hashlib.sha256(SECRETS[kind].encode()).hexdigest()
            database.execute("UPDATE credentials SET digest = ? WHERE kind = ?", (digest, kind))
        database.execute("UPDATE credentials SET expires_at = '2999' || substr(expires_at, 5)")
        database.execute("UPDATE workers SET host = 'localhost'")
        database.execute("VACUUM")
    with closing(sqlite3.connect(data / "broker.sqlite", isolation_level=None)) as broker:
        broker.execute("DELETE FROM kombu_message")
        broker.execute("VACUUM")


def record_answers(server, datasets, jobs, folder):
    requests = {"accounts": ["/users"], "lists": ["/datasets", "/jobs?tag=ended"]}
    for name, dataset in datasets.items():
        views = [] if name == "unread" else ["/preview"]
        requests[name] = [f"/datasets/{dataset}{view}" for view in ["", *views]]
    for name, job in jobs.items():
        views = [f"/{view}".format(**jobs) for view in VIEWS.get(name, [])]
        requests[name] = [f"/jobs/{job}{view}" for view in ["", *views]]
    server.wait_job(jobs["queued"])
    requests["queued"] = [f"/jobs/{jobs['queued']}/map?coefficient=diffusion&time={DAY}"]

    folder.mkdir()
    answers = {}
    for subject, paths in requests.items():
        for number, path in enumerate(paths):
            answer, file = server.http.get(path), f"{subject}-{number}"
            assert answer.status_code == 200, (path, answer.text)
            (folder / file).write_bytes(answer.content)
            answers.setdefault(subject, []).append(
                {"path": path, "type": answer.headers["content-type"], "file": file}
            )
    index = {"secrets": SECRETS, "datasets": datasets, "jobs": jobs, "answers": answers}
    (folder / "index.json").write_text(json.dumps(index, indent=1))


def save_from_the_library(folder):
    folder.mkdir()
    model = driftmap.fit(synthetic_series(), method="hybrid", dt=0.1, memory=3, noise_lags=1)
    model.save(folder / "model.nc")
    forecast = driftmap.forecast(synthetic_grid()["latent"], start="2002-02-20", steps=3)
    forecast.dataset.to_netcdf(folder / "forecast.nc")
    numbers = {
        "model": {
            "drift": model.drift([-1, 0, 1]),
            "diffusion": model.diffusion([-1, 0, 1]),
            "kernel": model.kernel,
            "noise_memory": model.noise_memory,
            "runs": model.simulate(steps=20, members=2, seed=0),
        },
        "forecast": {
            "mean": forecast.mean(),
            "std": forecast.std(),
            "quantile": forecast.quantile([0.05, 0.95]),
            "probability": forecast.probability(150),
            "crps": forecast.verification["crps"],
        },
    }
    (folder / "numbers.json").write_text(json.dumps(numbers, default=lambda array: np.array(array).tolist()))


def pack(folder, archive):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(archive, "w:xz", preset=9) as packed:
        for name in ("data", "backup", "answers", "saved"):
            packed.add(folder / name, name, filter=anonymous)


def main(folder):
    data = folder / "data"
    data.mkdir()
    (data / "token").write_text(SECRETS["server"])
    (data / "token").chmod(0o600)
    with running_server(folder) as server:
        member = add_accounts(server)
        datasets = add_datasets(server, folder)
        jobs = add_jobs(server, member, datasets)
    with running_server(folder, broker_url="memory://") as idle:
        jobs |= add_unfinished_jobs(idle, datasets)
    make_timeless(data)
    backup = [sys.executable, "-m", "driftmap", "backup", folder / "backup"]
    subprocess.run(backup, env=server.env, check=True)
    shutil.copytree(data, folder / "copy" / "data")
    with running_server(folder / "copy") as server:
        record_answers(server, datasets, jobs, folder / "answers")
    save_from_the_library(folder / "saved")
    pack(folder, Path(__file__).with_name("stored.tar.xz"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
