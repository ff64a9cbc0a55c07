"""Celery's settings. They load without the numeric stack, so that ``celery inspect`` starts quickly."""

from celery import Celery
from kombu.entity import Exchange, Queue

from driftmap.jobs import folder_transport
from driftmap.jobs.queues import QUEUE_OF, QUEUES, task_name
from driftmap.store.folders import Folders
from driftmap.store.settings import Settings

TIMEOUT_SECONDS = 3


def make_app(settings: Settings) -> Celery:
    app = Celery("driftmap", set_as_current=False)
    app.conf.update(
        task_queues=[Queue(name, Exchange(name), name) for name in QUEUES],
        task_default_queue="jobs",
        task_routes={task_name(action): {"queue": queue} for action, queue in QUEUE_OF.items()},
        task_create_missing_queues=False,
        # Outcomes are in the database, and so is what must be sent again.
        task_ignore_result=True,
        task_publish_retry=False,
        # A message counts against its queue's prefetch until its task ends: see jobs.consuming.
        task_acks_late=True,
        # Kernels release the GIL, and threads share a job's open files and state.
        worker_pool="threads",
        worker_concurrency=settings.threads,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
    )
    if settings.embedded:
        app.conf.update(
            broker_url="filesystem://localhost",
            broker_transport=f"{folder_transport.__name__}:Transport",
            broker_transport_options={"control_folder": str(Folders(settings.data_dir).broker())},
        )
    else:
        app.conf.update(
            broker_url=settings.broker_url,
            broker_transport_options={
                "socket_connect_timeout": TIMEOUT_SECONDS,
                "socket_timeout": TIMEOUT_SECONDS,
                "max_retries": 0,
            },
        )
    return app
