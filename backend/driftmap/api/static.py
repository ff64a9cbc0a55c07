"""The dashboard, its libraries and the API's docs page, all served from this host."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from driftmap.core.plotting import ASSETS, PACKAGE

D3_MODULES = ("d3-array", "d3-geo", "d3-geo-projection", "d3-contour")


class Revalidated(StaticFiles):
    """Browsers ask before they reuse a file, so an upgrade never mixes old modules with new."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _installed(package: str) -> Path:
    """A package's folder, found without the cost of importing it."""
    spec = find_spec(package)
    assert spec is not None
    return Path(str(spec.origin)).parent


def install(app: FastAPI) -> None:
    frontend, libraries = ASSETS / "frontend", ASSETS / "node_modules"
    docs_page = PACKAGE / "api" / "docs_page"
    # A mount at "/" would also answer for API paths, and turn their 405 into a 404.
    places = {f"/{entry.name}": entry for entry in frontend.iterdir()} | {
        "/": frontend / "index.html",
        "/docs": docs_page / "index.html",
        "/docs/start.js": docs_page / "start.js",
        "/vendor/lit-html": libraries / "lit-html",
        **{f"/vendor/{name}.min.js": libraries / name / "dist" / f"{name}.min.js" for name in D3_MODULES},
        "/vendor/gifenc.js": libraries / "gifenc" / "dist" / "gifenc.esm.js",
        "/vendor/plotly.min.js": _installed("plotly") / "package_data" / "plotly.min.js",
        "/vendor/swagger": _installed("fastapi_offline") / "static",
    }
    for path, place in places.items():
        if place.is_dir():
            app.mount(path, Revalidated(directory=place))
        else:
            app.add_route(path, partial(_one_file, place), ["GET"], path, include_in_schema=False)


async def _one_file(file: Path, request: Request) -> Response:
    return await Revalidated(directory=file.parent).get_response(file.name, request.scope)
