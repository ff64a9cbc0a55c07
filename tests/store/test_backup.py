import subprocess
import sys

import pytest

from driftmap.core.errors import ConflictError
from driftmap.jobs import datasets, lifecycle
from driftmap.jobs.restore import restore
from driftmap.jobs.submission import prepare
from driftmap.store import backup
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from tests.support.people import enrol
from tests.support.server import accepted, running_server
from tests.support.team import Team


def driftmap(server, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "driftmap", *map(str, arguments)],
        env=server.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def quietly(fraction):
    pass


@pytest.fixture
def store(tmp_path, fluxes):
    """A store with one dataset, and no worker."""
    opened = open_store(Settings(data_dir=tmp_path / "data", database_url=None))
    fluxes.to_netcdf(tmp_path / "fluxes.nc")
    opened.dataset_id = datasets.import_now(opened, [tmp_path / "fluxes.nc"], {}, None, "admin", quietly).id
    return opened


@pytest.mark.slow
def test_an_embedded_install_moves_to_postgresql_and_back(tmp_path, postgres, fluxes):
    def everything(server, token, job):
        paths = ["/me", "/datasets", "/jobs", f"/jobs/{job['id']}/map", f"/datasets/{job['dataset']}/preview"]
        return [accepted(server.client(token).get(path)) for path in paths]

    with running_server(tmp_path / "embedded") as embedded:
        token = enrol(embedded, "member").token
        job = embedded.run(embedded.upload(fluxes, "naïve"), tags=["kept"])
        before = everything(embedded, token, job)
        driftmap(embedded, "backup", tmp_path / "first")

    team = Team(tmp_path / "team", postgres)
    driftmap(team, "restore", tmp_path / "first")
    try:
        assert everything(team.start(), token, job) == before
        driftmap(team, "backup", tmp_path / "second")
    finally:
        team.stop()

    restore(tmp_path / "second", open_store(Settings(data_dir=tmp_path / "back/data")), quietly)
    with running_server(tmp_path / "back") as back:
        assert everything(back, token, job) == before
        derived = accepted(back.http.post(f"/datasets/{job['dataset']}/derive", json={"options": {}}))
        assert back.wait_dataset(derived["id"])["status"] == "ready"


@pytest.mark.slow
def test_a_job_that_was_unfinished_runs_after_a_restore(store, tmp_path):
    submission = prepare(store.dataset_id, store.open_dataset(store.dataset_id), {})
    [(job_id, _)] = lifecycle.submit(store, [submission], "admin")
    backup.back_up(store, tmp_path / "copy", quietly)
    restore(tmp_path / "copy", open_store(Settings(data_dir=tmp_path / "new/data")), quietly)
    with running_server(tmp_path / "new") as restored:
        assert restored.wait_job(job_id)["status"] == "succeeded"


def test_a_dataset_deleted_during_the_copy_leaves_no_row_without_its_file(store, tmp_path):
    contents = backup.back_up(
        store, tmp_path / "copy", lambda _: datasets.delete(store, store.dataset_id, [])
    )
    assert contents == backup.Contents(datasets=0, jobs=0, missing=[])


def test_a_lost_file_is_named(store, tmp_path):
    store.folders.dataset(store.dataset_id).unlink()
    assert [path.stem for path in backup.back_up(store, tmp_path / "copy", quietly).missing] == [
        store.dataset_id
    ]


def test_nothing_is_overwritten(store, tmp_path):
    backup.back_up(store, tmp_path / "copy", quietly)
    with pytest.raises(ConflictError, match="already exists"):
        backup.back_up(store, tmp_path / "copy", quietly)
    with pytest.raises(ConflictError, match="already has datasets"):
        restore(tmp_path / "copy", store, quietly)
