import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
import xarray as xr

import driftmap
from driftmap.store.base import new_id
from tests.support.lab import (
    Gate,
    assert_undisturbed,
    held_job,
    person,
    refusal,
    result,
    small_grid,
    stored_files,
)
from tests.support.server import accepted, eventually


def count_jobs(server):
    return accepted(server.http.get("/jobs"))["total"]


@pytest.mark.parametrize("method", ["nonparametric", "semiparametric", "piecewise_linear"])
def test_the_queue_gives_the_librarys_numbers_and_records_how(lab, dataset, method):
    job = lab.run(dataset, "x", method)
    table = driftmap.estimate(small_grid()["x"], method=method).table
    xr.testing.assert_equal(result(lab, job), table)
    assert (job["parameters"]["K"], job["resolved"]["K"]) == (None, table.attrs["K"])
    assert job["input_checksum"] == accepted(lab.http.get(f"/datasets/{dataset}"))["checksum"]
    assert (job["version"], job["progress"], job["summary"]["step"]) == (driftmap.__version__, 1, "1 day")


def test_flux_and_method_have_defaults(lab, dataset):
    job = lab.submit(dataset)
    assert (job["flux"], job["method"], job["kind"]) == ("x", "auto", "field")


@pytest.mark.parametrize(
    ("asked", "status", "field", "words"),
    [
        ({"flux": "latent"}, 422, "flux", "Choose one of: x"),
        ({"method": "magic"}, 422, "method", "nonparametric"),
        ({"method": ["a"]}, 422, "method", "nonparametric"),
        ({"K": 900, "window": 1}, 422, "K", "too large"),
        ({"K": 0}, 422, "K", "States (K) must be a whole number from 1 to"),
        ({"k": 5}, 422, "k", "moment, K, window"),
        ({"start": "2050"}, 422, "start", "2001-01-01"),
        ({"dataset": "absent"}, 404, "dataset", "no dataset"),
        ({"name": "a\0"}, 422, "name", "control character"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause_and_not_stored(lab, dataset, asked, status, field, words):
    before = count_jobs(lab)
    assert words in refusal(lab.http.post("/jobs", json={"dataset": dataset} | asked), status, field)
    assert count_jobs(lab) == before


@pytest.mark.parametrize("identifier", ["absent", "%00", "%2E%2E", "%ED%A0%80", "a" * 5000])
def test_an_unknown_id_is_a_client_error(lab, identifier):
    for method, path in (
        ("GET", "/jobs"),
        ("GET", "/datasets"),
        ("DELETE", "/jobs"),
        ("DELETE", "/datasets"),
    ):
        assert lab.http.request(method, f"{path}/{identifier}").status_code in (404, 422)


def test_every_error_is_a_problem(lab):
    refusal(lab.http.get("/nowhere"), 404)
    refusal(lab.http.put("/jobs"), 405)
    refusal(lab.client().get("/jobs"), 401)
    refusal(lab.http.get("/jobs?limit=0"), 422, "limit")
    headers = {"Content-Type": "application/json"}
    assert "not valid JSON" in refusal(lab.http.post("/jobs", content="{", headers=headers), 422)
    refusal(lab.http.post("/jobs", content='{"dataset": "\\ud800"}', headers=headers), 422)


def test_a_repeated_request_makes_one_job_even_when_the_copies_arrive_together(lab, dataset):
    body = {"dataset": dataset, "method": "probe", "label": new_id()}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: lab.client(lab.token).post("/jobs", json=body), range(8)))
    assert sorted(answer.status_code for answer in answers) == [200] * 7 + [202]
    [job_id] = {answer.json()["id"] for answer in answers}
    finished = lab.wait_job(job_id)
    assert accepted(lab.http.post("/jobs", json=body | {"shards": 6, "flux": "x"})) == finished


def test_a_lost_result_is_made_again(lab, dataset):
    job = lab.run(dataset, method="probe", label=new_id())
    (lab.data_dir / "results" / f"{job['id']}.nc").unlink()
    assert accepted(lab.http.post(f"/jobs/{job['id']}/rerun"))["id"] == job["id"]
    assert_undisturbed(lab, job)


def test_a_sweep_is_one_submission(lab, dataset):
    vary = {"method": ["nonparametric", "semiparametric"], "K": [3, 4], "components": [1, 2]}
    jobs = accepted(
        lab.http.post("/jobs/sweep", json={"dataset": dataset, "window": 3, "name": "S", "vary": vary})
    )
    assert len(jobs) == 2 + 4
    assert (jobs[0]["name"], jobs[-1]["name"]) == (
        "S (nonparametric, K 3)",
        "S (semiparametric, K 4, components 2)",
    )
    assert [lab.wait_job(job["id"])["resolved"]["window"] for job in jobs] == [3] * 6


def test_a_sweep_with_one_bad_job_queues_none(lab, dataset):
    before = count_jobs(lab)

    def sweep(**vary):
        return lab.http.post("/jobs/sweep", json={"dataset": dataset, "window": 1, "vary": vary})

    assert "With K 900" in refusal(sweep(K=[5, 900]), 422, "K")
    assert "at most 200" in refusal(sweep(K=list(range(1, 202))), 422, "vary")
    assert count_jobs(lab) == before


def test_progress_arrives_live_with_the_time_left(lab, dataset):
    job, gate, _ = held_job(lab, dataset)
    with lab.http.stream("GET", f"/jobs/{job['id']}/events") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        first = next(events)
        assert (first["status"], first["stage"]) == ("running", "Measuring")
        assert 0.5 < first["progress"] < 1
        assert first["seconds_left"] > 0
        gate.open()
        assert list(events)[-1]["status"] == "succeeded"


def test_a_cancelled_job_stops_and_can_be_run_again(lab, dataset):
    job, gate, _ = held_job(lab, dataset)
    refusal(person(lab).post(f"/jobs/{job['id']}/cancel"), 403)
    assert accepted(lab.http.post(f"/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    gate.open()
    lab.run(dataset, method="probe", label=new_id())
    assert lab.wait_job(job["id"])["status"] == "cancelled"
    assert not [path for path in stored_files(lab) if job["id"] in path.name]
    assert accepted(lab.http.post(f"/jobs/{job['id']}/rerun"))["id"] == job["id"]
    assert_undisturbed(lab, job)
    refusal(lab.http.post(f"/jobs/{job['id']}/cancel"), 409)


def test_deleting_a_running_job_leaves_nothing(lab, dataset):
    job, gate, _ = held_job(lab, dataset)
    assert lab.http.delete(f"/jobs/{job['id']}").status_code == 204
    gate.open()
    lab.run(dataset, method="probe", label=new_id())
    assert not [path for path in stored_files(lab) if job["id"] in path.name]


def test_a_fault_in_a_method_fails_its_job_and_is_not_reused(lab, dataset):
    job = lab.wait_job(lab.submit(dataset, method="probe", fault="raise")["id"])
    assert job["status"] == "failed"
    assert "ZeroDivisionError: a fault in the method" in job["error"]
    assert lab.submit(dataset, method="probe", fault="raise")["id"] != job["id"]


def test_spoilt_working_files_start_the_job_again(lab, dataset):
    job, gate, _ = held_job(lab, dataset)
    [part] = eventually(lambda: list((lab.data_dir / "work" / job["id"]).glob("*/part-1-0")))
    part.write_bytes(part.read_bytes().replace(b"<f8", b"<i8"))
    gate.open()
    assert_undisturbed(lab, job)


@pytest.mark.slow
def test_a_hundred_jobs_do_not_hold_up_someone_elses_one(lab, dataset):
    tag, hoarder, gate = new_id(), person(lab), Gate(lab)
    slow = {"dataset": dataset, "method": "probe", "shards": 1, "seconds": 0.2, "gate": str(gate.path)}
    labels = [f"{tag} {number}" for number in range(100)]
    hoard = accepted(hoarder.post("/jobs/sweep", json=slow | {"tags": [tag], "vary": {"label": labels}}))
    gate.arrived()  # at most two of them, one a thread, have started and stand still
    single = lab.submit(dataset, method="probe", shards=1, label=tag)
    gate.open()
    single = lab.wait_job(single["id"])
    for job in hoard[::-1]:
        hoarder.post(f"/jobs/{job['id']}/cancel")
    theirs = accepted(lab.http.get("/jobs", params={"tag": tag, "limit": 100}))["items"]

    def ahead(moment):
        own = datetime.fromisoformat(single[moment])
        return sum(datetime.fromisoformat(job[moment]) < own for job in theirs if job[moment])

    assert single["status"] == "succeeded"
    assert ahead("started_at") <= 2 + 1
    assert ahead("finished_at") < 20


def test_jobs_are_labelled_searched_filtered_and_paged(lab, dataset):
    word, member = new_id(), person(lab)
    body = {
        "dataset": dataset,
        "method": "probe",
        "label": f"{word}!",
        "name": f"Gulf {word}",
        "tags": ["ÉTÉ"],
    }
    theirs = accepted(member.post("/jobs", json=body))
    mine = lab.run(dataset, method="probe", label=word, note=f"<b>{word}</b>", tags=["étés"])

    def found(q="", **query):
        page = accepted(lab.http.get("/jobs", params={"q": f"{word} {q}", **query}))
        return [job["id"] for job in page["items"]]

    assert found() == found("small GRID", dataset=dataset, method="probe") == [mine["id"], theirs["id"]]
    assert found("gulf") == found(tag="été") == found(owner=theirs["owner"]["id"]) == [theirs["id"]]
    assert found(limit=1, offset=1) == found(theirs["owner"]["name"]) == [theirs["id"]]
    assert found(status=["failed", "cancelled"]) == found(kind="field") == found("_") == []
    refusal(member.patch(f"/jobs/{mine['id']}", json={"name": "Taken"}), 403)
    changed = accepted(lab.http.patch(f"/jobs/{mine['id']}", json={"tags": []}))
    assert (changed["tags"], changed["note"]) == ([], f"<b>{word}</b>")


def test_search_takes_its_words_literally_in_any_script(lab, dataset):
    word, texts = new_id(), ["100%", "a_b", "back\\slash", 'say"so', "it's", "ΩΜΈΓΑ", "海流"]
    named = {text: lab.submit(dataset, method="probe", name=f"{word} {text}")["id"] for text in texts}
    tagged = {text: lab.submit(dataset, method="probe", name=word, tags=[text])["id"] for text in texts}

    def found(q="", **query):
        page = accepted(lab.http.get("/jobs", params={"q": f"{word} {q}", **query}))
        return {job["id"] for job in page["items"]}

    for text in texts:
        assert found(text.lower()) == {named[text], tagged[text]}, text
        assert found(tag=text.lower()) == {tagged[text]}, text
    assert (found("%"), found("_")) == (found("100%"), found("a_b"))


def test_the_schema_and_the_method_list_follow_the_registry(lab):
    methods = {method["name"]: method for method in accepted(lab.http.get("/methods"))}
    assert methods["probe"]["description"].startswith("The sum of the data")
    assert "components" in methods["semiparametric"]["schema"]["properties"]
    schemas = accepted(lab.http.get(f"{lab.url}/openapi.json"))["components"]["schemas"]
    assert {"dataset", "flux", "ballast"} <= schemas["ProbeJob"]["properties"].keys()
