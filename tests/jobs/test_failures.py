"""A team's installation, with its parts failing one at a time."""

import resource
import signal

import psutil
import pytest
import xarray as xr

from driftmap.jobs.celery_app import make_app
from driftmap.store.base import new_id
from driftmap.store.settings import Settings
from tests.support.lab import HOOKS, Gate, assert_undisturbed, held_job, refusal, result, small_grid
from tests.support.server import accepted, eventually, launch
from tests.support.team import running_postgres, running_team

pytestmark = pytest.mark.slow

RESUME_SECONDS = 30


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with running_postgres() as postgres:
        folder = tmp_path_factory.mktemp("failures")
        with running_team(folder, postgres, workers=2, threads=1, python_path=HOOKS, lease_seconds=3) as team:
            team.dataset = team.upload(small_grid())["id"]
            yield team


@pytest.fixture
def team(installation):
    """With two single-thread workers. Afterwards nothing is left running."""
    installation.workers = [worker for worker in installation.workers if worker.poll() is None]
    installation.add_workers(2 - len(installation.workers))
    yield installation
    assert installation.query("SELECT id FROM computations WHERE status IN ('queued', 'running')") == []
    assert installation.query("SELECT id FROM shards") == []


def worker_with(team, pid):
    return next(worker for worker in team.workers if worker.pid == pid)


def test_a_killed_workers_shard_goes_to_another(team):
    job, gate, pid = held_job(team, team.dataset)
    worker_with(team, pid).kill()
    gate.arrived(2, RESUME_SECONDS)
    gate.open()
    assert_undisturbed(team, job)


def test_a_killed_workers_import_goes_to_another_and_its_reader_ends(team):
    gate = Gate(team, "import-gate")
    files = {"files": ("gated.nc", bytes(small_grid().to_netcdf(engine="scipy")))}
    dataset = accepted(team.http.post("/datasets", files=files))
    reader = psutil.Process(gate.arrived()[0])
    worker_with(team, reader.parent().ppid()).kill()
    gate.arrived(2, RESUME_SECONDS)
    assert not reader.is_running() or reader.status() == psutil.STATUS_ZOMBIE
    gate.open()
    assert team.wait_dataset(dataset["id"])["status"] == "ready"


def test_a_stopped_worker_hands_its_shard_back_unblamed(team):
    job, gate, pid = held_job(team, team.dataset)
    worker_with(team, pid).terminate()
    assert worker_with(team, pid).wait(30) == 0
    gate.arrived(2, RESUME_SECONDS)
    assert team.query("SELECT max(attempts) FROM shards") == [(1,)]
    gate.open()
    assert_undisturbed(team, job)


def test_a_shard_longer_than_its_lease_is_not_taken_away(team):
    job, gate, _ = held_job(team, team.dataset)
    assert accepted(team.http.get(f"/jobs/{job['id']}?wait=5"))["status"] == "running"
    assert len(gate.arrived()) == 1
    gate.open()
    assert_undisturbed(team, job)


@pytest.mark.parametrize("wakes", ["during the other attempt", "after the job"])
def test_a_paused_worker_that_wakes_after_its_lease_changes_nothing(team, wakes):
    job, gate, pid = held_job(team, team.dataset)
    paused = worker_with(team, pid)
    paused.send_signal(signal.SIGSTOP)
    try:
        gate.arrived(2, RESUME_SECONDS)
        if wakes == "after the job":
            gate.open()
            team.wait_job(job["id"])
    finally:
        paused.send_signal(signal.SIGCONT)
    gate.open()
    eventually(lambda: team.query(f"SELECT busy FROM workers WHERE pid = {pid}") == [(0,)])
    assert_undisturbed(team, job)
    assert team.query(f"SELECT shards_total - shards_done FROM computations WHERE id = '{job['id']}'") == [
        (1,)
    ]


def test_jobs_go_on_when_the_api_is_killed(team):
    job, gate, _ = held_job(team, team.dataset)
    team.process.kill()
    team.process.wait()
    gate.open()
    eventually(
        lambda: team.query(f"SELECT status FROM computations WHERE id = '{job['id']}'") == [("succeeded",)]
    )
    assert_undisturbed(team.start(), job)


def test_jobs_go_on_while_redis_is_down_and_workers_listen_again_afterwards(team):
    job, gate, _ = held_job(team, team.dataset)
    team.redis.stop()
    assert "broker" in refusal(team.http.get("/ready"), 503)
    during = team.submit(team.dataset, method="probe", label=new_id())
    gate.open()
    assert_undisturbed(team, job)
    assert_undisturbed(team, during)
    team.redis.start()
    accepted(team.http.get("/ready"))
    eventually(lambda: team.redis.subscribers() == 2, RESUME_SECONDS)


def test_work_that_ends_while_postgresql_is_down_is_recorded_when_it_is_back(team):
    job, gate, _ = held_job(team, team.dataset)
    team.postgres.stop()
    try:
        gate.open()
        assert "database" in refusal(team.http.get("/health"), 503)
        eventually(lambda: list((team.data_dir / "work" / job["id"]).glob("*/part-1-3")))
    finally:
        team.postgres.start()
    assert accepted(team.http.get(f"/jobs/{job['id']}?wait={RESUME_SECONDS}"))["status"] == "succeeded"
    assert_undisturbed(team, job)


def test_duplicate_deliveries_run_nothing_twice(team):
    job, gate, _ = held_job(team, team.dataset)
    app = make_app(Settings(broker_url=team.redis.url))
    [(held,)] = team.query("SELECT id FROM shards WHERE stage = 1 AND number = 3")
    for shard in [held, held - 1] * 10:
        app.send_task("driftmap.compute", [shard], task_id="the same message")
    team.run(team.dataset, method="probe", label=new_id())
    assert len(gate.arrived()) == 1
    gate.open()
    assert_undisturbed(team, job)


@pytest.mark.parametrize("ballast", [2 * 10**6, 3 * 10**5], ids=["in a shard", "in the result"])
def test_a_disk_that_takes_no_more_fails_the_job_with_the_cause_and_it_can_be_run_again(team, ballast):
    def limit_files(size):
        for worker in team.workers:
            resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files(10**6)
    job = team.wait_job(team.submit(team.dataset, method="probe", ballast=ballast)["id"])
    limit_files(resource.RLIM_INFINITY)
    assert "disk is full" in job["error"]
    assert not (team.data_dir / "results" / f"{job['id']}.nc").exists()
    accepted(team.http.post(f"/jobs/{job['id']}/rerun"))
    assert_undisturbed(team, job)


def test_jobs_wait_for_a_worker_and_three_give_the_numbers_of_one(team, tmp_path):
    dataset = team.upload(small_grid(steps=400, shape=(100, 100)))
    methods = ("nonparametric", "semiparametric", "piecewise_linear")
    team.remove_workers()
    assert "No worker" in refusal(team.http.get("/ready"), 503)
    assert launch(["worker", "--check"], team.env, tmp_path / "log").wait() == 1

    def submit():
        return [team.submit(dataset, method=method, window=5) for method in methods]

    def collect(job):
        table = result(team, team.wait_job(job["id"]))
        team.http.delete(f"/jobs/{job['id']}").raise_for_status()
        return table

    waiting = submit()
    team.add_workers(1)
    by_one = list(map(collect, waiting))
    team.add_workers(2)
    for one, three in zip(by_one, map(collect, submit()), strict=True):
        xr.testing.assert_identical(one, three)
