import json
import re
import shutil
import signal
import stat
import subprocess

import psutil
import pytest

from driftmap.jobs import supervisor
from driftmap.store.local_server import find_local_server
from driftmap.store.settings import Settings
from tests.support.lab import HOOKS, assert_undisturbed, held_job, refusal, small_grid
from tests.support.server import accepted, environment, eventually, launch, running_server


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return eventually(lambda: all(map(ended, processes)), 30)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A server that tests may kill. Its leases are so long that only the restart can free them."""
    with running_server(
        tmp_path_factory.mktemp("own"), python_path=HOOKS, lease_seconds=600, threads=2
    ) as server:
        server.dataset = server.upload(small_grid())["id"]
        yield server


def test_it_listens_on_loopback_and_prints_a_link_with_a_private_token(own):
    assert own.url.startswith("http://127.0.0.1:")
    assert find_local_server(own.data_dir).link in own.log.read_text()
    for name in ("token", "server.json"):
        assert stat.S_IMODE((own.data_dir / name).stat().st_mode) == 0o600
    eventually(lambda: own.client().get("/ready").is_success)


@pytest.mark.parametrize("path", ["/", "/js/main.js", "/vendor/plotly.min.js", "/docs"])
def test_pages_and_all_that_they_load_come_from_this_host(embedded_lab, path):
    client = embedded_lab.client()
    page = client.get(embedded_lab.url + path).raise_for_status()
    assert client.get(page.url, headers={"If-None-Match": page.headers["etag"]}).status_code == 304
    if "html" in page.headers["content-type"]:
        for address in re.findall(r'(?:src|href)="([^#"]+)"', page.text):
            assert address.startswith("/")
            client.get(embedded_lab.url + address).raise_for_status()


@pytest.mark.slow
def test_a_second_server_names_what_is_in_its_way(own, tmp_path):
    log = tmp_path / "log"
    assert launch(["serve", "--port", "0"], own.env, log).wait() == 1
    assert f"already running on {own.data_dir} at {own.url}." in log.read_text()
    assert launch(["serve", "--port", str(own.port)], environment(tmp_path / "data"), log).wait() == 1
    assert f"Port {own.port} is in use" in log.read_text()


def test_a_bad_setting_is_named(tmp_path):
    log = tmp_path / "log"
    assert launch(["serve"], environment(tmp_path, max_upload="plenty"), log).wait() == 1
    assert "Error: DRIFTMAP_MAX_UPLOAD" in log.read_text()


@pytest.mark.slow
def test_a_killed_worker_is_replaced(own):
    job, gate, worker = held_job(own, own.dataset)
    psutil.Process(worker).kill()
    gate.open()
    assert_undisturbed(own, job)


def test_a_worker_with_no_heartbeat_is_replaced(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(supervisor, "STOP_SECONDS", 0.1)
    monkeypatch.setattr(supervisor, "LONGEST_SILENCE_SECONDS", 0.2)
    watcher = supervisor.Supervisor(Settings(data_dir=tmp_path))
    watcher.is_beating = lambda: False
    watcher.start()
    try:
        eventually(lambda: "Starting another" in caplog.text, 30)
    finally:
        watcher.stop()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["terminate", "kill the server", "kill everything"])
def test_the_worker_ends_with_the_server_and_the_job_resumes(own, how):
    job, gate, _ = held_job(own, own.dataset)
    processes, token = family(own), own.token
    if how == "kill everything":
        for process in processes:
            process.suspend()
    own.process.send_signal(signal.SIGTERM if how == "terminate" else signal.SIGKILL)
    assert own.process.wait(30) == (0 if how == "terminate" else -signal.SIGKILL)
    if how == "kill everything":
        for process in processes:
            process.kill()
    all_ended(processes)
    gate.open()
    assert own.start().token == token
    assert_undisturbed(own, job)


@pytest.mark.slow
def test_a_shard_that_keeps_killing_its_worker_fails_its_own_job_only(own):
    innocent, gate, _ = held_job(own, own.dataset)
    deadly = own.submit(own.dataset, method="probe", fault="kill")
    gate.arrived(2)
    gate.open()
    assert "The worker died 4 times" in own.wait_job(deadly["id"])["error"]
    assert_undisturbed(own, innocent)


@pytest.mark.slow
def test_the_demo_is_made_once_and_stays_deleted(tmp_path):
    with running_server(tmp_path, demo="small") as server:
        [job] = accepted(server.http.get("/jobs?tag=demo"))["items"]
        job = server.wait_job(job["id"])
        assert (job["status"], job["synthetic"], job["dataset"]) == ("succeeded", True, "demo")
        assert job["input_checksum"].startswith("sha256:")
        server.http.delete("/datasets/demo?confirm=true").raise_for_status()
        server.stop()
        assert accepted(server.start().http.get("/datasets"))["total"] == 0


def test_logs_are_structured_and_hold_no_token(lab, dataset):
    for key in ("token", "%74oken"):
        assert lab.client().get(f"{lab.url}/?{key}={lab.token}").status_code == 303
    job = lab.run(dataset, method="probe", label="logged")

    def records():
        return [json.loads(line) for line in lab.log.read_text().splitlines() if line.startswith("{")]

    eventually(lambda: any(record.get("job") == job["id"] for record in records()))
    assert any((record.get("path"), record.get("status")) == ("/", 303) for record in records())
    assert lab.token not in json.dumps(records())
    printed_link = "DRIFTMAP_BROKER_URL" not in lab.env
    assert lab.log.read_text().count(lab.token) == printed_link


@pytest.mark.slow
def test_a_first_start_compiles_so_that_a_second_need_not(tmp_path):
    with running_server(tmp_path, demo="small", precompile="yes", log_level="debug") as server:
        eventually(lambda: "Every method is compiled" in server.log.read_text(), 550)
        server.wait_dataset("demo")
        server.stop()
        server.env |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1", "DRIFTMAP_PRECOMPILE": "no"}
        server.start()
        for method in ("nonparametric", "semiparametric", "piecewise_linear"):
            server.run("demo", method=method, K=7)
        assert "data loaded from" in server.log.read_text()
        assert "data saved to" not in server.log.read_text()


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=False).returncode:
        pytest.skip("this user may not mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_a_disk_that_is_full_to_the_last_byte_loses_nothing(tmp_path, small_disk):
    with running_server(tmp_path, python_path=HOOKS) as server:
        dataset = server.upload(small_grid())
        job, gate, _ = held_job(server, dataset)
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).total))
        assert "disk is full" in refusal(server.http.post("/datasets", files={"files": ("a.csv", b"1")}), 507)
        gate.open()
        server.http.get(f"/jobs/{job['id']}?wait=3").raise_for_status()
        (small_disk / "filler").unlink()
        ended = server.wait_job(job["id"])
        if ended["status"] == "failed":
            assert "disk is full" in ended["error"]
            accepted(server.http.post(f"/jobs/{job['id']}/rerun"))
        assert_undisturbed(server, job)
