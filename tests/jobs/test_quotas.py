"""One person's limits, on a store with no worker, so that jobs stay queued."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select

from driftmap.core import limits
from driftmap.core.errors import LimitError
from driftmap.jobs import datasets, lifecycle, quotas
from driftmap.jobs.submission import prepare_sweep
from driftmap.store import accounts, database
from driftmap.store.models import Computation, JobRow, Shard
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from tests.support.lab import person, refusal, small_grid
from tests.support.server import accepted


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    store = open_store(Settings(data_dir=tmp_path / "data", database_url=url, max_jobs=4))
    with store.write() as session:
        for name in "ab":
            accounts.add_user(session, name, "member", name)
    small_grid().to_netcdf(tmp_path / "grid.nc")
    store.datasets = [
        datasets.import_now(store, [tmp_path / "grid.nc"], {}, None, "admin", lambda _: None).id for _ in "12"
    ]
    return store


def sweep(store, owner, states, dataset=0):
    dataset = store.datasets[dataset]
    fixed = {"method": "nonparametric"}
    submissions = prepare_sweep(dataset, store.open_dataset(dataset), fixed, {"K": states})
    return [job_id for job_id, _ in lifecycle.submit(store, submissions, owner)]


def usage(store, owner):
    with store.read() as session:
        return quotas.usage(session, store.settings, owner)


def test_the_limit_on_jobs_is_each_person_s_own_and_holds_for_a_rerun(store):
    jobs = sweep(store, "a", [2, 3, 4])
    with pytest.raises(LimitError, match=r"3 jobs queued or running, this adds 2.*DRIFTMAP_MAX_JOBS"):
        sweep(store, "a", [5, 6])
    assert usage(store, "a").jobs == 3
    sweep(store, "b", [5, 6, 7, 8])
    lifecycle.cancel(store, jobs[:1])
    sweep(store, "a", [9, 10])
    with pytest.raises(LimitError):
        lifecycle.rerun(store, jobs[0])


@pytest.mark.slow
def test_requests_that_arrive_together_cannot_pass_the_limit(store):
    def submit(number):
        with suppress(LimitError):
            sweep(store, "a", [2 + number], dataset=number % 2)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(submit, range(8)))
    assert usage(store, "a").jobs == 4


def test_storage_counts_what_is_to_come_and_what_is_shared_once(store):
    first = sweep(store, "a", [2])
    store.settings.max_storage = expected = usage(store, "a").storage
    with pytest.raises(LimitError, match="DRIFTMAP_MAX_STORAGE"):
        sweep(store, "a", [3])
    sweep(store, "b", [2])
    assert (usage(store, "a").storage, usage(store, "b").storage) == (expected, 0)
    lifecycle.delete(store, first)
    assert (usage(store, "a").storage, usage(store, "b").storage) == (0, expected)


def test_datasets_count_too(store, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMPORTS_PER_PERSON", 1)
    datasets.derive(store, store.datasets[0], {}, None, "a")
    with pytest.raises(LimitError, match="importing"):
        datasets.derive(store, store.datasets[0], {}, None, "a")
    store.settings.max_storage = store.folders.dataset(store.datasets[0]).stat().st_size
    assert usage(store, "admin").storage == 2 * store.settings.max_storage
    with pytest.raises(LimitError, match="may store"):
        datasets.derive(store, store.datasets[0], {}, None, "admin")


@pytest.mark.slow
def test_jobs_in_more_than_one_batch_are_cancelled_and_deleted(store, monkeypatch):
    monkeypatch.setattr(database, "IDS_AT_A_TIME", 2)
    jobs = sweep(store, "a", [2, 3, 4]) + sweep(store, "b", [2, 3])
    assert sorted(lifecycle.cancel(store, jobs + jobs)) == sorted(jobs)
    lifecycle.delete(store, jobs)
    with store.read() as session:
        assert [session.scalars(select(table)).all() for table in (JobRow, Computation, Shard)] == [[]] * 3


def test_a_shared_job_does_not_wait_behind_another_person_s_sweep(store):
    def turn_of(subject):
        with store.read() as session:
            return session.scalar(select(Shard.person_id).filter_by(subject_id=subject))

    last = sweep(store, "a", [2, 3, 4])[-1]
    joined = sweep(store, "b", [4])
    assert turn_of(last) == "b"
    lifecycle.cancel(store, joined)
    assert turn_of(last) == "a"


def test_an_estimate_queues_nothing_and_is_what_the_jobs_then_count_for(lab, dataset):
    member = person(lab)
    body = {"dataset": dataset, "method": "probe", "label": "estimated", "vary": {"shards": [1, 2, 3]}}
    lab.run(dataset, method="probe", label="estimated", shards=1)
    estimate = accepted(member.post("/jobs/estimate", json=body))
    assert (estimate["jobs"], estimate["new"], estimate["refusal"]) == (3, 2, None)
    assert estimate["usage"] == accepted(member.get("/me/usage"))
    assert estimate["usage"]["storage"] == 0
    refusal(member.post("/jobs/estimate", json={"dataset": dataset, "K": 0}), 422, "K")

    jobs = [lab.wait_job(job["id"]) for job in accepted(member.post("/jobs/sweep", json=body))][1:]
    assert estimate["size"] == sum(job["expected_size"] for job in jobs)
    assert accepted(member.get("/me/usage"))["storage"] == sum(job["size"] for job in jobs)


@pytest.mark.slow
@pytest.mark.parametrize(
    "asked",
    [
        {"method": "local"},
        {"method": "nonparametric", "K": 300},
        {"method": "nonparametric", "K": 20, "confidence": 0.9},
        {"method": "piecewise_linear"},
        {"K": 10, "confidence": 0.9},
        {"method": "semiparametric", "K": 4, "components": 2},
        {"method": "joint"},
        {"method": "joint", "K": 6},
        {"method": "cells"},
        {"method": "forecast", "steps": 30},
        {"method": "km", "lat": 40, "lon": -40},
        {"method": "moving_mixture", "lat": 40, "lon": -40},
    ],
    ids=str,
)
def test_the_estimate_is_within_a_factor_of_three_of_the_file(server, record, asked):
    job = server.run(record, **asked)
    assert 1 / 3 < job["expected_size"] / job["size"] < 3


@pytest.fixture(scope="module")
def record(server):
    return server.generate("demo", years=1.5, lat_points=24, lon_points=27, seed=16)
