"""``driftmap worker``."""

import os
import signal
import socket
import sys
import warnings
from threading import Thread, main_thread
from typing import Annotated

import typer

from driftmap.cli.options import DataDir
from driftmap.core.errors import DriftmapError, InputError
from driftmap.jobs.queues import QUEUES
from driftmap.store.settings import Settings, load_settings

BELOW_THE_SERVER = 5  # a niceness: they share the cores, and a frame should not wait for a job


def command(
    threads: Annotated[
        int | None,
        typer.Option(min=1, help="Shards to run at once. Default: DRIFTMAP_THREADS, or one per core."),
    ] = None,
    queues: Annotated[str, typer.Option(help="The kinds of work to take, separated by commas.")] = ",".join(
        QUEUES
    ),
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only say whether a worker on this host is alive.")
    ] = False,
    embedded: Annotated[bool, typer.Option("--embedded", hidden=True)] = False,
) -> None:
    """Run imports, jobs and heavy views under Celery. Start any number, on hosts that see the data."""
    settings = load_settings(data_dir)
    if check:
        return _check(settings)
    served = [name.strip() for name in queues.split(",")]
    if not QUEUES.keys() >= set(served):
        raise InputError(f"The queues are {', '.join(QUEUES)}. Choose one or more of them.", "queues")
    if embedded:
        os.nice(BELOW_THE_SERVER)
        Thread(target=_stop_with_server, daemon=True).start()
    os.environ["DRIFTMAP_DATA_DIR"] = str(settings.data_dir)

    from celery.exceptions import SecurityWarning

    from driftmap.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # about running as root, which the server does not ask
    app.set_current()
    worker = app.Worker(
        hostname=f"driftmap-{os.getpid()}@{socket.gethostname()}",
        concurrency=threads,
        queues=served,
        takes_over=embedded,
        quiet=True,
        # Workers have nothing to tell one another, and asking would add a second to each start.
        without_mingle=True,
        without_gossip=True,
    )
    worker.start()
    raise typer.Exit(worker.exitcode)


def _check(settings: Settings) -> None:
    from driftmap.jobs.roster import live_workers
    from driftmap.store.schema import open_store

    if not any(worker.host == socket.gethostname() for worker in live_workers(open_store(settings))):
        raise DriftmapError("No worker on this host is alive. Start one with `driftmap worker`.")
    print("A worker on this host is alive.")


def _stop_with_server() -> None:
    """The input is a pipe from the server, which closes when the server ends, however it ends."""
    os.read(sys.stdin.fileno(), 1)
    signal.pthread_kill(main_thread().ident or 0, signal.SIGTERM)
