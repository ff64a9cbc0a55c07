"""The tables that every gridded result has: maps, differences, colour limits, points, boxes and sections."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.grid import Gridded, area_weights, cell_of, in_box, is_grid, require_grid
from driftmap.axes.step import scattered
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.quantity import Scale
from driftmap.core.result import Result
from driftmap.fields import views
from driftmap.fields.tables.queries import (
    Box,
    DomainQuery,
    HovmollerQuery,
    LimitsQuery,
    LocateQuery,
    MapQuery,
    Minus,
    Named,
    Period,
    Point,
    PointQuery,
    SeriesQuery,
    Subset,
    When,
)
from driftmap.fields.views.comparison import require_comparable
from driftmap.fields.views.maps import choose_times
from driftmap.fields.views.points import centre_of, empty_box, no_data_at
from driftmap.stats.reductions import area_mean, per_block

FRAMES_FOR_LIMITS = 32
MAPS_FOR_LIMITS = 4


def chosen_field(result: Result, query: Any) -> xr.DataArray:
    """The lazy array that a query's quantity, period and box name."""
    return subset(result.field(result.quantity(query), query), query)


def subtracted_field(result: Result, query: Any) -> xr.DataArray:
    """The same of the result in ``minus``, once the two are known to be comparable."""
    require_comparable(*(each.field(each.quantity(query), query) for each in (result, query.minus)))
    return chosen_field(query.minus, query)


def select_map(result: Result, query: MapQuery) -> xr.DataArray:
    """A map at one time, its mean over chosen times, or its trend; with ``minus``, against another's."""
    quantity = result.quantity(query)
    whole = result.field(quantity, query)
    require_grid(whole)
    if query.minus:
        require_comparable(whole, query.minus.field(query.minus.quantity(query), query))
    first = _own_map(result, query)
    single = "time" in first.coords
    index = int(whole["time"].values.searchsorted(first["time"].values)) if single else None
    about: dict[str, Any] = {"quantity": quantity.name, "index": index}
    if not query.minus:
        return first.assign_attrs(about)
    try:
        second = _own_map(
            query.minus, query.model_copy(update={"time": first.attrs["when"]} if single else {})
        )
    except InputError as error:
        raise InputError(f"In the job to subtract: {error}", error.field) from None
    if quantity.average and quantity.limits:  # an angle, compared the short way round
        period = quantity.limits[1] - quantity.limits[0]
        second = second.copy(data=second.values + period * np.round((first.values - second.values) / period))
    about |= {"comparison": views.compare(first, second), "differing": _differing(result, query.minus)}
    return _contrast(result, query, first, second).assign_attrs(about)


def zonal_mean(result: Result, query: MapQuery) -> xr.DataArray:
    """The mean along each latitude of the map that the same query gives."""
    _require_additive(result, query)
    return views.zonal_mean(select_map(result, query))


def colour_limits(result: Result, query: LimitsQuery) -> dict[str, Any]:
    """Colour limits that suit every map of one kind, so that they can hold still during playback."""
    quantity, field = result.quantity(query), chosen_field(result, query)
    require_grid(field)
    scale = quantity.scale
    if query.minus or query.kind == "trend":
        scale = query.scale if query.minus else "diverging"
    elif quantity.limits:
        return {"low": quantity.limits[0], "high": quantity.limits[1], "scale": scale or "sequential"}
    if query.minus:
        other = subtracted_field(result, query)
        field = views.difference(field, other) if query.kind == "frame" else field
    fixed, maps = query.part(Named, Subset, Minus, result.quantity_options), []
    for when in _typical_times(field, query.kind):
        with suppress(InputError):  # the job to subtract may lack this day or month
            maps.append(select_map(result, result.query_of(MapQuery)(**fixed, **when)))
    scale, (low, high) = scale_and_limits(maps, scale)
    return {"low": 0 if query.minus and query.absolute else low, "high": high, "scale": scale}


def locate(result: Any, query: LocateQuery) -> dict[str, Any]:
    """The step that a typed date means, or the first on a day of the year."""
    time = result.template["time"]
    if query.day_of_year is None:
        index = dates.locate(time, query.time) if query.time else 0
    elif query.time:
        raise InputError("Give either time or day_of_year.", "time")
    else:
        index = int(choose_times(time, query.day_of_year, None, None)[0].argmax())
    return {"index": index, "time": result.cached("labels", lambda: dates.labels(time))[index]}


def scale_and_limits(maps: list[xr.DataArray], scale: Scale | None) -> tuple[Scale, tuple[float, float]]:
    """Colours for some arrays. With no ``scale`` they diverge if the values take both signs."""
    if scale is None:
        low, high = views.colour_limits(maps)
        scale = "diverging" if low < 0 < high else "sequential"
    return scale, views.colour_limits(maps, centred=scale == "diverging")


def point_values(result: Result, query: PointQuery) -> xr.Dataset:
    """Every quantity at a point, or its area mean over a box, on the map that the same query gives."""
    require_grid(result.field(result.quantity(query), query))
    found = _each_quantity(result, query, lambda field: _area_mean(_over_time(_place(field, query), query)))
    return found.assign_attrs(values={str(name): float(value) for name, value in found.items()})


def point_series(result: Result, query: SeriesQuery) -> xr.Dataset:
    """Every quantity through time at a point, or its area mean over a box."""
    _require_time(result, query)
    key = ("series", *query.part(Point, Box, result.quantity_options).values())
    series = result.kept(
        key, lambda: _each_quantity(result, query, lambda field: _area_mean(_place(field, query)))
    )
    series = views.subset(series, **query.part(Period))
    return views.thin(series, query.max_points).assign_attrs(total_points=series.sizes["time"])


def hovmoller(result: Result, query: HovmollerQuery) -> xr.DataArray:
    """Time against latitude or longitude, averaged over the other."""
    _require_time(result, query)
    _require_additive(result, query)
    field = chosen_field(result, query)
    if query.minus:
        field = _contrast(result, query, field, subtracted_field(result, query))
    return views.hovmoller(field, query.along, query.max_points)


def domain_statistics(result: Result, query: DomainQuery) -> xr.Dataset:
    """The maximum, minimum, area-weighted mean and median at each time, with the trend of each."""
    _require_time(result, query)
    _require_additive(result, query)

    def measure() -> xr.Dataset:
        found = views.domain_statistics(chosen_field(result, query))
        trends = {name: views.trend_line(found[name]) for name in found}
        return found.drop_encoding().assign_attrs(trends=trends, total_points=found.sizes["time"])

    key = ("domain", *query.part(Named, Subset, result.quantity_options).values())
    return views.thin(result.kept(key, measure), query.max_points)


def require_one_place(query: SeriesQuery | PointQuery) -> None:
    if query.has_box and (query.lat is not None or query.lon is not None):
        raise InputError("Give either a point (lat, lon) or a box (south, north, west, east).", "lat")


def subset(field: Gridded, query: Subset) -> Gridded:
    """A query's period and box. A map with no time axis refuses any choice of time."""
    if "time" not in field.dims:
        asked = query.part(Period) | (query.part(When) if isinstance(query, When) else {})
        for name in (name for name, value in asked.items() if value is not None):
            raise InputError(
                f"This map holds for the job's whole period, so it takes no {name}. "
                "Run a job on another period or season, and subtract it with minus.",
                name,
            )
    return views.subset(field, **query.part(Subset))


def _contrast(result: Result, query: Any, first: xr.DataArray, second: xr.DataArray) -> xr.DataArray:
    if not query.ratio:
        return views.difference(first, second, query.absolute)
    if result.quantity(query).scale != "sequential" or getattr(query, "statistic", None) == "trend":
        raise InputError("A ratio is for a positive quantity, such as the diffusion, and no trend.", "ratio")
    return views.quotient(first, second)


def _over_time(field: xr.DataArray, query: Any) -> xr.DataArray:
    """A field or a series at the query's time, or its mean or trend."""
    if query.index is not None:  # it counts along the whole axis
        query = query.model_copy(update={"start": None, "end": None})
    field = subset(field, query)
    if "time" not in field.dims:
        return field.compute()
    if query.statistic == "trend":
        return views.trend(field)
    if query.statistic or query.part_of_year:
        return views.average(field, **query.part_of_year)
    return views.frame(field, query.time, index=query.index)


def _own_map(result: Result, query: MapQuery) -> xr.DataArray:
    quantity = result.quantity(query)
    if query.statistic == "trend":
        _require_additive(result, query)

    def make() -> xr.DataArray:
        """Without its lineage, which would keep the result alive in the cache."""
        return result.reduce(quantity, query, lambda field: _over_time(field, query)).drop_encoding()

    if not query.statistic and not query.part_of_year:
        return make()
    return result.kept(("map", *query.part(Named, Subset, When, result.quantity_options).values()), make)


def _place(field: xr.DataArray, query: SeriesQuery | PointQuery) -> xr.DataArray:
    """The query's box, or its point as a box of one cell. A plain series needs neither."""
    require_one_place(query)
    if query.has_box:
        return in_box(field, **query.part(Box))
    cell = cell_of(field, query.lat, query.lon)
    return field.isel({axis: slice(at, at + 1) for axis, at in zip(("lat", "lon"), cell, strict=False)})


def _area_mean(box: xr.DataArray) -> xr.DataArray:
    """The area-weighted mean of the valid cells, placed at the box's centre."""
    if not is_grid(box):
        return box.compute()
    weights, template = area_weights(box), box.isel(lat=0, lon=0, drop=True)
    maps = box if "time" in box.dims else box.expand_dims("step")
    means = per_block(maps, lambda _, values: area_mean(values, weights)).reshape(template.shape)
    return template.copy(deep=False, data=means).assign_coords(centre_of(box))


def _each_quantity(result: Result, query: Any, reduce: Callable[[xr.DataArray], xr.DataArray]) -> xr.Dataset:
    is_trend = getattr(query, "statistic", None) == "trend"
    quantities = [each for each in result.computable(query) if not (is_trend and each.average)]
    found = xr.Dataset({each.name: result.reduce(each, query, reduce) for each in quantities})
    if all(values.isnull().all() for values in found.values()):
        raise empty_box() if query.has_box else no_data_at(next(iter(found.values())), "or no fit")
    return found.drop_encoding().assign_attrs(synthetic_mark(result.table))


def _require_time(result: Result, query: Any) -> None:
    if "time" not in result.field(result.quantity(query), query).dims:
        raise InputError("These maps hold for the job's whole period. Ask for a map or a point.", "quantity")


def _require_additive(result: Result, query: Any) -> None:
    if (quantity := result.quantity(query)).average:
        raise InputError(
            f"{quantity.label} is an angle, whose values do not add. Choose another quantity.", "quantity"
        )


def _differing(result: Result, other: Result) -> dict[str, tuple[Any, Any]]:
    found = views.differing(result, other)
    if result.origin.get("dataset_id") != other.origin.get("dataset_id"):
        found["dataset"] = (result.origin.get("dataset"), other.origin.get("dataset"))
    return found


def _typical_times(field: xr.DataArray, kind: str) -> list[dict[str, Any]]:
    """A few choices of one kind of map, spread over the record."""
    if "time" not in field.dims:
        return [{}]
    if kind in ("mean", "trend"):
        return [{"statistic": kind}]
    time = field["time"]
    if kind == "frame":
        places = {*scattered(time.size - 1, FRAMES_FOR_LIMITS).tolist(), time.size - 1}
        return [{"time": dates.label(time, index)} for index in sorted(places)]
    dates.in_month(time[:1], 1)  # refuses an axis of numbers
    months = time.dt.month.values
    if kind == "day_of_year":
        choices = [f"{day // 100}-{day % 100}" for day in np.unique(100 * months + time.dt.day.values)]
    else:
        choices = np.unique(months if kind == "month" else time.dt.season.values).tolist()
    return [{kind: choice} for choice in choices[:: -(-len(choices) // MAPS_FOR_LIMITS)]]
