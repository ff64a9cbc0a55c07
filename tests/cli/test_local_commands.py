"""What the commands that work on files must never lose, and where they must run."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Event

import pytest

from driftmap.cli.main import main
from driftmap.core.threads import map_in_threads
from driftmap.kinds import KINDS
from driftmap.readers.sources.files import reading
from tests.support.server import eventually

# A command whose work swallows KeyboardInterrupt, as libraries' callbacks do, or never returns to Python.
STUCK = """
import ctypes, sys, time
from pathlib import Path
from driftmap.cli import main
from driftmap.core.files import scratch_folder, written_aside

def work(arguments):
    folder = Path(sys.argv[1])
    with scratch_folder(folder) as scratch, written_aside(folder / "maps.nc") as partial:
        (scratch / "copy").write_text("large")
        partial.write_text("new")
        print(flush=True)
        while sys.argv[2] == "swallowing":
            try:
                time.sleep(100)
            except BaseException:
                pass
        mutex = ctypes.create_string_buffer(128)
        for _ in range(2):
            ctypes.CDLL(None).pthread_mutex_lock(mutex)

main._run = work
main.main(["estimate"])
"""


@pytest.fixture
def inputs(tmp_path, fluxes, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "in").mkdir()
    fluxes.isel(time=slice(30)).to_netcdf(folder / "a.nc")
    fluxes.isel(time=slice(30, None)).to_netcdf(folder / "b.nc")
    (tmp_path / "symbolic.nc").symlink_to(folder / "b.nc")
    (tmp_path / "hard.nc").hardlink_to(folder / "b.nc")
    (tmp_path / "linked").symlink_to(folder)
    return folder


@pytest.mark.parametrize(
    ("command", "given", "output"),
    [
        *(
            (command, "in", "in/b.nc")
            for command in [*sorted({k.command for k in KINDS}), "simulate", "passage"]
        ),
        ("estimate", "in/*.nc", "in/../in/b.nc"),
        ("estimate", ".", "in/b.nc"),
        ("estimate", "linked", "in/b.nc"),
        ("estimate", "in", "linked/b.nc"),
        ("estimate", "in", "symbolic.nc"),
        ("estimate", "in", "hard.nc"),
        ("estimate", "symbolic.nc", "in/b.nc"),
    ],
)
def test_an_output_never_replaces_an_input(inputs, capsys, command, given, output):
    before = (inputs / "b.nc").read_bytes()
    with pytest.raises(SystemExit, match="1"):
        main([command, given, "-o", output])
    assert "is one of the inputs" in capsys.readouterr().err
    assert (inputs / "b.nc").read_bytes() == before


def test_an_output_never_replaces_a_pipe_or_a_device(inputs, capsys):
    os.mkfifo("pipe")
    with pytest.raises(SystemExit, match="1"):
        main(["estimate", "in", "-o", "pipe"])
    assert "not a regular file" in capsys.readouterr().err


def heeding_stops():
    for stop in (signal.SIGINT, signal.SIGHUP):  # the tests may run in the background, or under nohup
        signal.signal(stop, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("stop", "state"), [(signal.SIGINT, "swallowing"), (signal.SIGTERM, "in C"), (signal.SIGHUP, "in C")]
)
def test_a_stop_ends_a_command_at_once_and_leaves_the_old_output_alone(tmp_path, stop, state):
    (tmp_path / "maps.nc").write_text("old")
    arguments = [sys.executable, "-c", STUCK, tmp_path, state]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, preexec_fn=heeding_stops) as process:
        process.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 3
        time.sleep(0.05)
        process.send_signal(stop)
        try:
            assert process.wait(30) == 128 + stop
        finally:
            process.kill()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("maps.nc", "old")]


def test_ctrl_c_in_the_library_does_not_wait_for_running_shards(monkeypatch):
    monkeypatch.setenv("DRIFTMAP_THREADS", "1")
    release, started, ended = Event(), [], []

    def items():
        yield from (0, 1)
        eventually(lambda: started)
        raise KeyboardInterrupt

    def shard(item):
        started.append(item)
        ended.append(release.wait(30))

    with pytest.raises(KeyboardInterrupt):
        list(map_in_threads(shard, items()))
    assert not ended
    release.set()
    eventually(lambda: ended)
    assert started == [0]


@pytest.mark.parametrize("then", [None, RuntimeError("a library's own error")])
def test_ctrl_c_that_a_reader_swallows_is_raised_again(then):
    def read():
        with reading("a.nc"):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            if then:
                raise then

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        read()
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def run_python(code, *arguments, **variables):
    unset = ("HDF5_USE_FILE_LOCKING", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "XDG_DATA_HOME")
    env = {name: value for name, value in os.environ.items() if name not in unset} | variables
    return subprocess.run([sys.executable, "-c", code, *arguments], env=env, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("mode", [0o700, 0o777])
def test_kernels_compile_with_a_read_only_install_and_home(tmp_path, mode):
    (cache := tmp_path / f"driftmap-kernels-{os.getuid()}").mkdir()
    cache.chmod(mode)
    ran = run_python(
        "import driftmap; print(driftmap.fit([1.5, 2.5, 2] * 30, 'km').mean)",
        HOME=os.devnull,
        TMPDIR=str(tmp_path),
        # Without the locator that writes beside the source, which permissions would not stop for root.
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator,UserWideCacheLocator",
    )
    assert ran.stdout == "2.0\n", ran.stderr
    assert any(cache.rglob("*.nbi")) == (mode == 0o700)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["driftmap", "netCDF4", "h5py"])
def test_a_file_that_cannot_be_locked_is_not_called_corrupt(inputs, first):
    with (inputs / "a.nc").open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # HDF5's lock then fails, as on a file system without locks
        ran = run_python(f"import {first}, driftmap; print(driftmap.open('in/a.nc').load().time.size)")
    assert ran.stdout == "30\n" or (first != "driftmap" and "HDF5_USE_FILE_LOCKING=FALSE" in ran.stderr)


@pytest.mark.slow
def test_a_data_folder_without_locks_is_named(tmp_path, monkeypatch, capsys):
    def no_locks(*_):
        raise OSError(37, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", no_locks)
    with pytest.raises(SystemExit, match="1"):
        main(["serve", "--data-dir", str(tmp_path), "--port", "0", "--no-browser"])
    assert "No locks available" in (message := capsys.readouterr().err)
    assert "--data-dir" in message
