"""Inside a field job's model: its coefficients against the state, and the increments behind them."""

from typing import Annotated

import xarray as xr
from fastapi import APIRouter, Query, Response

from driftmap.api.encoders import RESPONSES
from driftmap.api.field_selection import FieldJob, kept, respond_with, result_of
from driftmap.api.schemas.view_queries import (
    Encoded,
    IncrementsQuery,
    MixtureQuery,
    StatesQuery,
    TimeQuery,
    TransitionsQuery,
)
from driftmap.api.schemas.views import CellMixture, Curves, Increments, TimeByState, Transitions
from driftmap.fields import views
from driftmap.store.results import FinishedJob

router = APIRouter(prefix="/jobs/{job_id}", tags=["Field views"], responses=RESPONSES)


def _answer(job: FinishedJob, query: Encoded, name: str, view: xr.Dataset | xr.DataArray) -> Response:
    return respond_with(job, view, query.format, name, view.attrs.get("when", ""))


@router.get("/curves", response_model=Curves)
def get_curves(job: FieldJob, query: Annotated[TimeQuery, Query()]) -> Response:
    """The drift, diffusion and number of increments in each state, at one time."""
    return _answer(job, query, "curves", views.curves(result_of(job), query.time))


@router.get("/increments", response_model=Increments)
def get_increments(job: FieldJob, query: Annotated[IncrementsQuery, Query()]) -> Response:
    """A seeded sample of the increments that one time's estimate pools."""
    return _answer(job, query, "increments", views.increments(result_of(job), query.time, query.max_points))


@router.get("/states", response_model=TimeByState)
def get_time_by_state(job: FieldJob, query: Annotated[StatesQuery, Query()]) -> Response:
    """A coefficient over time and state."""
    choices = query.model_dump(exclude={"format"})
    view = kept(job, "states", choices, lambda: views.time_by_state(result_of(job), **choices))
    return _answer(job, query, f"{query.coefficient} by state", view)


@router.get("/transitions", response_model=Transitions)
def get_transitions(job: FieldJob, query: Annotated[TransitionsQuery, Query()]) -> Response:
    """The matrix of transitions between states, over one time's window."""
    return _answer(job, query, "transitions", views.transitions(result_of(job), query.time, query.max_states))


@router.get("/components", response_model=CellMixture)
def get_cell_mixture(job: FieldJob, query: Annotated[MixtureQuery, Query()]) -> Response:
    """For the semiparametric method, the mixture of a cell's state, its histogram and its convergence."""
    view = views.cell_mixture(result_of(job), query.time, query.lat, query.lon)
    return _answer(
        job, query, "mixture", view[["weight", "mean", "sigma"]] if query.format == "csv" else view
    )
