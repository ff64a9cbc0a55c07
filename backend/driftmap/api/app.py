"""The web application."""

import pkgutil
from importlib import import_module

from fastapi import Depends, FastAPI

from driftmap import __version__
from driftmap.api import errors, guards, routes, static
from driftmap.api.access import viewer
from driftmap.api.metrics import RequestTimer
from driftmap.api.result_routes import result_router
from driftmap.api.unknown_parameters import refuse_unknown_parameters
from driftmap.api.waiting import WaitingRoom
from driftmap.jobs.broker import Broker
from driftmap.jobs.celery_app import make_app
from driftmap.registry import RESULTS
from driftmap.store.settings import Settings
from driftmap.store.store import Store

PREFIX = "/api/v1"


def create_app(settings: Settings) -> FastAPI:
    """The app on a store that ``store.schema.open_store`` has prepared. It connects on first use."""
    app = FastAPI(
        title="Driftmap",
        version=__version__,
        summary="Reconstruct the drift and diffusion behind gridded heat fluxes and time series.",
        docs_url=None,
        redoc_url=None,
        responses=errors.RESPONSES,
    )
    app.state.store = Store(settings)
    app.state.broker = Broker(app.state.store, make_app(settings))
    app.state.waiting_room = WaitingRoom(app.state.store, app.state.broker)
    known = Depends(refuse_unknown_parameters)
    for found in pkgutil.iter_modules(routes.__path__):
        module = import_module(f"{routes.__name__}.{found.name}")
        if hasattr(module, "public"):
            app.include_router(module.public, prefix=PREFIX, dependencies=[known])
        app.include_router(module.router, prefix=PREFIX, dependencies=[Depends(viewer), known])
    for kind in RESULTS.values():
        app.include_router(result_router(kind), prefix=PREFIX, dependencies=[Depends(viewer), known])
    static.install(app)
    errors.install(app)
    app.add_middleware(RequestTimer)
    guards.install(app, settings)
    return app
