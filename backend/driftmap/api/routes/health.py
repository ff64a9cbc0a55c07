"""Probes for load balancers and scripts. They need no token."""

from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel
from sqlalchemy import select

from driftmap import __version__
from driftmap.api.dependencies import BrokerDep, StoreDep
from driftmap.jobs.presence import live_workers

PUBLIC = True

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


@router.get("/health")
def get_health(store: StoreDep) -> Health:
    """200 when requests can be served, and 503 when the database is unreachable."""
    with store.engine.connect() as connection:
        connection.execute(select(1))
    return Health()


@router.get("/ready")
def get_readiness(store: StoreDep, broker: BrokerDep) -> Health:
    """200 when a job would start at once: the database, the broker and a worker are all up."""
    if not live_workers(store):
        raise HTTPException(503, "No worker is running, so jobs wait. Start one with `driftmap worker`.")
    if not broker.is_reachable():
        raise HTTPException(503, "The broker is unreachable, so jobs start late. Check DRIFTMAP_BROKER_URL.")
    return Health()
