import io
import re

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap.cli.main import main
from driftmap.core.errors import ConflictError, NotFoundError
from driftmap.store.base import new_id
from tests.support.people import enrol
from tests.support.team import free_port


@pytest.fixture
def client(server):
    with driftmap.Client(data_dir=server.data_dir, progress=False) as connected:
        yield connected


@pytest.fixture
def command(server, capsys, monkeypatch):
    monkeypatch.setenv("DRIFTMAP_DATA_DIR", str(server.data_dir))

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert ended.value.code == status, output.err
        return output.err if status else output.out

    return run


def test_the_server_gives_the_library_s_numbers_as_xarray(client, fluxes):
    dataset = client.upload(fluxes, "from Python", mask="none")
    job = client.run(dataset, "sensible", "nonparametric", K=10)
    result = driftmap.estimate(fluxes["sensible"], "nonparametric", K=10)
    expected = result.maps()
    np.testing.assert_array_equal(client.data(dataset)["sensible"], fluxes["sensible"])
    np.testing.assert_array_equal(client.result(job)["drift"], result.table["drift"])
    np.testing.assert_array_equal(client.maps(job)["diffusion"], expected["diffusion"])
    day = str(fluxes.time.values[5])[:10]
    np.testing.assert_array_equal(client.map(job, time=day), expected["drift"][5])
    assert np.nanmax(abs(client.map(job, time=day, minus=job))) == 0
    point = expected.sel(lat=30, lon=-40, method="nearest")
    np.testing.assert_array_equal(client.series(job, 30, -40)["drift"], point["drift"])


def test_sweeps_lists_and_deleting(client, fluxes):
    dataset = client.upload(fluxes)
    jobs = [client.wait(job) for job in client.sweep(dataset, {"K": range(3, 5)}, tags=["sweep"])]
    assert {job["id"] for job in client.jobs(dataset=dataset["id"])} == {job["id"] for job in jobs}
    assert client.derive(dataset, variables=["latent"])["variables"][0]["name"] == "latent"
    with pytest.raises(ConflictError, match="2 jobs"):
        client.delete_dataset(dataset)
    client.delete_dataset(dataset, confirm=True)
    with pytest.raises(NotFoundError):
        client.job(jobs[0])


def test_refusals_and_failures_carry_the_server_s_words(client, fluxes, tmp_path):
    with pytest.raises(driftmap.InputError, match="latent") as refusal:
        client.submit(client.upload(fluxes), "wind")
    assert refusal.value.field == "flux"
    (tmp_path / "broken.nc").write_bytes(b"CDF\x01 and no more")
    with pytest.raises(driftmap.DriftmapError, match=r"broken\.nc"):
        client.upload(tmp_path / "broken.nc")


def test_a_query_named_target_reaches_the_server(client):
    with pytest.raises(driftmap.InputError, match="no parameter 'format'"):  # passages come only as JSON
        client.view(new_id(), "passage", start=0, target=2)


def test_the_local_token_goes_to_no_other_server(server):
    elsewhere = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(driftmap.DriftmapError, match="needs a token"):
        driftmap.Client(elsewhere, data_dir=server.data_dir)
    with pytest.raises(driftmap.DriftmapError, match="cannot be reached"):
        driftmap.Client(elsewhere, "a token").jobs()


def test_the_printed_link_is_enough(server, tmp_path):
    with driftmap.Client(f"{server.url}/?token={server.token}", data_dir=tmp_path) as client:
        assert client.request("GET", "/me")["role"] == "administrator"


def test_remote_commands_find_the_local_server(command, fluxes, tmp_path):
    fluxes.to_netcdf(tmp_path / "fluxes.nc")
    dataset = re.search(r"dataset (\w+)", command("upload", tmp_path / "fluxes.nc", "--name", "[b]mine"))[1]
    assert "[b]mine" in command("datasets", "mine")
    job = re.search(r"Job (\w+): succeeded", command("submit", dataset, "--K", 4, "--tag", "shell"))[1]
    assert job in command("jobs", "shell")
    command("export", job, "-o", tmp_path / "maps.nc")
    assert xr.load_dataset(tmp_path / "maps.nc")["drift"].shape == fluxes["latent"].shape
    assert "already succeeded" in command("cancel", job, status=1)


@pytest.mark.slow
def test_commands_say_what_a_job_stores_and_delete_many(command, client, fluxes, monkeypatch):
    dataset, tag = client.upload(fluxes)["id"], new_id()
    assert "will store about" in command("submit", dataset, "--K", 3, "--dry-run")
    assert client.estimate_storage(dataset, {"K": [3, 4]})["new"] == 2
    assert client.jobs(dataset=dataset) == []
    jobs = [client.wait(job) for job in client.sweep(dataset, {"K": [3, 4]}, tags=[tag])]
    assert "stores nothing more" in command("submit", dataset, "--K", 3)
    assert "Cancelled 0 jobs" in command("cancel", "--tag", tag)
    for unclear in ((), (jobs[0]["id"], "--all"), ("--all", "--tag", "")):
        command("delete", *unclear, "--yes", status=2)
    assert "no job 'absent'" in command("delete", jobs[0]["id"], "absent", "--yes", status=1)

    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    command("delete", "--tag", tag, status=1)
    assert len(client.jobs(tag=tag)) == 2
    asked = command("delete", "--tag", tag)
    assert re.search(r"2 jobs of admin.*Shared results stay, for 1 job.*Deleted 2 jobs", asked, re.DOTALL)
    assert len(client.jobs(dataset=dataset)) == 1


def test_inviting_changes_no_account_and_a_reset_is_asked_for_by_name(command, server):
    person = enrol(server, "viewer")
    assert "users reset" in command("users", "invite", person.name, status=1)
    command("users", "invite", person.name, "--role", "administrator", status=1)
    assert person.browser.get("/me").json()["role"] == "viewer"
    command("users", "role", person.name, "member")
    assert person.browser.get("/me").json()["role"] == "member"
    assert "/#/join?" in command("users", "reset", person.name, "--revoke-tokens")
    assert person.browser.get("/me").status_code == person.api.get("/me").status_code == 401

    server.http.patch(f"/users/{person.id}", json={"disabled": True}).raise_for_status()
    command("users", "invite", person.name, "--role", "administrator", status=1)
    assert re.search(rf"{person.name} +member +disabled", command("users", "list"))


def test_people_are_invited_from_the_command_line(command):
    first, second = (
        command("users", "invite", "guest", "--role", "viewer"),
        command("users", "invite", "Guest"),
    )
    assert "/#/join?" in first
    assert "guest (viewer)" in second
    assert re.search(r"guest +viewer +invited", command("users", "list"))
