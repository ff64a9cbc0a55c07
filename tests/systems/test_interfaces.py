"""The job, its routes and the commands give the library's numbers."""

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap.cli.main import main
from driftmap.systems import load
from tests.support.lab import refusal
from tests.support.server import accepted
from tests.systems import processes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["series", "field"])
def case(request, server):
    data = processes.recharge_oscillator(40).astype(np.float32)
    if request.param == "field":
        data = processes.field(240).to_dataset()
    dataset = server.upload(data)
    with driftmap.Client(server.url, server.token, progress=False) as client:
        yield client, client.run(dataset, method="system"), driftmap.fit_system(client.data(dataset))


def test_a_job_is_the_library_s_fit_and_every_view_answers(case, server):
    client, job, system = case
    xr.testing.assert_allclose(load(client.result(job)).operator(), system.operator())
    np.testing.assert_allclose(client.view(job, "system/skill")["rmse"], system.skill()["rmse"])
    described = client.describe(job)
    assert described["synthetic"]
    for view in (*described["tables"], *described["figures"]):
        for format in view["formats"] or [None]:
            answer = server.http.get(
                f"/jobs/{job['id']}{view['path']}", params={"format": format} if format else {}
            )
            assert answer.status_code == 200, (view["path"], format, answer.text)
    assert "synthetic" in client.plot(job).layout.title.text


def test_bad_requests_name_their_option(case, server):
    _, job, _ = case
    for route, query in [
        ("skill", {"variable": "q"}),
        ("skill", {"without": "q"}),
        ("forecast", {"start": "1600"}),
        ("pattern", {"number": 99}),
    ]:
        refusal(server.http.get(f"/jobs/{job['id']}/system/{route}", params=query), 422, next(iter(query)))
    too_long = {"steps": 5_000_000, "members": 9}
    refusal(server.http.get(f"/jobs/{job['id']}/system/simulation", params=too_long), 413, "steps")
    for name, value in (("variables", ["q"]), ("train_until", "1600")):
        body = {"dataset": job["dataset"], "method": "system", name: value}
        refusal(server.http.post("/jobs", json=body), 422, name)


def test_the_fan_holds_the_data_and_the_library_s_ensemble(case, server):
    _, job, system = case
    data = system.inputs[0]
    point = {"lat": 30, "lon": 0} if data.ndim > 1 else {}
    query = {"start": "1710-06", "leads": 3} | point
    fan = accepted(server.http.get(f"/jobs/{job['id']}/system/forecast", params=query))
    assert fan["observed"] == pytest.approx(data.sel(point).values[119:129], abs=1e-4)
    members = system.forecast(start="1710-06", leads=3, members=1000)[data.name].sel(point)
    assert fan["q95"][-3:] == pytest.approx(members.quantile(0.95, "member").values, abs=1e-3)


def test_the_commands_fit_save_and_simulate(tmp_path, capsys):
    data = processes.as_dataset(processes.linear(300), processes.months(300)).astype(np.float32)
    data.to_netcdf(tmp_path / "data.nc")
    saved, runs = str(tmp_path / "system.nc"), str(tmp_path / "runs.nc")
    options = "--variables x,y --model lim --train-until 1715 --leads 3 --forecast-from 1720-01"
    for command in (
        ["system", str(tmp_path / "data.nc"), "-o", saved, *options.split()],
        ["simulate", saved, "-o", runs, "--steps", "5", "--members", "2", "--seed", "4"],
    ):
        with pytest.raises(SystemExit, match="0"):
            main(command)
    printed = " ".join(capsys.readouterr().out.split())
    assert all(text in printed for text in ("(synthetic)", "dy/dt =", "scored on 1716-01-01", "1720-04-01"))
    system = driftmap.fit_system(data[["x", "y"]], model="lim", train_until="1715")
    xr.testing.assert_allclose(load(saved).operator(), system.operator())
    np.testing.assert_allclose(
        xr.load_dataset(runs, decode_times=False)["y"], system.simulate(5, 2, seed=4)["y"]
    )
