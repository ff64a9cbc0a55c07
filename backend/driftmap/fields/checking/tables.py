"""A field result's check as tables: the scores, and one map of them at a time."""

from typing import TYPE_CHECKING, Literal

import xarray as xr
from pydantic import Field

from driftmap.axes.dates import Season
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.quantity import colour_limits
from driftmap.core.result import Query

if TYPE_CHECKING:
    from driftmap.fields.result import FieldResult

SPREAD_LIMITS = (0.5, 1.5)


class CheckQuery(Query):
    maps: bool = Field(True, description="Give the scores of each cell too")


class CheckMapQuery(Query):
    score: Literal["spread", "explained", "gain"] = Field(
        "spread", description="`gain` is the held-out log-likelihood, less the seasonal AR(1)'s"
    )
    season: Season | None = Field(None, description="For the spread: one season's")


def check_table(result: "FieldResult", query: CheckQuery) -> xr.Dataset:
    """Skill on held-out time beside two baselines, and the spread of the standardised increments."""
    scores = result.check()
    return scores if query.maps else scores.drop_dims(["lat", "lon"], errors="ignore")


def overall(scores: xr.Dataset) -> xr.Dataset:
    """One row for each model."""
    return scores.drop_dims(["lat", "lon", "season"], errors="ignore")


def check_map(result: "FieldResult", query: CheckMapQuery) -> xr.DataArray:
    """One map of the check, with colour limits."""
    scores = result.check()
    if query.season and (query.score != "spread" or "season" not in scores.dims):
        raise InputError("Only the spread has seasons, on steps of a season or less. Leave it out.", "season")
    when = scores.attrs["held_out"] or "Too little data to hold any out"
    if query.score == "spread":
        found = (
            scores["spread_by_season"].sel(season=query.season) if query.season else scores["spread_by_cell"]
        )
        when, (low, high) = query.season or "All the fitted times", SPREAD_LIMITS
    elif query.score == "explained":
        found = scores["explained_by_cell"].sel(model="fit")
        low, high = colour_limits([found.clip(-1)], centred=True)
    else:
        fit, plain = (scores["log_likelihood_by_cell"].sel(model=name) for name in ("fit", "seasonal_ar1"))
        found = (fit - plain).assign_attrs(long_name="Log-likelihood, less the seasonal AR(1)'s", units="1")
        low, high = colour_limits([found], centred=True)
    about = {"when": when, "low": low, "high": high} | synthetic_mark(scores)
    return found.reset_coords(drop=True).rename(query.score).assign_attrs(about)
