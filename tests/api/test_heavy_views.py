"""Views that make a pass over the data are computed by workers."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest
from sqlalchemy import insert, select

from driftmap.api.result_routes import EXPORTS_EACH_AT_ONCE, LIGHT_VIEWS_AT_ONCE, LIGHT_VIEWS_EACH_AT_ONCE
from driftmap.jobs import views
from driftmap.store.base import new_id, now
from driftmap.store.models import ViewRow
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from tests.support.lab import Gate, person, refusal
from tests.support.server import accepted, eventually


@pytest.fixture
def job(lab, dataset):
    return lab.run(dataset, method="probe", shards=1, label=new_id())


def get(server, job, **query):
    return server.http.get(f"/jobs/{job['id']}/probe/pass", params=query)


def awaited(server, job):
    return accepted(server.http.get(f"/jobs/{job['id']}/views"))


def shards(server):
    queue = accepted(server.http.get("/status"))["queue"]
    return queue["shards_waiting"] + queue["shards_leased"]


def answers_kept(server, job):
    return list((server.data_dir / "views" / job["computation"]).glob("*"))


def test_a_light_view_stays_in_the_api_and_a_heavy_one_is_computed_once_by_a_worker(lab, job):
    assert accepted(get(lab, job, shards=2))["pid"] == lab.process.pid
    first = accepted(get(lab, job))
    assert (first["sum"], first["pid"] == lab.process.pid) == (190, False)
    assert accepted(get(lab, job, shards=20, label="")) == first

    [kept] = answers_kept(lab, job)
    kept.write_bytes(b"{")
    assert accepted(get(lab, job))["at"] > first["at"]
    lab.http.delete(f"/jobs/{job['id']}").raise_for_status()
    assert answers_kept(lab, job) == []


def test_identical_requests_share_a_task_that_outlasts_one_of_them(lab, job):
    gate = Gate(lab)
    with ThreadPoolExecutor(2) as pool:
        with lab.ask(f"/jobs/{job['id']}/probe/pass", gate=gate.path):
            gate.arrived()
            others = [
                pool.submit(get, lab, job, gate=gate.path, **more) for more in ({"label": ""}, {"seconds": 0})
            ]
            eventually(lambda: len(awaited(lab, job)) == 3, 30)
        eventually(lambda: len(awaited(lab, job)) == 2, 30)
        assert shards(lab) == 1
        gate.open()
        assert accepted(others[0].result()) == accepted(others[1].result())


def test_a_view_tells_its_progress_and_stops_when_nobody_waits(lab, job):
    with lab.ask(f"/jobs/{job['id']}/probe/pass", shards=100_000, seconds=0.01):
        [view] = eventually(lambda: [each for each in awaited(lab, job) if each["progress"]], 30)
    assert (view["status"], view["passes"]) == ("running", 1)
    assert view["address"] == f"/api/v1/jobs/{job['id']}/probe/pass?shards=100000&seconds=0.01"
    eventually(lambda: not shards(lab), 30)
    assert awaited(lab, job) == answers_kept(lab, job) == []


def test_a_workers_refusal_or_fault_reaches_the_caller(lab, job):
    assert refusal(get(lab, job, fault="refuse"), 422, "label") == "No such thing."
    assert "a fault" in refusal(get(lab, job, fault="raise"), 500)


@pytest.mark.slow
def test_one_persons_views_hold_up_nobody_and_leave_no_thread_busy(lab, dataset, job):
    with ExitStack() as abandoned:
        for label in range(45):
            path = f"/jobs/{job['id']}/probe/pass"
            abandoned.enter_context(lab.ask(path, shards=100_000, seconds=0.01, label=label))
        eventually(lambda: shards(lab) == 45, 30)
        assert accepted(person(lab, "viewer").get(path))["sum"] == 190
        lab.run(dataset, method="probe", label=new_id())
        assert sum(view["status"] == "running" for view in awaited(lab, job)) == 2
    eventually(lambda: not shards(lab), 30)
    assert accepted(get(lab, job, label="afterwards"))["sum"] == 190


@pytest.mark.slow
def test_one_persons_light_views_hold_up_nobody_and_abandoned_ones_never_start(lab, job):
    path, colleague = f"/jobs/{job['id']}/probe/pass", person(lab, "viewer")
    running = [Gate(lab) for _ in range(LIGHT_VIEWS_EACH_AT_ONCE)]
    abandoned = Gate(lab)
    with ExitStack() as held:
        for gate in (*running, abandoned):
            held.callback(gate.open)
        for gate in running:
            held.enter_context(lab.ask(path, shards=2, gate=gate.path))
            gate.arrived()
        with ExitStack() as waiting:
            for _ in range(LIGHT_VIEWS_AT_ONCE):
                waiting.enter_context(lab.ask(path, shards=2, gate=abandoned.path))
            assert accepted(colleague.get(path, params={"shards": 2}, timeout=30))["sum"] == 1
        lab.http.get("/health").raise_for_status()  # by now the server has seen them go
        running[0].open()
        assert accepted(lab.http.get(path, params={"shards": 2}, timeout=30))["sum"] == 1
        assert abandoned.arrived(0) == []


@pytest.mark.slow
def test_a_view_that_keeps_killing_its_worker_fails(embedded_lab):
    dataset = embedded_lab.generate("demo", years=0.1, lat_points=9, lon_points=9)
    job = embedded_lab.run(dataset, method="probe")
    assert "died 2 times" in refusal(get(embedded_lab, job, fault="kill"), 500)


@pytest.mark.slow
def test_only_passes_over_the_whole_record_leave_the_api(lab, dataset):
    job = lab.run(dataset, "x", "nonparametric", K=3, name=new_id())

    def is_heavy(route):
        before = len(answers_kept(lab, job))
        accepted(lab.http.get(f"/jobs/{job['id']}/{route}"))
        return len(answers_kept(lab, job)) > before

    point = "lat=35&lon=-40"
    light = ["map", "limits", "map?day_of_year=01-05", f"series?{point}", f"point?{point}", "figures/map"]
    heavy = ["map?statistic=mean", "map?statistic=trend", "figures/hovmoller", "series?south=31&north=39"]
    assert list(filter(is_heavy, light + heavy)) == heavy


@pytest.mark.slow
def test_one_persons_unread_exports_hold_up_only_their_own(embedded_lab):
    dataset = embedded_lab.generate("demo", years=2, lat_points=61, lon_points=61)
    path = f"/jobs/{embedded_lab.run(dataset, 'latent', 'nonparametric', K=3)['id']}/export.nc"
    with ExitStack() as unread:
        for _ in range(EXPORTS_EACH_AT_ONCE):
            assert unread.enter_context(embedded_lab.ask(path)).recv(12) == b"HTTP/1.1 200"
        with embedded_lab.ask(path) as one_more:
            person(embedded_lab, "viewer").get(path).raise_for_status()
            with pytest.raises(BlockingIOError):
                one_more.recv(12, socket.MSG_DONTWAIT)
            unread.close()
            assert one_more.recv(12) == b"HTTP/1.1 200"


@pytest.mark.slow
def test_the_cache_keeps_what_was_used_last(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "CACHE_BYTES", 25)
    store = open_store(Settings(data_dir=tmp_path, database_url=None))
    store.folders.views().mkdir()
    ages = {"in use": (0, 20), "recent": (5, 5), "past the limit": (9, 1), "old": (2000, 0)}
    with store.write_unsynced() as connection:
        for name, (minutes, size) in ages.items():
            (store.folders.views() / name).write_bytes(bytes(size))
            row = {"id": name, "job_id": "", "request": {}, "outcome": {"file": name}, "size": size}
            connection.execute(insert(ViewRow), row | {"used_at": now() - timedelta(minutes=minutes)})
    views.trim(store)
    with store.read() as session:
        assert set(session.scalars(select(ViewRow.id))) == {"in use", "recent"}
    assert {file.name for file in store.folders.views().iterdir()} == {"in use", "recent"}
