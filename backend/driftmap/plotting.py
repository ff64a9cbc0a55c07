"""The dashboard's figure, and the methods paragraph, of anything that the library gives."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import xarray as xr

from driftmap.core.errors import InputError
from driftmap.fields.mapped import MappedResult
from driftmap.kinds import KINDS

if TYPE_CHECKING:
    import plotly.graph_objects as go


def plot(subject: Any, name: str | None = None, /, **options: Any) -> "go.Figure":
    """A Plotly figure of a result, a series model, the Dataset that an analysis returns, or any maps.

    ``name`` and the options are those of ``Result.plot``. Of a Dataset of maps, ``quantity`` picks one.
    """
    if isinstance(subject, xr.DataArray):
        subject = subject.to_dataset(name=subject.name or "value")
    return _as_result(subject).plot(name, **options)


def methods_paragraph(subject: Any) -> str:
    """The methods paragraph of a result or a series model, or of the Dataset that an analysis returns."""
    result = _as_result(subject)
    if type(result) is MappedResult:
        raise InputError("Maps alone do not say how they were made. Give the result that they came from.")
    return result.methods_paragraph()


def _as_result(subject: Any) -> Any:
    if isinstance(subject, xr.Dataset):
        return _from_dataset(subject)
    if not hasattr(subject, "methods_paragraph"):
        raise InputError(f"Give a result, or maps as xarray holds them, not a {type(subject).__name__}.")
    return subject


def _from_dataset(dataset: xr.Dataset) -> Any:
    shapes = {array.dims for array in dataset.values()}
    if (
        len(shapes) == 1
        and shapes <= {("time", "lat", "lon"), ("lat", "lon")}
        and "season" not in dataset.attrs
    ):
        return MappedResult(dataset)
    for result in (resolve_name(kind.result) for kind in KINDS if kind.command in ("cells", "fit")):
        if dataset.attrs.get("method") in (method.name() for method in result.methods):
            return result(dataset)
    raise InputError("Maps must be on (lat, lon) or (time, lat, lon). Select them from the Dataset.")
