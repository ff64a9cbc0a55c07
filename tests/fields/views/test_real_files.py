import pytest

import driftmap
from driftmap.api.encoders import respond
from driftmap.fields import views
from tests.fields.views.samples import assert_close


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "name", "day", "years"),
    [
        ("data_stream-oper_stepType-instant.nc", "sst", "02-29", 7),
        ("tasmax_day_HadGEM2-CC_*.nc", "tasmax", "02-30", 1),
    ],
)
def test_the_average_year_on_real_calendars(real_data, pattern, name, day, years):
    result = driftmap.estimate(driftmap.open(list(real_data.glob(f"grids/{pattern}")))[name])
    dense, found = result.maps().drift.load(), views.average(views.field(result), day_of_year=day)
    assert_close(found, dense[dense.time.dt.strftime("%m-%d") == day].mean("time"))
    assert found.attrs["samples"] == years


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_collapsed_mixtures_can_still_be_looked_at(real_data):
    sst = driftmap.open(real_data / "grids/bay-of-bengal-sst.grib")["sst"][:100].load()
    result = driftmap.estimate(sst, method="semiparametric", K=2, window=3)
    cell = sst[0].stack(cell=["lat", "lon"]).dropna("cell")[0]
    for time in result.time.values[:30]:
        mixture = views.cell_mixture(result, time, float(cell.lat), float(cell.lon))
        assert float(mixture.weight.sum()) == pytest.approx(1, abs=1e-5)
        for view in (mixture, views.curves(result, time), views.transitions(result, time)):
            assert respond(view, "json", "view").status_code == 200
    for view in (views.time_by_state(result), views.average(views.field(result, "kurtosis"))):
        assert respond(view, "json", "view").status_code == 200
