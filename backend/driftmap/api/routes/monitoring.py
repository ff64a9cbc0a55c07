"""How the installation is doing. The probes for load balancers and scripts need no token."""

from typing import Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from sqlalchemy import select

from driftmap import __version__
from driftmap.api.access import Administrator
from driftmap.api.dependencies import BrokerDep, StoreDep
from driftmap.api.metrics import exposition
from driftmap.jobs.overview import Overview, overview
from driftmap.jobs.roster import why_unserved

public = APIRouter(tags=["Health"])
router = APIRouter(tags=["Administration"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


@public.get("/health")
def get_health(store: StoreDep) -> Health:
    """200 when requests can be served, and 503 when the database is unreachable."""
    with store.engine.connect() as connection:
        connection.execute(select(1))
    return Health()


@public.get("/ready")
def get_readiness(store: StoreDep, broker: BrokerDep) -> Health:
    """200 when a job would start at once: the database, the broker and a worker are all up."""
    if reason := why_unserved(store, "jobs"):
        raise HTTPException(503, reason)
    if not broker.is_reachable():
        raise HTTPException(503, "The broker is unreachable, so jobs start late. Check DRIFTMAP_BROKER_URL.")
    return Health()


@router.get("/status")
def get_status(_: Administrator, store: StoreDep) -> Overview:
    """Workers, the queue and disk use."""
    return overview(store)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(store: StoreDep) -> PlainTextResponse:
    """Totals for Prometheus. A viewer's token is enough."""
    return PlainTextResponse(exposition(overview(store)), media_type=CONTENT_TYPE_LATEST)
