"""Prometheus metrics: requests as this process served them, and the queue as the database has it."""

from time import perf_counter

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftmap.jobs.overview import Overview

_PROCESS = CollectorRegistry()
ProcessCollector(registry=_PROCESS)
_REQUESTS = Histogram(
    "driftmap_request_seconds", "Time to the start of the answer.", ["route", "status"], registry=_PROCESS
)


class RequestTimer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The handler's name, never the path, which holds ids and would add a series for each.
                route = getattr(scope.get("route"), "name", None) or "other"
                _REQUESTS.labels(route, message["status"]).observe(perf_counter() - start)
            await send(message)

        await self.app(scope, receive, timed_send)


def exposition(state: Overview) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="driftmap", registry=registry)

    gauge("workers", "Workers with a fresh heartbeat.").set(len(state.workers))
    gauge("worker_threads", "Threads of those workers.").set(sum(worker.threads for worker in state.workers))
    gauge("imports", "Datasets still importing.").set(state.queue.imports)
    gauge("shards_waiting", "Shards that no worker holds.").set(state.queue.shards_waiting)
    gauge("shards_leased", "Shards that a worker holds.").set(state.queue.shards_leased)
    gauge("longest_wait_seconds", "Age of the oldest unfinished work.").set(state.queue.longest_wait)
    gauge("disk_free_bytes", "Free space for the data folder.").set(state.disk.free)
    jobs, used = gauge("jobs", "Jobs.", "status"), gauge("disk_used_bytes", "Stored data.", "part")
    for family, values in ((jobs, state.queue.jobs), (used, state.disk.used)):
        for label, value in values.items():
            family.labels(label).set(value)
    return generate_latest(_PROCESS) + generate_latest(registry)
