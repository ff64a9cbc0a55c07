"""A damaged stored file is named, never served, and made again where that is possible."""

import os
from types import SimpleNamespace

import pytest

from driftmap.core.errors import ConflictError
from driftmap.jobs.rebuilding import FIGURES, require_same_data
from tests.support.lab import Gate, assert_undisturbed, refusal, small_grid
from tests.support.server import accepted


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def blank(path):
    path.write_bytes(bytes(path.stat().st_size))


SPOILERS = [(cut_short, "is cut short"), (os.unlink, "is missing"), (blank, "cannot be read")]


def file_of(lab, record):
    folder = "results" if "computation" in record else "datasets"
    return lab.data_dir / folder / f"{record.get('computation', record['id'])}.nc"


def test_a_damaged_result_is_computed_again(lab, dataset):
    job = lab.run(dataset, method="probe", label="to be damaged")
    for spoil, words in SPOILERS:
        lab.http.get(f"/jobs/{job['id']}/result.nc").raise_for_status()
        spoil(file_of(lab, job))
        assert spoil is blank or words in lab.wait_job(job["id"])["damage"]
        detail = refusal(lab.http.get(f"/jobs/{job['id']}/result.nc"), 409)
        assert f"results/{job['id']}.nc is damaged: it {words}" in detail
        assert "being computed again" in detail
        assert_undisturbed(lab, job)
        assert [lab.wait_job(job["id"])[name] for name in ("error", "damage")] == [None, None]


@pytest.mark.slow
@pytest.mark.parametrize(("spoil", "words"), SPOILERS)
def test_a_damaged_dataset_is_rebuilt_from_its_upload_and_keeps_its_jobs(lab, spoil, words):
    dataset = lab.upload(small_grid())
    job, route = lab.run(dataset, method="probe"), f"/datasets/{dataset['id']}/data.nc"
    whole = lab.http.get(route).content
    spoil(file_of(lab, dataset))
    detail = refusal(lab.http.get(route), 409)
    assert words in detail
    assert "being rebuilt" in detail
    rebuilt = lab.wait_dataset(dataset["id"])
    assert (rebuilt["status"], rebuilt["error"], rebuilt["checksum"]) == ("ready", None, dataset["checksum"])
    assert lab.http.get(route).content == whole
    assert lab.wait_job(job["id"]) == job


@pytest.mark.slow
def test_asking_for_a_rebuild_that_has_begun_joins_it(lab, tmp_path):
    small_grid().to_netcdf(tmp_path / "gated.nc")
    dataset, gate = lab.upload(tmp_path / "gated.nc"), Gate(lab, "import-gate")
    file_of(lab, dataset).unlink()
    refusal(lab.http.get(f"/datasets/{dataset['id']}/data.nc"), 409)
    joined = lab.http.post(f"/datasets/{dataset['id']}/rebuild")
    gate.open()
    assert accepted(joined)["status"] == "importing"
    assert lab.wait_dataset(dataset["id"]) == dataset


def test_with_no_original_every_route_names_the_damage_and_nothing_else_is_lost(lab):
    before = set((lab.data_dir / "originals").glob("*/*/*"))
    dataset = lab.upload(small_grid())
    [original] = set((lab.data_dir / "originals").glob("*/*/*")) - before
    job, stored = lab.run(dataset, method="nonparametric"), file_of(lab, dataset)
    accepted(lab.http.get(f"/jobs/{job['id']}/map"))
    whole = stored.read_bytes()
    cut_short(stored)
    cut_short(original)

    own, of_job = f"/datasets/{dataset['id']}", f"/jobs/{job['id']}"
    answers = [lab.http.get(own + route) for route in ("/data.nc", "/geography")]
    answers += [lab.http.get(of_job + route) for route in ("/result", "/map", "/export.nc")]
    answers += [lab.http.post("/jobs", json={"dataset": dataset["id"]}), lab.http.post(f"{own}/rebuild")]
    for answer in answers:
        assert "cannot be rebuilt: the original data.nc is cut short" in refusal(answer, 409)
    assert "is cut short" in refusal(lab.http.post(f"{own}/derive", json={}), 409)
    assert "is cut short" in accepted(lab.http.get(own))["damage"]
    assert lab.http.get(f"{of_job}/result.nc").content == file_of(lab, job).read_bytes()

    away = file_of(lab, job).rename(lab.folder / "away.nc")
    assert "cannot be rebuilt" in refusal(lab.http.get(f"{of_job}/result.nc"), 409)
    away.rename(file_of(lab, job))
    stored.write_bytes(whole)
    accepted(lab.http.get(f"{of_job}/map"))


@pytest.mark.slow
def test_a_dataset_is_not_rebuilt_from_originals_that_have_changed(lab):
    original = lab.folder / "shared" / "changing.nc"
    small_grid().to_netcdf(original)
    asked = accepted(lab.http.post("/datasets/from-server", json={"paths": [str(original)]}))
    dataset, first = lab.wait_dataset(asked["id"]), original.read_bytes()
    small_grid(seed=1).to_netcdf(original)
    cut_short(file_of(lab, dataset))
    own = f"/datasets/{dataset['id']}"
    refusal(lab.http.get(f"{own}/data.nc"), 409)
    lab.wait_dataset(dataset["id"])
    assert "its originals have changed" in refusal(lab.http.get(f"{own}/data.nc"), 409)

    original.write_bytes(first)
    assert accepted(lab.http.post(f"{own}/rebuild"))["status"] == "importing"
    assert lab.wait_dataset(dataset["id"]) == dataset


@pytest.mark.slow
def test_a_generated_dataset_and_its_result_both_come_back(lab):
    dataset = lab.generate("demo", years=0.2, lat_points=9, lon_points=10)
    job = lab.run(dataset, method="nonparametric")
    route = f"/jobs/{job['id']}/map"
    expected = accepted(lab.http.get(route))
    file_of(lab, dataset).unlink()
    file_of(lab, job).unlink()
    assert "being rebuilt" in refusal(lab.http.get(route), 409)
    lab.wait_dataset(dataset["id"])
    assert "being computed again" in refusal(lab.http.get(route), 409)
    lab.wait_job(job["id"])
    assert accepted(lab.http.get(route)) == expected


def test_a_dataset_is_not_rebuilt_with_other_values_than_it_had():
    def columns(mean):
        variables = [{"maximum": 9.0, "minimum": -1.0, "mean": mean}, dict.fromkeys(FIGURES)]
        outline = {"sizes": {"time": 5}, "start": "2001", "end": "2005"}
        return {"checksum": "sha256:0", "outline": outline, "preview": {"variables": variables}}

    stored = SimpleNamespace(source="upload", **columns(2.0))
    require_same_data(stored, columns(2.000001))
    with pytest.raises(ConflictError, match="reads other values"):
        require_same_data(stored, columns(2.01))
