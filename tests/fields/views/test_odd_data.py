"""Every view of awkward data either encodes or refuses with a message."""

import warnings
from contextlib import suppress

import numpy as np
import pytest

import driftmap
from driftmap.api.encoders import respond
from driftmap.core.errors import InputError
from driftmap.fields import views
from tests.fields.views.samples import make_field


def odd_fields():
    plain = make_field(periods=30)
    return {
        "one cell": plain[:, 4:5, 4:5],
        "one row": plain[:, 4:5],
        "two times": plain[:2],
        "constant": plain * 0 + 5,
        "empty at first": plain.where(plain.time > plain.time[3]),
        "a gap": plain.drop_isel(time=[1, 2, 3, 4, 9]),
        "monthly": make_field(periods=30, freq="MS", calendar="noleap"),
        "numbers": plain.assign_coords(time=np.arange(30) * 20.0 - 60_000),
        "pole to pole": plain.assign_coords(lat=np.linspace(-90, 90, 9)),
    }


@pytest.mark.parametrize("method", ["piecewise_linear", "nonparametric", "semiparametric"])
@pytest.mark.parametrize("name", odd_fields())
def test_every_view(name, method):
    data = odd_fields()[name]
    result = driftmap.estimate(
        data, method=method, K=1 if name == "one cell" else 2, window=9 if name == "one cell" else 1
    )
    field = views.field(result, "kurtosis" if method == "semiparametric" else "diffusion")
    point = {"lat": float(data.lat[-1]), "lon": float(data.lon[-1])}
    always = [views.frame, views.average, views.trend, views.hovmoller, views.domain_statistics]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        made = [view(field) for view in always]
        made += [view(result) for view in (views.area_series, views.existence, views.time_by_state)]
        made += [views.series(result, **point), views.curves(result), views.increments(result)]
        with suppress(InputError):
            made += [views.transitions(result), views.cell_mixture(result, **point)]
        views.trend_line(made[4]["mean"])
        low, high = views.colour_limits(made[:1])
        assert low < high
        for view in made:
            assert all(respond(view, format, "view").body for format in ("json", "csv", "nc"))
