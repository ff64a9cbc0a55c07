"""The Celery app, as in ``celery -A driftmap.celery worker``. Its settings are the ``DRIFTMAP_*`` variables.

Only a worker loads the numeric stack and opens the database: ``celery inspect`` and Flower need neither.
"""

import logging
import os
import signal
import sys
from typing import TYPE_CHECKING, Any

from celery import bootsteps, signals
from celery.worker.components import Pool
from celery.worker.consumer import Tasks

from driftmap.core.errors import DriftmapError
from driftmap.core.logs import configure_logs
from driftmap.jobs.celery_app import make_app
from driftmap.jobs.queues import QUEUE_OF, task_name
from driftmap.store.settings import load_settings

if TYPE_CHECKING:
    from driftmap.jobs.worker import WorkerProcess

settings = load_settings()
app = make_app(settings)
process: "WorkerProcess"


def _define_task(action: str) -> None:
    @app.task(name=task_name(action))
    def run_shard(shard_id: int, **labels: Any) -> str:
        return process.run(action, shard_id)


for _action in QUEUE_OF:
    _define_task(_action)


@signals.setup_logging.connect
def _log_as_the_server_does(loglevel: int, logfile: str | None, **_: Any) -> None:
    configure_logs(settings.log_format, settings.log_level, settings.token, logfile)
    logging.getLogger("celery").setLevel(loglevel)


class RunShards(bootsteps.StartStopStep):  # type: ignore[misc]
    requires = (Pool,)

    def __init__(self, worker: Any, concurrency: Any = None, takes_over: bool = False, **_: Any) -> None:
        global process
        # Read when NumPy loads. Shards bring the parallelism, and threads inside it would only compete.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(concurrency, int):
            os.environ["DRIFTMAP_THREADS"] = str(concurrency)

        from driftmap.api import answers
        from driftmap.jobs.worker import WorkerProcess
        from driftmap.store.schema import open_store

        try:
            process = WorkerProcess(open_store(settings), worker, answers.compute)
        except DriftmapError as error:
            sys.exit(f"Error: {error}")
        if takes_over:
            process.take_over()

    def start(self, worker: Any) -> None:
        process.start()
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT):
            signal.signal(stop, lambda *_: process.leave(0))

    def close(self, worker: Any) -> None:
        process.leave(worker.exitcode or 0)


class NoteOutages(bootsteps.StartStopStep):  # type: ignore[misc]
    """Celery stops its consumer's steps when it loses the broker, and starts them when it is back."""

    requires = (Tasks,)

    def start(self, consumer: Any) -> None:
        process.listening = True

    def stop(self, consumer: Any) -> None:
        process.listening = False


app.steps["worker"].add(RunShards)
app.steps["consumer"].add(NoteOutages)
