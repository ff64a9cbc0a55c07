import logging
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from driftmap.core.errors import ConflictError, DriftmapError, InputError, NotFoundError
from driftmap.core.logs import configure_logs
from driftmap.store.base import Base
from driftmap.store.cleanup import ABANDONED_SECONDS, sweep
from driftmap.store.models import DatasetRow, JobRow
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from driftmap.store.store import Store
from tests.support.lab import held_job
from tests.support.server import environment
from tests.support.team import free_port


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Settings(data_dir=tmp_path, database_url=url)


def test_the_migrations_build_exactly_the_models(settings):
    with open_store(settings).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_job_of_the_first_tables_keeps_its_labels_and_its_file_name(settings):
    config = Config()
    config.set_main_option("script_location", "driftmap.store:migrations")
    with Store(settings).write() as session:
        config.attributes["connection"] = connection = session.connection()
        command.upgrade(config, "0001")
        session.add(DatasetRow(id="d", name="Data", source="upload", options={}))
        session.flush()
        connection.exec_driver_sql(
            "INSERT INTO jobs (id, name, tags, note, created_at, dataset_id, flux, method, kind, parameters,"
            " version, status, run, restarts, shards_done, shards_total, size, summary)"
            """ VALUES ('j', 'Old', '["a"]', 'n', '2020-01-01 00:00:00', 'd', 'x', 'm', 'k', '{"K": 5}',"""
            " '0.1.0', 'succeeded', 'r', 0, 3, 3, 77, '{}')"
        )
    with open_store(settings).read() as session:
        job = session.get(JobRow, "j")
        assert (job.name, job.tags, job.note, job.status) == ("Old", ["a"], "n", "succeeded")
        assert (job.computation.id, job.computation.parameters, job.computation.size) == ("j", {"K": 5}, 77)


@pytest.mark.slow
def test_processes_that_start_together_migrate_once(settings):
    env = environment(settings.data_dir, database_url=settings.database_url or "")
    alembic = [sys.executable, "-m", "alembic", "-c", Path(__file__).parents[2] / "alembic.ini"]
    with ThreadPoolExecutor(2) as pool:
        migrate = [sys.executable, "-m", "driftmap", "migrate"]
        list(pool.map(lambda _: subprocess.run(migrate, env=env, check=True), range(2)))
    assert "(head)" in subprocess.check_output([*alembic, "current"], env=env, text=True)


def test_a_database_from_a_later_release_is_refused(settings):
    with open_store(settings).engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConflictError, match="Upgrade"):
        open_store(settings)


def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x"
    with pytest.raises(DriftmapError, match="DRIFTMAP_DATABASE_URL") as caught:
        open_store(Settings(data_dir=tmp_path, database_url=url))
    assert "hunter2" not in str(caught.value)


def test_a_sweep_clears_what_crashes_left_and_nothing_else(settings):
    store = open_store(settings)
    folders = store.folders
    with store.write() as session:
        for name, status in (("done", "ready"), ("busy", "importing")):
            session.add(
                DatasetRow(
                    id=name, name=name, source="upload", upload_id=f"{name}-files", options={}, status=status
                )
            )

    def leave(*paths, age=0):
        for path in paths:
            path.parent.mkdir(exist_ok=True)
            path.touch()
            for touched in (path, path.parent):
                os.utime(touched, (time.time() - age,) * 2)
        return set(paths)

    old = 2 * ABANDONED_SECONDS
    leave(folders.work("done") / "a.partial")
    leave(folders.work("deleted") / "a", folders.result("deleted"), folders.work("done-files") / "a", age=old)
    leave(folders.work("cut-upload") / "a", folders.originals("cut-upload") / "a", age=old)
    kept = leave(
        folders.dataset("done"), folders.originals("done-files") / "a", folders.work("busy") / "a", age=old
    )
    kept |= leave(folders.result("of-another-database"), folders.work("slow-upload") / "a", age=old)
    kept |= leave(folders.originals("slow-upload") / "a")
    sweep(store)
    assert {path for path in folders.root.glob("*/**/*") if path.is_file()} == kept


def test_a_finished_job_opens_once_and_only_as_its_kind(lab, dataset):
    store = Store(Settings(data_dir=lab.data_dir, database_url=lab.env.get("DRIFTMAP_DATABASE_URL")))
    job, gate, _ = held_job(lab, dataset)
    with pytest.raises(ConflictError, match="Wait"):
        store.finished_job(job["id"])
    gate.open()
    job = lab.run(dataset, method="nonparametric", window=2)
    with ThreadPoolExecutor(4) as pool:
        [opened] = set(pool.map(lambda _: store.finished_job(job["id"], "field"), range(8)))
        result = opened.result
        assert all(pool.map(lambda _: store.finished_job(job["id"]).result is result, range(8)))
    assert (opened.inputs[0].name, opened.table.sizes["time"]) == ("x", 60)
    assert opened.analysis.K == job["resolved"]["K"] > 0
    with pytest.raises(InputError, match="series result"):
        store.finished_job(job["id"], "series")
    lab.http.delete(f"/jobs/{job['id']}")
    with pytest.raises(NotFoundError):
        store.finished_job(job["id"])


@pytest.mark.parametrize("form", ["text", "json"])
def test_secrets_are_kept_out_of_log_lines(form, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    configure_logs(form, "info", "secret0")
    secrets = "secret0 /?token=secret1&a=b Bearer secret2 redis://:secret3@host dm_secret4aaaaaaaaaaaaaaaaaaa"
    logging.error("Failed", exc_info=ValueError(secrets))
    logging.captureWarnings(False)
    line = capsys.readouterr().err
    assert "secret" not in line
    assert "&a=b" in line
    assert "@host" in line
