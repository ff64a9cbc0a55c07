"""Identical jobs are each their owner's, and share one computation and its result."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftmap.store.base import new_id
from tests.support.lab import assert_undisturbed, held_job, person, refusal, small_grid, stored_files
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


def test_many_jobs_are_cancelled_and_deleted_at_once_or_none_is(lab, dataset, colleague):
    done = lab.run(dataset, method="probe", label=new_id())
    held, gate, _ = held_job(lab, dataset)
    theirs = [copy_of(job, colleague)["id"] for job in (done, held)]
    for action in ("cancel", "delete"):
        answer = colleague.post(f"/jobs/{action}", json={"ids": [*theirs, held["id"]]})
        assert "the jobs of admin" in refusal(answer, 403)
    assert accepted(colleague.post("/jobs/cancel", json={"ids": [*theirs, "absent"]})) == {"ids": theirs[1:]}
    planned = accepted(colleague.post("/jobs/delete?dry_run=true", json={"ids": theirs[:1]}))
    assert (planned["freed"], planned["shared"]) == (0, 1)

    ids = [*theirs, done["id"], held["id"]]
    deleted = accepted(lab.http.post("/jobs/delete", json={"ids": ids}))
    gate.open()
    assert (set(deleted["ids"]), deleted["freed"], deleted["shared"]) == (set(ids), done["size"], 0)
    assert [owner["jobs"] for owner in deleted["owners"]] == [2, 2]
    assert {lab.http.get(f"/jobs/{job_id}").status_code for job_id in ids} == {404}
    eventually(lambda: not files_of(lab, done) + files_of(lab, held), 30)


@pytest.mark.slow
def test_a_dataset_says_whose_jobs_would_go_with_it(lab, colleague):
    dataset = lab.upload(small_grid())["id"]
    name = copy_of(lab.run(dataset, method="probe"), colleague)["owner"]["name"]
    owners = accepted(lab.http.get(f"/datasets/{dataset}"))["job_owners"]
    assert [(owner["name"], owner["jobs"]) for owner in owners] == [("admin", 1), (name, 1)]
    assert f"1 by admin, 1 by {name}" in refusal(lab.http.delete(f"/datasets/{dataset}"), 409)


@pytest.mark.slow
def test_people_who_submit_cancel_rerun_and_delete_together_lose_nothing_of_each_other_s(lab):
    dataset = lab.upload(small_grid())["id"]

    def act(seed):
        client, choices, kept = person(lab), random.Random(seed), []
        for turn in range(12):
            body = {"dataset": dataset, "method": "probe", "shards": choices.randint(1, 3), "name": str(turn)}
            job = accepted(client.post("/jobs", json=body))
            if turn % 4 == 3:
                kept.append(job)
                continue
            accepted(client.post("/jobs/cancel", json={"ids": [job["id"]]}))
            assert accepted(client.post(f"/jobs/{job['id']}/rerun"))["id"] == job["id"]
            client.delete(f"/jobs/{job['id']}").raise_for_status()
        return kept

    with ThreadPoolExecutor(4) as pool:
        kept = [job for jobs in pool.map(act, range(4)) for job in jobs]
    for job in kept:
        assert_undisturbed(lab, job)
    assert accepted(lab.http.get("/jobs", params={"dataset": dataset}))["total"] == len(kept)
    accepted(lab.http.post("/jobs/delete", json={"ids": [job["id"] for job in kept]}))
    eventually(lambda: not any(files_of(lab, job) for job in kept), 30)


@pytest.mark.slow
def test_running_a_failed_job_again_leaves_its_twin_as_it_was(lab, dataset, colleague):
    first, gate, _ = held_job(lab, dataset, fault="raise")
    second = copy_of(first, colleague)
    gate.open()
    failed = lab.wait_job(first["id"])
    assert lab.wait_job(second["id"])["error"] == failed["error"]
    assert accepted(colleague.post(f"/jobs/{second['id']}/rerun"))["id"] == second["id"]
    assert lab.wait_job(second["id"])["finished_at"] > failed["finished_at"]
    assert lab.wait_job(first["id"]) == failed | {"shared_with": 0}
