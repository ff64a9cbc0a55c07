"""Identical jobs are each their owner's, and share one computation and its result."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from driftmap.store.base import new_id
from tests.support.lab import assert_undisturbed, held_job, person, refusal, stored_files
from tests.support.server import accepted, eventually


@pytest.fixture(scope="module")
def colleague(lab):
    return person(lab)


def copy_of(job, client, **labels):
    return accepted(client.post("/jobs", json={"dataset": job["dataset"], **job["parameters"], **labels}))


def files_of(lab, job):
    return [path for path in stored_files(lab) if job["computation"] in path.name]


def test_each_has_a_job_of_their_own_and_the_result_goes_with_the_last(lab, dataset, colleague):
    first = lab.run(dataset, method="probe", label=new_id(), name="First", tags=["a"])
    second = copy_of(first, colleague, name="Second", tags=["b"], note="Mine")
    assert (second["name"], second["tags"], second["note"]) == ("Second", ["b"], "Mine")
    assert second["owner"]["id"] == accepted(colleague.get("/me"))["id"]
    assert (second["status"], second["finished_at"]) == ("succeeded", first["finished_at"])
    assert lab.wait_job(first["id"]) == first | {"shared_with": 1}
    refusal(colleague.delete(f"/jobs/{first['id']}"), 403)

    lab.http.delete(f"/jobs/{first['id']}").raise_for_status()
    assert_undisturbed(lab, second)
    assert "Second" in colleague.get(f"/jobs/{second['id']}/result.nc").headers["content-disposition"]
    colleague.delete(f"/jobs/{second['id']}").raise_for_status()
    assert files_of(lab, first) == []


def test_a_tagged_sweep_finds_all_its_jobs(lab, dataset):
    tag = new_id()
    lab.run(dataset, method="probe", label=tag, shards=2)
    sweep = {"dataset": dataset, "method": "probe", "label": tag, "tags": [tag]}
    jobs = accepted(lab.http.post("/jobs/sweep", json=sweep | {"vary": {"shards": [1, 2, 3]}}))
    assert [job["shared_with"] for job in jobs] == [0, 1, 0]
    assert accepted(lab.http.get("/jobs", params={"tag": tag}))["total"] == 3


def test_jobs_that_arrive_together_are_computed_once(lab, dataset):
    label = new_id()
    with ThreadPoolExecutor(6) as pool:
        jobs = list(
            pool.map(lambda name: lab.submit(dataset, None, "probe", label=label, name=name), "abcdef")
        )
    assert (len({job["id"] for job in jobs}), len({job["computation"] for job in jobs})) == (6, 1)


@pytest.mark.parametrize(("method", "route"), [("POST", "/cancel"), ("DELETE", "")])
def test_the_work_goes_on_for_whoever_still_waits(lab, dataset, colleague, method, route):
    first, gate, _ = held_job(lab, dataset)
    second = copy_of(first, colleague)
    lab.http.request(method, f"/jobs/{first['id']}{route}").raise_for_status()
    assert accepted(colleague.get(f"/jobs/{second['id']}"))["status"] == "running"
    gate.open()
    assert_undisturbed(lab, second)
    if route:
        assert lab.wait_job(first["id"])["status"] == "cancelled"
        again = accepted(lab.http.post(f"/jobs/{first['id']}/rerun"))
        assert (again["id"], again["status"], again["shared_with"]) == (first["id"], "succeeded", 1)


def test_the_work_stops_when_the_last_job_is_cancelled(lab, dataset, colleague):
    first, gate, _ = held_job(lab, dataset)
    second = copy_of(first, colleague)
    for job in (first, second):
        assert accepted(lab.http.post(f"/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    gate.open()
    eventually(lambda: not files_of(lab, first), 30)


def test_running_a_failed_job_again_leaves_its_twin_as_it_was(lab, dataset, colleague):
    first, gate, _ = held_job(lab, dataset, fault="raise")
    second = copy_of(first, colleague)
    gate.open()
    failed = lab.wait_job(first["id"])
    assert lab.wait_job(second["id"])["error"] == failed["error"]
    assert accepted(colleague.post(f"/jobs/{second['id']}/rerun"))["id"] == second["id"]
    assert lab.wait_job(second["id"])["finished_at"] > failed["finished_at"]
    assert lab.wait_job(first["id"]) == failed | {"shared_with": 0}
