"""What release 0.1.0 stored opens whole, and gives the answers that it gave then.

``first_release/write.py`` says what the archive holds. A failure here is a fault in today's code: the
archive is never written again.
"""

import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import driftmap
from driftmap.api.schemas import tables
from driftmap.cli.main import main
from driftmap.fields.forecast import Forecast
from tests.support.answers import documented
from tests.support.server import accepted, running_server

ARCHIVE = Path(__file__).parent / "first_release" / "stored.tar.xz"
with tarfile.open(ARCHIVE) as packed:
    INDEX = json.load(packed.extractfile("answers/index.json"))
SECRETS, DATASETS, JOBS, ANSWERS = (INDEX[name] for name in ("secrets", "datasets", "jobs", "answers"))

# Wording, colour scales and their limits, and trend lines are worked out when asked for, and may improve.
FREE_TO_CHANGE = {"label", "labels", "scale", "low", "high", "trends"}


def unpack(folder):
    shutil.unpack_archive(ARCHIVE, folder)
    return folder


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A copy that no server touches."""
    return unpack(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    with running_server(unpack(tmp_path_factory.mktemp("upgraded"))) as server:
        yield server


def read_netcdf(content):
    return xr.load_dataset(content, engine="netcdf4", decode_times=False)


def decode(content, content_type):
    """An answer in any format, as JSON would hold it."""
    if "json" in content_type:
        return json.loads(content)
    if "csv" in content_type:
        return pd.read_csv(io.BytesIO(content)).to_dict("list")
    if "netcdf" in content_type:
        return {
            name: {"dims": list(array.dims), "units": array.attrs.get("units"), "data": array.values.tolist()}
            for name, array in read_netcdf(content).variables.items()
        }
    end = 4 + int.from_bytes(content[:4], "little")
    return json.loads(content[4:end]) | {"values": np.frombuffer(content[end:], "<f4").tolist()}


def assert_holds(found, expected, where):
    """``found`` says all that ``expected`` does. It may have more keys, and more named items in a list."""
    if isinstance(expected, dict):
        for key in expected.keys() - FREE_TO_CHANGE:
            assert key in found, f"{where} lacks {key}"
            assert_holds(found[key], expected[key], f"{where}: {key}")
    elif isinstance(expected, list) and expected and isinstance(expected[0], dict):
        if key := next((key for key in ("id", "name") if key in expected[0]), None):
            found, expected = ({item[key]: item for item in items} for items in (found, expected))
        else:
            assert len(found) == len(expected), where
            found, expected = dict(enumerate(found)), dict(enumerate(expected))
        assert_holds(found, expected, where)
    elif any(isinstance(value, float) for value in np.array(expected, object).flat):
        found, expected = np.array(found, float), np.array(expected, float)
        # Single precision, on processors that round sums differently.
        rounding = 1e-5 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=rounding, err_msg=where, strict=True)
    else:
        assert found == expected, where


def assert_answers_as_then(server, release, request):
    answer = server.http.get(request["path"])
    assert answer.status_code == 200, f"{request['path']}: {answer.text}"
    assert answer.headers["content-type"] == request["type"], request["path"]
    table = answer.url.path.rpartition("/")[2]
    # The schema of a map is a field job's, which has a time that the other kinds may lack.
    if table in tables.ANSWERS.keys() - {"map"} and "json" in request["type"]:
        documented(table, answer.json())
    expected = decode((release / "answers" / request["file"]).read_bytes(), request["type"])
    if "/significance" in request["path"]:
        del expected["note"]  # wording
        # That release's dots were the pooled fit's bias: no cell's increments have a mean other than 0.
        expected |= {"lat": [], "lon": [], "share": 0.0}
    if table == "passage":
        # That release solved the Fokker-Planck equation for a refit, and not for the curves that it stored.
        model = driftmap.series.load(release / "data" / "results" / f"{JOBS['compare']}.nc", "km")
        expected["times"][0]["mean"] = model.passage_time(expected["start"], expected["target"]).mean
        # Its errors left out the uncertainty of the fit.
        for then, now in zip(expected["times"], answer.json()["times"], strict=True):
            assert now["standard_error"] > then.pop("standard_error")
    assert_holds(decode(answer.content, request["type"]), expected, request["path"])


def sign_in(server, name):
    return server.client().post("/session", json={"name": name, "password": SECRETS["password"]})


@pytest.mark.parametrize("subject", [subject for subject in ANSWERS if subject != "queued"])
def test_every_route_gives_the_same_values(upgraded, release, subject, subtests):
    for request in ANSWERS[subject]:
        with subtests.test(request["path"]):
            assert_answers_as_then(upgraded, release, request)


def test_stored_values_download_unchanged(upgraded, release):
    for folder, route in (("datasets", "/datasets/{}/data.nc"), ("results", "/jobs/{}/result.nc")):
        paths = list((release / "data" / folder).iterdir())
        assert len(paths) == {"datasets": 5, "results": 12}[folder]
        for path in paths:
            found = read_netcdf(upgraded.http.get(route.format(path.stem)).raise_for_status().content)
            for name, stored in read_netcdf(path).data_vars.items():
                np.testing.assert_array_equal(found[name], stored, f"{name} of {path.name}")


def test_a_job_that_was_queued_runs(upgraded, release):
    assert upgraded.wait_job(JOBS["queued"])["status"] == "succeeded"
    assert_answers_as_then(upgraded, release, *ANSWERS["queued"])


def test_passwords_tokens_and_sessions_still_stand_for_their_people(upgraded):
    assert upgraded.token == SECRETS["server"]
    for role in ("viewer", "member", "administrator"):
        assert accepted(sign_in(upgraded, f"Test {role}"))["role"] == role
    assert sign_in(upgraded, "Test disabled").status_code == 401
    member = upgraded.client(SECRETS["token"])
    assert accepted(member.get("/me"))["name"] == "Test member"
    assert [token["label"] for token in accepted(member.get("/me/tokens"))] == ["A test token"]
    [cookie] = sign_in(upgraded, "Test viewer").cookies
    viewer = upgraded.client()
    viewer.cookies.set(cookie, SECRETS["session"])
    assert accepted(viewer.get("/me"))["name"] == "Test viewer"
    assert viewer.delete(f"/jobs/{JOBS['cells']}").status_code == 403


def test_old_originals_give_a_new_dataset_and_an_old_dataset_a_new_job(upgraded, release):
    grid = xr.load_dataset(release / "data" / "datasets" / f"{DATASETS['grid']}.nc")
    options = {"mask": "none", "start": "2002-01"}
    derived = accepted(upgraded.http.post(f"/datasets/{DATASETS['grid']}/derive", json={"options": options}))
    upgraded.wait_dataset(derived["id"])
    job = upgraded.run(DATASETS["grid"], "sensible", "nonparametric", K=5, window=3)
    expected = driftmap.estimate(grid["sensible"], "nonparametric", K=5, window=3).maps()
    with driftmap.Client(upgraded.url, upgraded.token, progress=False) as client:
        np.testing.assert_array_equal(client.data(derived)["latent"], grid["latent"].loc["2002-01":])
        np.testing.assert_array_equal(client.maps(job)["drift"], expected["drift"])
        client.delete_job(job)
        client.delete_dataset(derived)


@pytest.mark.slow
def test_a_backup_is_restored_whole(release, tmp_path, monkeypatch):
    monkeypatch.delenv("DRIFTMAP_DATABASE_URL", raising=False)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["restore", str(release / "backup"), "--data-dir", str(tmp_path / "data")])
    for folder in ("originals", "datasets", "results"):
        assert files_in(tmp_path / "data" / folder) == files_in(release / "data" / folder)
    with running_server(tmp_path) as restored:
        assert restored.wait_job(JOBS["queued"])["status"] == "succeeded"
        for subject in ("accounts", "lists", "queued", "nonparametric", "cells", "forecast"):
            for request in ANSWERS[subject]:
                assert_answers_as_then(restored, release, request)
        assert accepted(sign_in(restored, "Test administrator"))["role"] == "administrator"
        assert accepted(restored.client(SECRETS["token"]).get("/me"))["name"] == "Test member"
        joining = {"invitation": SECRETS["invitation"], "password": "another test password"}
        assert accepted(restored.client().post("/join", json=joining))["name"] == "Test invited"


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_gives_saved_numbers(release, subject, **found):
    expected = json.loads((release / "saved" / "numbers.json").read_text())[subject]
    assert_holds({name: np.array(values).tolist() for name, values in found.items()}, expected, subject)


def test_a_saved_model_gives_its_curves_and_its_runs(release):
    model = driftmap.series.load(release / "saved" / "model.nc")
    assert_gives_saved_numbers(
        release,
        "model",
        drift=model.drift([-1, 0, 1]),
        diffusion=model.diffusion([-1, 0, 1]),
        kernel=model.kernel,
        noise_memory=model.noise_memory,
        runs=model.simulate(steps=20, members=2, seed=0),
    )


@pytest.mark.parametrize(
    "file", ["saved/forecast.nc", f"data/results/{JOBS['forecast']}.nc"], ids=["saved", "job"]
)
def test_a_saved_forecast_gives_its_distribution(release, file):
    forecast = Forecast(xr.load_dataset(release / file))
    assert_gives_saved_numbers(
        release,
        "forecast",
        mean=forecast.mean(),
        std=forecast.std(),
        quantile=forecast.quantile([0.05, 0.95]),
        probability=forecast.probability(150),
        crps=forecast.verification["crps"],
    )


@pytest.mark.parametrize(
    "found",
    [{}, {"a": [1.001, None]}, {"a": [1.0, 0.0]}, {"a": [1.0]}, {"a": [[1.0, None]]}, {"a": None}],
    ids=str,
)
def test_the_comparison_notices_a_lost_or_changed_value(found):
    expected = {"a": [1.0, None]}
    assert_holds(expected | {"added": 1}, expected, "")
    with pytest.raises(AssertionError):
        assert_holds(found, expected, "")
