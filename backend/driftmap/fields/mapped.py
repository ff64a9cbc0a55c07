"""The base of every result whose quantities lie on the data's grid."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import xarray as xr

from driftmap.axes.grid import is_grid
from driftmap.core.analysis import Progress
from driftmap.core.labels import synthetic_mark
from driftmap.core.quantity import Quantity, Scale
from driftmap.core.result import Listing, Query, ReportLine, Result, ResultView
from driftmap.fields.charts import mapped as charts
from driftmap.fields.charts.series import SeriesFigure, series
from driftmap.fields.tables import queries, selection
from driftmap.writers.files import write_maps

PERCENTILES = {"low": 0.05, "median": 0.5, "high": 0.95}


def on_grid(result: "MappedResult") -> bool:
    return is_grid(result.template)


def in_time(result: "MappedResult") -> bool:
    return "time" in result.template.dims


def _in_time_on_grid(result: "MappedResult") -> bool:
    return on_grid(result) and in_time(result)


def _export(result: "MappedResult", query: queries.ExportQuery) -> xr.Dataset:
    """The maps at every time, or in a period and a box, with the parameters and the input's checksum."""
    return selection.subset(result.export(query), query)


MAPS = {
    "map": ResultView(selection.select_map, queries.MapQuery, available=on_grid),
    "zonal": ResultView(selection.zonal_mean, queries.MapQuery, available=on_grid),
    "point": ResultView(
        selection.point_values, queries.PointQuery, available=on_grid, formats=("json", "csv", "nc")
    ),
    "limits": ResultView(
        selection.colour_limits, queries.LimitsQuery, cached=True, available=on_grid, formats=()
    ),
    "export": ResultView(_export, queries.ExportQuery, formats=("nc", "csv"), streamed=True),
}
THROUGH_TIME = {
    "locate": ResultView(selection.locate, queries.LocateQuery, available=in_time, formats=()),
    "series": ResultView(selection.point_series, queries.SeriesQuery, available=in_time),
    "hovmoller": ResultView(
        selection.hovmoller, queries.HovmollerQuery, slow=True, available=_in_time_on_grid
    ),
    "domain": ResultView(selection.domain_statistics, queries.DomainQuery, available=_in_time_on_grid),
}


class MappedResult(Result):
    """A result with maps, points, boxes, differences, colour limits and exports.

    Its quantities are the stored variables, described by their ``long_name``, ``units`` and ``comment``.
    """

    tables: ClassVar[Mapping[str, ResultView]] = MAPS | THROUGH_TIME
    figures: ClassVar[Mapping[str, ResultView]] = {
        "map": ResultView(charts.field_map, charts.MapFigure, available=on_grid, canvas=True),
        "series": ResultView(series, SeriesFigure, available=in_time),
        "hovmoller": ResultView(charts.hovmoller, charts.HovmollerFigure, available=_in_time_on_grid),
        "zonal": ResultView(charts.zonal_mean, queries.MapQuery, available=on_grid),
        "domain": ResultView(charts.domain, charts.DomainFigure, available=_in_time_on_grid),
    }

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        return {str(name): as_quantity(array) for name, array in self.table.items()}

    @cached_property
    def template(self) -> xr.DataArray:
        """An array on the axes that all the quantities share."""
        return next(iter(self.quantities.values())).compute()

    def export(self, query: Query) -> xr.Dataset:
        """Every quantity, lazily."""
        arrays = {quantity.name: self.field(quantity, query) for quantity in self.computable(query)}
        return xr.Dataset(arrays, attrs=self.table.attrs | synthetic_mark(self.table))

    def percentiles(self) -> dict[str, dict[str, float]]:
        """The 5th, 50th and 95th percentile over the cells, of each quantity that has no time axis."""

        def measure(quantity: Quantity) -> dict[str, float]:
            found = quantity.compute().compute().quantile(list(PERCENTILES.values()))
            return dict(zip(PERCENTILES, found.values.tolist(), strict=True))

        still = {} if in_time(self) else self.quantities
        return self.cached("percentiles", lambda: {name: measure(each) for name, each in still.items()})

    def report(self, options: Any) -> Iterator[ReportLine]:
        if found := self.percentiles():
            rows = [[name, self.quantities[name].units, *values.values()] for name, values in found.items()]
            yield Listing(["Quantity", "Units", "5%", "Median", "95%"], rows)
        yield from super().report(options)

    def save(self, path: Path, attrs: dict[str, Any], options: Any, progress: Progress) -> None:
        write_maps(self.export(options), path, {"title": self.title} | attrs, progress)


def as_quantity(
    array: xr.DataArray, meaning: str = "", scale: Scale | None = None, **others: Any
) -> Quantity:
    """An array as a quantity. Its attributes give the label, the units and, if omitted, the meaning."""
    name, attrs = str(array.name), array.attrs
    label, units = attrs.get("long_name", name), attrs.get("units", "")
    return Quantity(name, label, units, scale, meaning or attrs.get("comment", ""), lambda: array, **others)
