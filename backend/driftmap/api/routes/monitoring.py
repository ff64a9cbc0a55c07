"""How the installation is doing."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from driftmap.api.access import Administrator
from driftmap.api.dependencies import StoreDep
from driftmap.api.metrics import exposition
from driftmap.jobs.overview import Overview, overview

router = APIRouter(tags=["Administration"])


@router.get("/status")
def get_status(_: Administrator, store: StoreDep) -> Overview:
    """Workers, the queue and disk use."""
    return overview(store)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(store: StoreDep) -> PlainTextResponse:
    """Totals for Prometheus. A viewer's token is enough."""
    return PlainTextResponse(exposition(overview(store)), media_type=CONTENT_TYPE_LATEST)
