"""A view, which is an xarray object, as a response: JSON, binary, CSV or CF NetCDF."""

import re
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson
import xarray as xr
from starlette.responses import Response, StreamingResponse

from driftmap.axes import dates
from driftmap.axes.step import has_dates
from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.core.labels import is_synthetic
from driftmap.core.lazy import blocks
from driftmap.core.result import Format
from driftmap.writers.cf import AXES, netcdf_bytes
from driftmap.writers.netcdf_stream import stream_netcdf
from driftmap.writers.spreadsheet import to_csv

BINARY = "application/octet-stream"
CSV = "text/csv"
NETCDF = "application/x-netcdf"
MEDIA_TYPES = {"binary": BINARY, "csv": CSV, "nc": NETCDF}
CSV_ROWS_AT_ONCE = 2**16
LONGEST_NAME = 120
_VARIABLE_ATTRS = {"units", "fitted", "long_name", "standard_name", "synthetic"}


def responses(formats: Iterable[str]) -> dict[int | str, dict[str, Any]]:
    """For the schema: a route's answers besides JSON."""
    return {200: {"content": {MEDIA_TYPES[format]: {} for format in formats if format != "json"}}}


def respond(view: xr.Dataset | xr.DataArray, format: Format, name: str, /, **extra: Any) -> Response:
    """Encode a view. ``name`` titles a download, and ``extra`` joins the JSON or the file's attributes."""
    if format == "csv":
        return Response(to_csv(view), media_type=CSV, headers=attachment(_marked(name, view), "csv"))
    if format == "nc":
        view = view.copy(deep=False)
        view.attrs = _attributes(view.attrs)
        dataset = view if isinstance(view, xr.Dataset) else view.to_dataset(name=view.name or "value")
        about = {key: value for key, value in view.attrs.items() if key not in _VARIABLE_ATTRS}
        content = netcdf_bytes(dataset.assign_attrs(about | _attributes(extra)), name)
        return Response(content, media_type=NETCDF, headers=attachment(_marked(name, view), "nc"))
    document = describe(view) | extra
    return json_response(document) if format == "json" else _binary_response(document)


def stream_nc(maps: xr.Dataset, title: str, name: str) -> StreamingResponse:
    """Lazy maps of any size as a NetCDF download, sent as they are computed."""
    size, content = stream_netcdf(maps, title)
    headers = attachment(_marked(name, maps), "nc") | {"Content-Length": str(size)}
    return StreamingResponse(content, media_type=NETCDF, headers=headers)


def stream_csv(maps: xr.Dataset, name: str) -> StreamingResponse:
    """The same as CSV, with a row for each time and cell."""
    first = next(iter(maps.values()))
    cure = "Choose a shorter period or a smaller box, or use export.nc."
    limits.require_at_most(prod(first.shape), limits.MAX_CSV_ROWS, "Rows in the CSV export", cure, "start")
    if "time" in maps.dims and has_dates(maps["time"]):  # together, so that every block spells dates alike
        maps = maps.assign_coords(time=dates.labels(maps["time"]))

    def text() -> Iterator[str]:
        for rows in blocks(first.shape, CSV_ROWS_AT_ONCE):
            yield to_csv(maps.isel({first.dims[0]: rows}), header=not rows.start)

    return StreamingResponse(text(), media_type=CSV, headers=attachment(_marked(name, maps), "csv"))


def describe(view: xr.Dataset | xr.DataArray) -> dict[str, Any]:
    """Each array by its name, with the attributes. A DataArray's own numbers are named ``values``."""
    arrays = dict(view.variables) if isinstance(view, xr.Dataset) else {"values": view.variable}
    arrays = dict(view.coords.variables) | arrays
    attrs = {name: AXES.get(str(name), array.attrs) for name, array in arrays.items()}
    return {
        **{name: value for name, value in view.attrs.items() if name not in _VARIABLE_ATTRS},
        **{str(name): _values(array) for name, array in arrays.items()},
        "units": {name: own.get("units", "") for name, own in attrs.items()},
        "labels": {name: own.get("long_name", name) for name, own in attrs.items()},
        "synthetic": is_synthetic(view),
    }


def json_response(document: Any) -> Response:
    """JSON of a document that may hold NumPy arrays. NaN becomes null."""
    return Response(_json(document), media_type="application/json")


def attachment(name: str, suffix: str) -> dict[str, str]:
    """The header that saves a response under a name made from users' text."""
    stem = re.sub(r"[^\w.-]+", "_", name)[:LONGEST_NAME].strip("._-") or "driftmap"
    plain = re.sub(r"[^A-Za-z0-9.-]+", "_", stem)
    names = f"filename=\"{plain}.{suffix}\"; filename*=UTF-8''{quote(stem)}.{suffix}"
    return {"Content-Disposition": f"attachment; {names}"}


def _binary_response(document: dict[str, Any]) -> Response:
    if "values" not in document:
        raise InputError("This view has no binary form. Choose json, csv or nc.", "format")
    values = np.asarray(document.pop("values"), "<f4")
    head = _json(document | {"shape": values.shape})
    head += b" " * (-len(head) % 4)
    return Response(len(head).to_bytes(4, "little") + head + values.tobytes(), media_type=BINARY)


def _json(document: Any) -> bytes:
    return orjson.dumps(document, default=_listed, option=orjson.OPT_SERIALIZE_NUMPY)


def _listed(array: Any) -> Any:
    """What orjson does not take as it is: arrays that are strided, 0-d or of text."""
    if array.ndim and array.dtype.kind in "fiub" and not array.flags.c_contiguous:
        return np.ascontiguousarray(array)
    return array.tolist()


def _values(array: xr.Variable) -> Any:
    values = array.values
    if values.size and (values.dtype.kind in "Mm" or hasattr(values.flat[0], "calendar")):
        labels = dates.labels(xr.DataArray(array))
        return labels if values.ndim else labels[0]
    return values if values.ndim else values[()]


def _attributes(attrs: dict[Any, Any]) -> dict[Any, Any]:
    """What NetCDF cannot hold as an attribute becomes JSON text."""
    given = {key: value for key, value in attrs.items() if value is not None}
    return {
        key: value if np.isscalar(value) or isinstance(value, np.ndarray) else _json(value).decode()
        for key, value in given.items()
    }


def _marked(name: str, view: xr.Dataset | xr.DataArray) -> str:
    return f"synthetic {name}" if is_synthetic(view) and "synthetic" not in name.lower() else name
