"""A value belongs to the period that it covers. All files are synthetic."""

import numpy as np
import pytest
import xarray as xr

import driftmap
from tests.readers.grids.makers import (
    ECMWF,
    SEA,
    TENTHS,
    asked_for,
    assert_upward,
    era5,
    flux,
    grid,
    said,
    save,
    save_grib,
    stream,
    times,
)

NCEP_MEAN = {"sample": "regular_ll_sfc_grib2", "centre": 7, "productDefinitionTemplateNumber": 8}
NCEP_MEAN |= {"parameterCategory": 0, "typeOfStatisticalProcessing": 0}


def bounded(edges, stamps, method="time: mean", calendar="noleap", **variables):
    """Variables on periods between edges, in days since 2001."""
    about = {"units": "days since 2001-01-01", "calendar": calendar, "bounds": "time_bnds"}
    variables = {name: (x, attrs | {"cell_methods": method}) for name, (x, attrs) in variables.items()}
    data = grid(("time", stamps, about), **variables)
    return data.assign(time_bnds=(("time", "nb"), np.column_stack([edges[:-1], edges[1:]])))


def stamps_of(data):
    return data["time"].dt.strftime("%m-%d %H").values.tolist()


def by_day(values, each):
    return values.reshape(-1, each, 3, 4).mean(axis=1)


MONTHS = np.array([0.0, 31, 59, 90, 120])


def test_months_stamped_at_their_end(tmp_path):
    whole = bounded(MONTHS, MONTHS[1:], x=(flux(4), {}))
    paths = [save(whole.isel(time=[at]), tmp_path / f"{at}.nc") for at in range(4)]
    assert stamps_of(driftmap.open(paths)) == ["01-01 00", "02-01 00", "03-01 00", "04-01 00"]
    assert_upward(driftmap.open(paths, end="2001-01")["x"], flux(4)[:1])
    assert_upward(driftmap.open(paths, start="2001-03", step="2MS")["x"], by_day(flux(4), 2)[1:])
    assert stamps_of(driftmap.open(paths, stamps="start"))[0] == "02-01 00"


@pytest.mark.parametrize(
    ("stamps", "method", "first"),
    [
        (MONTHS[:-1] + 15, "time: mean", "01-16 00"),
        (MONTHS[1:], "time: point", "02-01 00"),
        (MONTHS[1:] + 365, "time: mean", "02-01 00"),
    ],
    ids=["in the middle", "instants", "stale bounds"],
)
def test_other_stamps_stay(tmp_path, stamps, method, first):
    data = driftmap.open(save(bounded(MONTHS, stamps, method, x=(flux(4), {})), tmp_path / "a.nc"))
    assert stamps_of(data)[0] == first
    assert data["x"].attrs["cell_methods"] == method


def test_a_runs_initial_state_is_no_daily_mean(tmp_path):
    edges = np.array([0.0, 0, 1, 2])
    data = driftmap.open(save(bounded(edges, edges[1:], x=(flux(3), {})), tmp_path / "a.nc"))
    assert stamps_of(data) == ["01-01 00", "01-02 00"]
    assert_upward(data["x"], flux(3)[1:])


def test_the_user_can_say_that_stamps_end_their_periods(tmp_path):
    months = save(grid(times(3, "MS", "2001-02"), x=flux(3)), tmp_path / "a.nc")
    assert stamps_of(driftmap.open(months, stamps="end")) == ["01-01 00", "02-01 00", "03-01 00"]
    hours = save(grid(times(8, start="2001-01-01T06"), x=flux(8)), tmp_path / "b.nc")
    assert_upward(driftmap.open(hours, stamps="end", step="1D")["x"], by_day(flux(8), 4))


@pytest.mark.parametrize("stamps", [MONTHS[:-1], MONTHS[1:]])
def test_sums_over_months_of_different_lengths(tmp_path, stamps):
    sums = -flux(4) * 86_400 * np.diff(MONTHS)[:, None, None]
    data = bounded(MONTHS, stamps, "time: sum", slhf=(sums, {"units": "J m-2"})).assign_attrs(stream("oper"))
    latent = driftmap.open(save(data, tmp_path / "a.nc"))["latent"]
    assert_upward(latent, flux(4))
    assert (stamps_of(latent)[0], latent.attrs["cell_methods"]) == ("01-01 00", "time: mean")


def test_bounds_do_not_give_the_period_of_a_mean_of_sums_or_of_cdos_sums(tmp_path):
    days = np.arange(5.0)
    means = bounded(days, days[:-1], slhf=(-3600 * flux(4), {"units": "J m-2"})).assign_attrs(stream("oper"))
    assert_upward(driftmap.open(save(means, tmp_path / "a.nc"))["latent"], flux(4))
    sums = bounded(days, days[:-1], "time: sum", slhf=(-86_400 * flux(4), {"units": "J m-2"}))
    sums["time_bnds"][:, 1] -= 1 / 24
    assert asked_for(save(sums.assign_attrs(history="cdo daysum a b"), tmp_path / "b.nc")) == "accumulation"


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """Three days from 00:00 to 23:00, with a sum, a mean rate and an instant beside the flux."""
    values = flux(72)
    others = {
        "tp": (values, {"GRIB_stepType": "accum"}),
        "msshf": (-values, {"units": "W m-2"}),
        "t2m": values,
    }
    data = era5(times(72, "1h"), values, attrs=stream("oper"), **others)
    return save(data, tmp_path_factory.mktemp("hours") / "a.nc")


def test_a_day_of_hourly_era5_runs_from_one_to_midnight(download, lazily):
    daily = driftmap.open(download, step="1D")
    expected = np.concatenate([by_day(flux(72)[1:49], 24), by_day(flux(72)[49:], 23)])
    assert stamps_of(daily) == ["01-01 00", "01-02 00", "01-03 00"]
    for name in ("latent", "sensible", "tp"):
        assert_upward(daily[name], expected)
    assert daily["latent"].attrs["cell_methods"] == "time: mean"
    assert_upward(daily["t2m"], by_day(flux(72), 24))
    assert_upward(
        driftmap.open(download, step="1D", start="2001-01-02", end="2001-01-02")["latent"], expected[1:2]
    )
    assert_upward(driftmap.open(download, step="1D", stamps="start")["latent"], by_day(flux(72), 24))


@pytest.mark.parametrize("step", [None, "1h", "auto"])
def test_hourly_data_keeps_its_stamps(download, step):
    data = driftmap.open(download, step=step, end="2001-01-01")
    assert (data["time"] == times(24, "1h")).all()
    assert_upward(data["latent"], flux(72)[:24])
    assert data["latent"].attrs["cell_methods"] == "time: mean"
    assert "cell_methods" not in data["t2m"].attrs


@pytest.mark.parametrize("hours", [[0, 6, 12, 18], [0, 1, 2, 3, 4, 5]])
def test_a_sample_of_hours_is_grouped_by_stamp(tmp_path, hours):
    time = times(96, "1h")[np.isin(np.arange(96) % 24, hours)]
    path = save(era5(time, flux(time.size), attrs=stream("oper")), tmp_path / "a.nc")
    assert_upward(driftmap.open(path, step="1D")["latent"], by_day(flux(time.size), len(hours)))
    assert "cell_methods" not in driftmap.open(path)["latent"].attrs


def test_only_the_closing_hour_may_be_absent(tmp_path):
    time = times(48, "1h").append(times(48, "1h", "2002")).delete(10)
    daily = driftmap.open(save(era5(time, flux(95)), tmp_path / "a.nc"), step="1D")["latent"]
    assert stamps_of(daily) == ["01-01 00", "01-02 00"] * 2
    assert daily[:, 0, 0].notnull().values.tolist() == [False, True, True, True]


def test_era5_lands_midnight_is_the_day_before(tmp_path):
    rain = (flux(3), {"GRIB_stepType": "accum"})
    data = era5(times(3, "1D", "2001-01-02"), flux(3), 86_400, stream("oper"), tp=rain, **TENTHS)
    first = driftmap.open(save(data, tmp_path / "a.nc"), end="2001-01-01")
    assert stamps_of(first) == ["01-01 00"]
    assert_upward(first["latent"], flux(3)[:1])
    assert_upward(first["tp"], flux(3)[:1])


def test_ncars_layout(tmp_path):
    dims = ("forecast_initial_time", "forecast_hour", "latitude", "longitude")
    hours = ("forecast_hour", np.arange(1, 13), {"units": "hours"})
    data = grid(times(6, "12h", "2001-01-01T06"), time_name=dims[0]).assign_coords(forecast_hour=hours)
    data["SLHF"] = dims, -3600 * flux(72).reshape(6, 12, 3, 4), {"units": "W m**-2 s"}
    path = save(data, tmp_path / "a.nc")
    assert_upward(driftmap.open(path)["latent"], flux(72))
    assert_upward(driftmap.open(path, step="1D")["latent"][1:3], by_day(flux(72)[18:66], 24))


def running_means(values, each):
    cycles = values.reshape(-1, each, 3, 4).cumsum(axis=1)
    return cycles / np.arange(1, each + 1)[:, None, None]


@pytest.mark.parametrize("each", [6, 2, 1])
@pytest.mark.parametrize(("number", "name"), [(10, "latent"), (0, "temperature")])
def test_nceps_means_since_each_cycle_in_a_file_per_step(tmp_path, lazily, each, number, name):
    values = flux(8 * each)
    for at, means in enumerate(running_means(values, each).swapaxes(0, 1), 1):
        keys = NCEP_MEAN | {"parameterNumber": number, "stepRange": f"0-{6 * at // each}"}
        save_grib(tmp_path / f"f{at}", times(8), means, **keys)
    (native,), (daily,) = (driftmap.open(tmp_path, step=step).values() for step in (None, "1D"))
    assert (native.name == "latent") == (name == "latent")
    assert_upward(native, values, rtol=1e-4)
    assert_upward(native[3:5], values[3:5], rtol=1e-4)
    assert_upward(daily, by_day(values, 4 * each), rtol=1e-4)


@pytest.mark.parametrize("is_running", [True, False])
def test_running_means_that_a_converter_has_stripped_of_their_periods(tmp_path, is_running):
    values = flux(48)
    stored = running_means(values, 6).reshape(values.shape) if is_running else values
    about = {"History": "created by wgrib2"}
    data = grid(times(48, "1h", "2001-01-01T01"), about, LHTFL_surface=(stored, {"units": "W/m^2"}))
    daily = driftmap.open(save(data, tmp_path / "a.nc"), step="1D")
    assert_upward(daily["latent"], by_day(values, 24))
    assert ("Running means" in said(daily)) == is_running


def test_a_forecasts_sums_since_its_start(tmp_path):
    for at, sums in enumerate(np.concatenate([0 * flux(1), flux(3).cumsum(axis=0)])):
        keys = {"sample": "regular_ll_sfc_grib2", "paramId": 147, "stepRange": f"0-{6 * at}"}
        save_grib(tmp_path / f"f{at}", times(1), [-21_600 * sums], **keys)
    assert_upward(driftmap.open(tmp_path)["latent"], flux(3))


def test_cell_methods_name_the_axis_that_is_delivered(tmp_path):
    data = grid(
        times(2), ECMWF, time_name="time_counter", x=(flux(2), {"cell_methods": "time_counter: mean"})
    )
    assert driftmap.open(save(data, tmp_path / "a.nc"))["x"].attrs["cell_methods"] == "time: mean"


@pytest.mark.parametrize("hours", [1, 6])
def test_days_of_an_era5_land_download_that_starts_at_midnight(tmp_path, hours):
    hourly = flux(96)
    sums = hourly.reshape(4, 24, 3, 4).cumsum(axis=1).reshape(96, 3, 4)
    data = era5(times(73, "h"), sums[23:], attrs=ECMWF, **TENTHS).isel(time=slice(None, None, hours))
    days = driftmap.open(save(data, tmp_path / "a.nc"), step="1D")["latent"]
    assert stamps_of(days) == ["01-01 00", "01-02 00", "01-03 00"]
    assert_upward(days, by_day(hourly, 24)[1:])


def test_cesm_months_that_lost_their_bounds(tmp_path):
    edges = np.cumsum([0.0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
    path = save(bounded(edges, edges[1:], x=(flux(12), {}))["x"], tmp_path / "a.nc")
    assert asked_for(path) == "stamps"
    assert stamps_of(driftmap.open(path, stamps="end"))[0] == "01-01 00"
    assert stamps_of(driftmap.open(path, stamps="start"))[0] == "02-01 00"


@pytest.mark.parametrize(
    ("name", "centre", "leads"),
    [("LHTFL_GDS4_SFC_ave3h", "JMA", [3, 6]), ("LHTFL_P8_L1_GGA0_avg", "NCEP", [1, 2, 3, 4, 5, 6])],
)
def test_means_that_ncl_converted(tmp_path, name, centre, leads):
    means = flux(12 * len(leads))
    stored = means.reshape(12, -1, 3, 4)
    if centre == "NCEP":  # CFSR's run from the start of each forecast
        stored = stored.cumsum(axis=1) / np.array(leads)[:, None, None]
    coords = {
        "initial_time0_hours": times(12),
        "forecast_time1": ("forecast_time1", leads, {"units": "hours"}),
    }
    coords |= SEA
    data = xr.Dataset({name: (list(coords), stored, {"units": "W/m^2", "center": centre})}, coords)
    days = driftmap.open(save(data, tmp_path / "a.nc"), step="1D")["latent"]
    assert_upward(days, by_day(means, 4 * len(leads)))


@pytest.mark.parametrize("origin", ["01-02-2000", "1/2/2000"])
def test_an_origin_with_its_year_last_is_refused(tmp_path, origin):
    path = save(grid(("time", [0, 1], {"units": f"days since {origin}"}), x=flux(2)), tmp_path / "a.nc")
    with pytest.raises(driftmap.InputError, match="Give them CF units"):
        driftmap.open(path)
