"""A field method that the package has never heard of gets its own maps, series and quantities."""

from typing import ClassVar, Literal

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.core.analysis import Stage
from driftmap.core.errors import InputError
from driftmap.core.labels import label
from driftmap.fields import FieldResult, methods, views
from driftmap.fields.binning.curves import StepCurves
from driftmap.fields.methods.base import Description
from driftmap.fields.methods.piecewise_linear import PiecewiseLinear
from driftmap.fields.methods.pooled import PooledMethod
from tests.fields.views.samples import assert_close, estimated, make_field, weights

# Around the globe, so that a box can cross the seam. It holds land.
DATA = make_field(periods=70, lon=np.arange(-180.0, 180, 30))
START, RATE = "2011-06-20", 0.25


class Toy(PooledMethod):
    """Each cell relaxes to its own mean, at ``rate`` times the number of the month."""

    title: ClassVar = "Toy"
    curves: ClassVar = StepCurves
    quantities: ClassVar = {
        "anomaly": Description("Anomaly", "diverging", "The value less its cell's mean.", powers=(1, 0))
    }

    method: Literal["toy"] = "toy"
    rate: float = 1.0

    def choose_states(self, record, window):
        return 1

    def estimation(self, record):
        def fit(state, _):
            frames, ones = record.frames(0, record.steps + 1), np.ones((record.steps + 1, 1), np.float32)
            mean = np.ma.masked_invalid(frames).mean(axis=0).filled(np.nan)
            edges = np.array([np.nanmin(frames), np.nanmax(frames)])
            return {
                "drift": 0 * ones,
                "diffusion": ones,
                "count": ones.astype(int),
                "mean": mean,
                "edges": edges,
            }

        return [Stage("Averaging", [None], fit)]

    def own_variables(self, state, units):
        return {"mean": ("cell", state["mean"], label("Mean", units)), "edges": ("edge", state["edges"])}

    def evaluate(self, curves, name, rows, cells, values):
        assert np.shape(cells) == values.shape[1:]
        anomaly = np.float32(values - curves.table["mean"].values[cells])
        month = curves.table["time"].dt.month.values[rows]
        if name == "drift":
            return np.float32(-self.rate * month * anomaly.T).T
        return anomaly if name == "anomaly" else curves.at(name, rows, values)


class Chooser(PiecewiseLinear):
    """Resolves to another method."""

    method: Literal["chooser"] = "chooser"

    def resolve(self, inputs):
        return Toy(rate=RATE, start=self.start).resolve(inputs)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Read back from a file, so that all it knows of its method is in the table's attributes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(methods, "FIELD_METHODS", (*methods.FIELD_METHODS, Toy, Chooser))
        path = tmp_path_factory.mktemp("toy") / "table.nc"
        driftmap.estimate(DATA, "toy", rate=RATE, start=START).table.to_netcdf(path)
        yield FieldResult(xr.load_dataset(path), DATA)


def expected(data=DATA):
    data = data.sel(time=slice(START, None))
    anomaly = data - data.mean("time")
    return xr.Dataset({"anomaly": anomaly, "drift": anomaly * -RATE * data["time"].dt.month})


def test_maps(result):
    assert_close(result.maps()["drift"], expected()["drift"])
    assert_close(result.maps()["diffusion"], expected()["drift"] * 0 + 1)
    assert_close(
        views.average(views.field(result), month=7), expected()["drift"].sel(time="2011-07").mean("time")
    )


def selections(size):
    positions = st.integers(0, size - 1)
    return positions | st.slices(size) | st.lists(positions, min_size=1, max_size=4)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.tuples(*map(selections, expected()["drift"].shape)))
def test_any_part_of_a_field(result, key):
    np.testing.assert_allclose(views.field(result)[key], expected()["drift"][key], atol=1e-3)


def test_a_cells_series(result):
    assert_close(views.series(result, -20, -120)["drift"], expected()["drift"].sel(lat=-20, lon=-120))


@pytest.mark.parametrize(("west", "east", "lon"), [(-120, -90, [-120, -90]), (150, -150, [150, -180, -150])])
def test_a_boxs_series(result, west, east, lon):
    box = expected()["drift"].sel(lat=slice(-30, 0), lon=lon)
    mean = box.weighted(weights(box)).mean(["lat", "lon"])
    assert_close(views.area_series(result, -30, 0, west, east)["drift"], mean)


def test_an_export_of_a_box(result):
    exported = result.view("export", south=-30, north=0, west=-120, east=-90)
    assert_close(exported["drift"], expected()["drift"].sel(lat=slice(-30, 0), lon=[-120, -90]))


def test_one_series(result):
    series = DATA.isel(lat=4, lon=2, drop=True)
    alone = driftmap.estimate(series, "toy", rate=RATE, start=START)
    for drift in (alone.maps()["drift"], views.field(alone), views.series(alone)["drift"]):
        assert_close(drift, expected(series)["drift"])


def test_residuals_and_errors_are_about_each_cells_own_drift(result):
    drift = expected()["drift"]
    residuals = abs(DATA.diff("time", label="lower") - drift).sel(time="2011-07-05").values
    one_step = driftmap.estimate(DATA, "toy", rate=RATE, start=START, window=1)
    cloud = views.increments(one_step, "2011-07-05")
    assert_close(np.sort(cloud["spread"]), np.sort(residuals[np.isfinite(residuals)]))

    def truth(data):
        return xr.Dataset({"drift": np.float32(2) * views.field(result).sel(data.coords), "diffusion": data})

    assert views.accuracy(result, truth)["relative_rmse"][0] == pytest.approx(0.5)


def test_its_own_quantities(result):
    known = views.coefficients(result)
    assert list(known) == ["drift", "diffusion", "value", "anomaly"]
    assert known["anomaly"].compute().attrs == {"long_name": "Anomaly", "units": "K", "fitted": "true"}
    assert_close(known["anomaly"].compute(), expected()["anomaly"])
    with pytest.raises(InputError, match="Only the local or toy method"):
        views.field(estimated(), "anomaly")


def test_it_never_gets_another_methods_views(result):
    assert not any(map(result.supports, ("intervals", "transitions", "mixtures")))
    with pytest.raises(InputError, match=r"toy method gives no intervals.*piecewise_linear"):
        result.intervals()
    with pytest.raises(InputError, match="toy method gives no intervals") as refusal:
        driftmap.estimate(DATA, "toy", confidence=0.9)
    assert refusal.value.field == "confidence"
    with pytest.raises(InputError, match="no transitions"):
        views.transitions(result)
    with pytest.raises(InputError, match=r"no mixtures\. Use a method that does: semiparametric\."):
        views.cell_mixture(result, START, -20, -120)


def test_a_method_may_resolve_to_another(result):
    chosen = driftmap.estimate(DATA, "chooser", start=START)
    assert chosen.method == result.method
    xr.testing.assert_equal(chosen.maps(), result.maps())


def test_a_table_of_an_unknown_method_is_refused():
    result = estimated()
    with pytest.raises(InputError, match="no field method 'later'"):
        FieldResult(result.table.assign_attrs(method="later"), result.data)
