"""Release 0.1.0 as a peer, taken from this repository's history and run on this environment's libraries."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from benchmarks.measure import Row

COMMIT = "fb2fd53"
NAME = "release 0.1.0"
ROOT = Path(__file__).resolve().parents[1]


def source() -> Path:
    """Its folder for ``PYTHONPATH``. It is kept with the environment, so that its kernels compile once."""
    folder = Path(sys.prefix, f"driftmap-{COMMIT}")
    if not folder.exists():
        command = ["git", "archive", COMMIT, "backend", "frontend"]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder / "backend"


def environment() -> dict[str, str]:
    """In which ``import driftmap`` gives that release."""
    return os.environ | {"PYTHONPATH": str(source())}


def row(name: str, setup: str, statement: str, repeats: int = 3) -> Row:
    """A statement's shortest time here and in that release, each in a process of its own, after one run."""
    timed = f"min(timeit.repeat({statement!r}, number=1, repeat={repeats}, globals=globals()))"
    command = [sys.executable, "-c", f"import timeit, driftmap\n{setup}\n{statement}\nprint({timed})"]
    ours, theirs = (float(subprocess.check_output(command, env=env)) for env in (None, environment()))
    return Row(name, ours, NAME, theirs)
