"""``driftmap worker``."""

import os
import socket
import sys
from threading import Event
from typing import Annotated

import typer

from driftmap.cli.options import DataDir
from driftmap.core.errors import DriftmapError
from driftmap.core.logs import configure_logs
from driftmap.store.settings import load_settings


def command(
    threads: Annotated[
        int | None,
        typer.Option(min=1, help="Shards to run at once. Default: DRIFTMAP_THREADS, or one per core."),
    ] = None,
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only say whether a worker on this host is alive.")
    ] = False,
    embedded: Annotated[bool, typer.Option("--embedded", hidden=True)] = False,
) -> None:
    """Run imports and jobs from the queue. Start any number, on hosts that see the data folder."""
    settings = load_settings(data_dir)
    configure_logs(settings.log_format, settings.log_level, settings.token)
    # Read when NumPy loads. Shards bring the parallelism, so threads inside it would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if threads:
        os.environ["DRIFTMAP_THREADS"] = str(threads)

    from driftmap.jobs.worker import WorkerProcess
    from driftmap.store.schema import open_store

    store = open_store(settings)
    if embedded:
        worker = WorkerProcess(store)
        worker.take_over()
        # Its input is a pipe from the server, which closes when the server ends, however it ends.
        worker.run(lambda: os.read(sys.stdin.fileno(), 1))
    if not check:
        WorkerProcess(store).run(Event().wait)
    if not any(worker.host == socket.gethostname() for worker in store.live_workers()):
        raise DriftmapError("No worker on this host is alive. Start one with `driftmap worker`.")
    print("A worker on this host is alive.")
