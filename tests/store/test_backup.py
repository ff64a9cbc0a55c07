import errno
import os
import shutil
import subprocess
import sys
from itertools import count

import pytest

from driftmap.cli.main import main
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
    assert contents == backup.Contents(datasets=0, jobs=0, damaged={})


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.delenv("DRIFTMAP_DATABASE_URL", raising=False)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit, match=f"^{status}$"):
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert not (status and output.out), "a failure must not report success too"
        return output.err if status else output.out

    return run


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def fill_the_disk(monkeypatch):
    """From the second file on."""

    def copy(source, target, copy=shutil.copyfile):
        if copy(source, target) and source.suffix == ".nc" and next(copies):
            raise OSError(errno.ENOSPC, "No space left on device")
        return target

    copies = count()
    monkeypatch.setattr(shutil, "copyfile", copy)


@pytest.mark.slow
@pytest.mark.parametrize(("spoil", "words"), [(os.unlink, "is missing"), (cut_short, "is cut short")])
def test_a_damaged_file_fails_a_backup_unless_it_is_skipped(store, tmp_path, command, spoil, words):
    spoil(store.folders.dataset(store.dataset_id))
    fault, arguments = f"datasets/{store.dataset_id}.nc {words}", ("--data-dir", store.folders.root)
    assert fault in command("backup", tmp_path / "backups/a", *arguments, status=1)
    assert list((tmp_path / "backups").iterdir()) == []

    assert "INCOMPLETE" in command("backup", tmp_path / "backups/a", "--skip-damaged", *arguments)
    assert fault in (tmp_path / "backups/a/INCOMPLETE.txt").read_text()
    restoring = ("restore", tmp_path / "backups/a", "--data-dir", tmp_path / "new")
    assert "Nothing was restored" in command(*restoring, status=1)
    assert "INCOMPLETE. Datasets: 1." in command(*restoring, "--skip-damaged")


def test_a_backup_that_fills_the_disk_leaves_nothing(store, tmp_path, command, monkeypatch):
    datasets.import_now(store, [tmp_path / "fluxes.nc"], {}, None, "admin", quietly)
    fill_the_disk(monkeypatch)
    failure = command("backup", tmp_path / "backups/a", "--data-dir", store.folders.root, status=1)
    assert "No backup was made" in failure
    assert list((tmp_path / "backups").iterdir()) == []


def test_a_failed_restore_leaves_nothing_and_the_next_one_works(store, tmp_path, command, monkeypatch):
    datasets.import_now(store, [tmp_path / "fluxes.nc"], {}, None, "admin", quietly)
    backup.back_up(store, tmp_path / "good", quietly)
    dataset = f"datasets/{store.dataset_id}.nc"

    def fails(source):
        failure = command("restore", source, "--data-dir", tmp_path / "new", status=1)
        assert "Nothing was restored" in failure
        assert list((tmp_path / "new").glob("*/*")) == []
        return failure

    spoilers = [(dataset, os.unlink), (dataset, cut_short), ("driftmap.sqlite", cut_short)]
    for number, (file, spoil) in enumerate(
        [*spoilers, ("driftmap.sqlite", lambda path: os.truncate(path, 0))]
    ):
        spoil(shutil.copytree(tmp_path / "good", tmp_path / str(number)) / file)
        assert file in fails(tmp_path / str(number))
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        assert "No space" in fails(tmp_path / "good")
    assert "Datasets: 2." in command("restore", tmp_path / "good", "--data-dir", tmp_path / "new")


def test_nothing_is_overwritten(store, tmp_path):
    backup.back_up(store, tmp_path / "copy", quietly)
    with pytest.raises(ConflictError, match="already exists"):
        backup.back_up(store, tmp_path / "copy", quietly)
    with pytest.raises(ConflictError, match="already has datasets"):
        restore(tmp_path / "copy", store, quietly)
