"""What an operator does with Celery's own tools."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import redis

from driftmap.jobs.celery_app import make_app
from driftmap.store.base import new_id
from driftmap.store.settings import Settings
from tests.support.lab import HOOKS, Gate, assert_undisturbed, held_job, refusal, small_grid
from tests.support.server import accepted, eventually, launch, terminate
from tests.support.team import free_port, running_team

APP = ["-A", "driftmap.celery"]
GATED_FILE = {"files": ("gated.nc", bytes(small_grid().to_netcdf(engine="scipy")))}


def control(server):
    broker_url = server.env.get("DRIFTMAP_BROKER_URL")
    return make_app(Settings(data_dir=server.data_dir, broker_url=broker_url)).control


def active_tasks(server):
    [tasks] = control(server).inspect(timeout=30, limit=1).active().values()
    return [(task["name"], task["delivery_info"]["routing_key"], task["kwargs"]) for task in tasks]


def status_after_a_while(server, path):
    return accepted(server.http.get(path, params={"wait": 2}))["status"]


def test_inspect_names_the_shard_that_runs(lab, dataset):
    job, gate, _ = held_job(lab, dataset)
    assert ("driftmap.compute", "jobs", {"job": job["id"], "stage": 1, "number": 3}) in active_tasks(lab)
    gate.open()
    assert_undisturbed(lab, job)


@pytest.mark.slow
def test_imports_and_jobs_do_not_wait_for_one_another(lab, dataset):
    gate = Gate(lab, "import-gate")
    imports = [accepted(lab.http.post("/datasets", files=GATED_FILE))["id"] for _ in range(3)]
    gate.arrived(2)
    assert_undisturbed(lab, lab.submit(dataset, method="probe", label=new_id()))
    assert ("driftmap.import", "imports", {"dataset": imports[0]}) in active_tasks(lab)
    assert len(gate.arrived()) == 2
    gate.open()
    assert [lab.wait_dataset(each)["status"] for each in imports] == ["ready"] * 3

    held = [held_job(lab, dataset) for _ in range(2)]
    lab.upload(small_grid())
    for job, gate, _ in held:
        gate.open()
        assert_undisturbed(lab, job)


@pytest.mark.slow
def test_flower_shows_the_shard_that_runs(lab, dataset):
    port = free_port()
    env = lab.env | {"FLOWER_UNAUTHENTICATED_API": "true"}
    flower = launch([*APP, "flower", "--address=127.0.0.1", f"--port={port}"], env, lab.log, "celery")

    def shown(job):
        try:
            tasks = httpx.get(f"http://127.0.0.1:{port}/api/tasks", trust_env=False).json().values()
        except httpx.TransportError:
            return set()
        return {(task["name"], task["state"]) for task in tasks if job["id"] in (task["kwargs"] or "")}

    try:
        eventually(lambda: shown(lab.run(dataset, method="probe", label=new_id())), 120)
        job, gate, _ = held_job(lab, dataset)
        eventually(lambda: {("driftmap.plan", "SUCCESS"), ("driftmap.compute", "STARTED")} <= shown(job), 30)
        gate.open()
        assert_undisturbed(lab, job)
    finally:
        terminate(flower)
        control(lab).disable_events()


@pytest.fixture(scope="module")
def installation(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("celery")
    with running_team(folder, postgres, python_path=HOOKS, lease_seconds=3) as team:
        team.dataset = team.upload(small_grid())["id"]
        yield team


@pytest.fixture
def team(installation):
    """With no worker."""
    installation.remove_workers()
    return installation


def celery_worker(team, *options, **env):
    arguments = [*APP, "worker", "--hostname", f"{new_id()}@%h", "--without-mingle", *options]
    return team.adopt(launch(arguments, team.env | env, team.log, "celery"))[0]


@pytest.mark.slow
def test_celerys_own_worker_takes_only_the_queues_that_it_is_given(team):
    celery_worker(team, "--queues", "imports")
    job = team.submit(team.upload(small_grid()), method="probe")
    assert status_after_a_while(team, f"/jobs/{job['id']}") == "queued"
    assert "--queues jobs" in refusal(team.http.get("/ready"), 503)
    worker = celery_worker(team, "--concurrency", "1")
    assert_undisturbed(team, job)
    threads = [
        {name: queue["threads"] for name, queue in each["queues"].items()}
        for each in accepted(team.http.get("/status"))["workers"]
    ]
    assert threads[1] == {"imports": 2, "jobs": 1, "views": 3}

    command = [sys.executable, "-m", "celery", *APP, "inspect", "--timeout", "3", "--json", "active_queues"]
    answers = json.loads(subprocess.run(command, env=team.env, capture_output=True, check=True).stdout)
    assert sorted(len(queues) for queues in answers.values()) == [1, 3]
    control(team).shutdown()
    assert worker.wait(30) == 0


@pytest.mark.slow
def test_a_worker_can_be_told_to_leave_a_queue_and_to_take_it_again(team):
    team.add_workers()
    eventually(lambda: control(team).cancel_consumer("jobs", reply=True, limit=1))
    job = team.submit(team.dataset, method="probe", label=new_id())
    assert status_after_a_while(team, f"/jobs/{job['id']}") == "queued"
    control(team).add_consumer("jobs")
    assert_undisturbed(team, job)


@pytest.mark.slow
def test_with_no_worker_the_list_of_jobs_says_so(team, tmp_path):
    job = team.submit(team.dataset, method="probe", label=new_id())
    assert launch(["jobs", job["id"]], team.env | {"COLUMNS": "200"}, tmp_path / "output").wait() == 0
    team.http.delete(f"/jobs/{job['id']}").raise_for_status()
    assert " stalled " in (output := (tmp_path / "output").read_text())
    assert "No worker is running" in output


@pytest.mark.slow
def test_with_no_worker_for_views_a_heavy_one_says_so_and_a_frame_is_served(team):
    celery_worker(team, "--queues", "imports,jobs")
    job = team.run(team.dataset, method="nonparametric")
    accepted(team.http.get(f"/jobs/{job['id']}/map"))
    accepted(team.http.get(f"/jobs/{job['id']}/limits"))
    assert "--queues views" in refusal(team.http.get(f"/jobs/{job['id']}/map?statistic=mean"), 503)
    eventually(lambda: not team.query("SELECT id FROM shards"), 30)
    celery_worker(team, "--queues", "views")
    accepted(team.http.get(f"/jobs/{job['id']}/map?statistic=mean"))


@pytest.mark.slow
def test_a_killed_workers_view_goes_to_another(team):
    workers = {worker.pid: worker for worker in team.add_workers(2)}
    job, gate = team.run(team.dataset, method="probe", label=new_id()), Gate(team)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(team.http.get, f"/jobs/{job['id']}/probe/pass", params={"gate": str(gate.path)})
        workers.pop(gate.arrived()[0]).kill()
        gate.open()
        assert [accepted(answer.result())["pid"]] == list(workers)


@pytest.mark.slow
def test_a_lost_message_is_sent_again(team):
    team.add_workers()
    first, gate, _ = held_job(team, team.dataset)
    team.http.delete(f"/jobs/{first['id']}").raise_for_status()  # its thread seems free, and is not
    job = team.submit(team.dataset, method="probe", label=new_id())
    with redis.Redis.from_url(team.redis.url) as broker:
        eventually(lambda: broker.delete("jobs"), 30)
    gate.open()
    assert_undisturbed(team, job)


@pytest.mark.slow
def test_a_worker_of_another_release_takes_no_shard(team):
    [own] = team.add_workers()
    other = celery_worker(team, DRIFTMAP_TEST_RELEASE="0.0.1")
    job, gate, pid = held_job(team, team.dataset)
    assert pid == own.pid
    terminate(own)
    for (shard,) in team.query("SELECT id FROM shards"):
        control(team).app.send_task("driftmap.compute", [shard])
    assert status_after_a_while(team, f"/jobs/{job['id']}") == "running"
    assert team.query("SELECT max(attempts) FROM shards") == [(0,)]
    assert "release" in refusal(team.http.get("/ready"), 503)
    team.add_workers()
    assert other.pid not in gate.arrived(2)
    gate.open()
    assert_undisturbed(team, job)


@pytest.mark.slow
def test_a_new_release_starts_the_last_ones_unfinished_jobs_again(team):
    team.add_workers()
    job, gate, _ = held_job(team, team.dataset)
    team.remove_workers()
    team.stop()
    before, team.env = team.env, team.env | {"DRIFTMAP_TEST_RELEASE": "99"}
    try:
        again = accepted(team.start().http.get(f"/jobs/{job['id']}"))
        assert (again["status"], again["progress"], again["version"]) == ("queued", 0, "99")
        gate.open()
        team.add_workers()
        assert_undisturbed(team, job)
    finally:
        team.stop()
        team.env = before
        team.start()


@pytest.mark.slow
@pytest.mark.parametrize("hours", [-5, 5])
def test_a_worker_whose_clock_is_wrong_is_alive_until_it_dies(team, hours):
    worker = celery_worker(team, DRIFTMAP_TEST_CLOCK_HOURS=str(hours))
    accepted(team.http.get("/ready"))
    worker.kill()
    eventually(lambda: team.http.get("/ready").status_code == 503, 30)
