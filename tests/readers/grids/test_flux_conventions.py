import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap import InputError
from tests.readers.grids.makers import (
    ECMWF,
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


def daily(how):
    return ECMWF | {"history": f"earthkit.transforms.temporal.daily_reduce(slhf_0, how={how}, **{{}})"}


@pytest.mark.parametrize(
    ("name", "step", "attrs", "variable_attrs", "seconds"),
    [
        ("old.nc", "1h", {}, {}, 3600),
        ("subset.nc", "6h", stream("oper"), {"GRIB_stepType": "accum"}, 3600),
        ("first-days.nc", "MS", stream("oper"), {}, 3600),
        ("new-years.nc", "YS", {}, {}, 3600),
        ("ensemble.nc", "3h", stream("enda"), {}, 10_800),
        ("data_stream-enda_stepType-accum.nc", "3h", {}, {}, 10_800),
        ("ensemble-mean.nc", "3h", ECMWF, {"GRIB_dataType": "em"}, 10_800),
        ("old-monthly.nc", "MS", {}, {}, 86_400),
        ("januaries.nc", "YS", {}, {}, 86_400),
        ("monthly.nc", "MS", stream("moda"), {}, 86_400),
        ("monthly.nc", "MS", ECMWF, {"GRIB_stepType": "avgad"}, 86_400),
        ("monthly-at-noon.nc", "MS", stream("mnth"), {}, 3600),
        ("statistics.nc", "1D", daily("mean"), {}, 3600),
        ("statistics.nc", "1D", daily("sum"), {}, 86_400),
    ],
)
def test_era5_accumulations(tmp_path, name, step, attrs, variable_attrs, seconds):
    upward = flux(30)
    data = driftmap.open(save(era5(times(30, step), upward, seconds, attrs, variable_attrs), tmp_path / name))
    assert_upward(data["latent"], upward)
    assert f"divided by -{seconds}" in said(data)


def test_monthly_means_in_a_file_each(tmp_path):
    upward = flux(3) / 10
    for at, stamp in enumerate(times(3, "MS")):
        save(era5([stamp], upward[at : at + 1], 86_400), tmp_path / f"{at}.nc")
    assert_upward(driftmap.open(tmp_path)["latent"], upward)


def test_ensemble_members(tmp_path):
    members = [flux(8, seed) for seed in range(10)]
    data = xr.concat([era5(times(8, "3h"), member, 10_800) for member in members], "number")
    path = save(data.assign_coords(number=np.arange(10)), tmp_path / "a.nc")
    assert_upward(driftmap.open(path)["latent"], members[0])
    assert "Member 0 of the 10" in said(driftmap.open(path))
    assert_upward(driftmap.open(path, member=7)["latent"], members[7])
    assert asked_for(path, member=10) == "member"


def since_midnight(upward):
    """Hourly from 01:00 on the first day."""
    return upward.reshape(-1, 24, 3, 4).cumsum(axis=1).reshape(upward.shape)


@pytest.mark.parametrize("layout", [TENTHS, {}])
def test_era5_land_is_differenced_across_files(tmp_path, layout, lazily):
    upward = flux(96)
    whole = era5(times(96, "1h", "2001-01-01T01"), since_midnight(upward), **layout)
    paths = [
        save(whole.isel(time=part), tmp_path / f"{part.start}.nc") for part in (slice(23, 47), slice(47, 96))
    ]
    latent = driftmap.open(paths)["latent"]
    assert latent[0].isnull().all()  # the first midnight's sum is a whole day's
    assert_upward(latent[1:], upward[24:], rtol=1e-4)
    assert_upward(latent[30:33], upward[53:56], rtol=1e-4)
    assert_upward(driftmap.open(paths, start="2001-01-03")["latent"], upward[47:], rtol=1e-4)


@pytest.mark.parametrize(("hours", "layout"), [(6, TENTHS), (6, {}), (24, TENTHS)])
def test_era5_land_at_some_hours(tmp_path, hours, layout):
    upward = flux(96)
    whole = era5(times(96, "1h", "2001-01-01T01"), since_midnight(upward), **layout)
    data = driftmap.open(save(whole.isel(time=slice(hours - 1, None, hours)), tmp_path / "a.nc"))
    assert_upward(data["latent"], upward.reshape(-1, hours, 3, 4).mean(axis=1))


def test_era5_on_the_land_grid_is_not_differenced(tmp_path):
    upward = flux(72)
    assert_upward(
        driftmap.open(save(era5(times(72, "1h"), upward, **TENTHS), tmp_path / "a.nc"))["latent"], upward
    )
    at_sea = era5(times(72), upward, lat=TENTHS["lat"], lon=TENTHS["lon"] - 45)
    assert asked_for(save(at_sea, tmp_path / "b.nc")) == "accumulation"


@pytest.mark.parametrize(
    ("keys", "step", "seconds"),
    [({}, "6h", 3600), ({"marsStream": "enda"}, "3h", 10_800), ({"marsStream": "moda"}, "MS", 86_400)],
)
def test_era5_grib(tmp_path, keys, step, seconds):
    upward = flux(4)
    path = save_grib(
        tmp_path / "a", times(4, step), -seconds * upward, shortName="slhf", marsClass="ea", **keys
    )
    assert_upward(driftmap.open(path)["latent"], upward)
    assert list(tmp_path.iterdir()) == [path]


def test_land_and_forecast_grib(tmp_path):
    upward = flux(24)
    sums = (times(24, "1h", "2001-01-01T01"), -3600 * since_midnight(upward))
    land = save_grib(tmp_path / "land", *sums, shortName="slhf", marsClass="l5")
    assert_upward(driftmap.open(land)["latent"], upward, rtol=1e-4)
    assert (
        asked_for(save_grib(tmp_path / "forecast", *sums, shortName="slhf", marsClass="od")) == "accumulation"
    )


@pytest.mark.parametrize(
    ("names", "units", "attrs", "sign"),
    [
        (("mslhf", "msshf"), "W m**-2", {}, -1),
        (("avg_slhtf", "avg_ishf"), "W m**-2", ECMWF, -1),
        (("avg_slhtf", "avg_ishf"), "W m**-2", {"GRIB_centre": "kwbc"}, 1),
        (("mean_surface_latent_heat_flux", "mean_surface_sensible_heat_flux"), "W m**-2", {}, -1),
        (("lhtfl", "shtfl"), "W/m^2", {}, 1),
        (("LHTFL_P8_L1_GGA0_avg", "SHTFL_P8_L1_GGA0_avg"), "W m-2", {}, 1),
        (("EFLUX", "HFLUX"), "W m-2", {}, 1),
        (("hfls", "hfss"), "W m-2", {}, 1),
    ],
)
def test_rates(tmp_path, names, units, attrs, sign):
    latent, sensible = flux(5), flux(5, 1)
    stored = {name: (sign * x, {"units": units}) for name, x in zip(names, (latent, sensible), strict=True)}
    data = driftmap.open(save(grid(times(5), attrs, **stored), tmp_path / "a.nc"))
    assert list(data) == ["latent", "sensible", "total"]
    assert_upward(data["latent"], latent)
    assert_upward(data["total"], latent + sensible)
    assert data["total"].attrs["units"] == "W m-2"


@pytest.mark.parametrize(
    ("attrs", "sign"),
    [
        ({"standard_name": "surface_downward_latent_heat_flux"}, -1),
        ({"standard_name": "surface_upward_latent_heat_flux"}, 1),
        ({"long_name": "Latent heat flux", "positive": "down"}, -1),
        ({"long_name": "latent heat flux, positive upward"}, 1),
    ],
)
def test_a_sign_that_the_file_states(tmp_path, attrs, sign):
    path = save(grid(times(5), q=(sign * flux(5), attrs | {"units": "W m-2"})), tmp_path / "a.nc")
    assert_upward(driftmap.open(path)["latent"], flux(5))


@pytest.mark.parametrize("packing", [{}, {"scale_factor": 0.1, "missing_value": np.int16(32766)}])
def test_oaflux_takes_its_year_from_its_name(tmp_path, packing):
    for year, days in ((2003, 365), (2004, 366)):
        tenths = np.full((days, 3, 4), 1234, np.int16)
        tenths[:, 0, 0] = 32766
        data = grid(np.arange(1, days + 1), lhtfl=(tenths, {"units": "W/m2"} | packing))
        save(data, tmp_path / f"lh_oaflux_{year}.nc", format="NETCDF3_CLASSIC")
    latent = driftmap.open(tmp_path)["latent"]
    assert (latent["time"] == times(731, "1D", "2003-01-01")).all()
    assert (latent.min(), latent.max(), latent.count()) == (np.float32(123.4), np.float32(123.4), 731 * 11)


def test_a_record_whose_product_changes(tmp_path):
    upward, time = flux(12), times(12)
    save(era5(time[:4], upward[:4]), tmp_path / "a.nc")
    save(grid(time[4:8], mslhf=(-upward[4:8], {"units": "W m**-2"})), tmp_path / "b.nc")
    save(
        grid(time[8:], ECMWF, time_name="valid_time", avg_slhtf=(-upward[8:], {"units": "W m**-2"})),
        tmp_path / "c.nc",
    )
    assert_upward(driftmap.open(tmp_path)["latent"], upward)


@pytest.mark.parametrize("name", ["avg_slhtf", "slhf"])
def test_an_unknown_sign_is_asked_for(tmp_path, name):
    path = save(grid(times(5), **{name: (-flux(5), {"units": "W m-2"})}), tmp_path / "a.nc")
    assert asked_for(path) == "positive"
    assert_upward(driftmap.open(path, positive="down")["latent"], flux(5))


@pytest.mark.parametrize(
    "data",
    [
        grid(times(8), hfls=(flux(8) * 86_400, {"units": "J m-2"})),
        era5(times(8, "1D"), flux(8), 86_400),
        era5(times(8, "1D"), flux(8), 86_400, {"history": "cdo daysum in.nc out.nc"}),
    ],
)
def test_an_unknown_period_is_asked_for(tmp_path, data):
    path = save(data, tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    assert_upward(driftmap.open(path, accumulation="24h")["latent"], flux(8))


def test_any_variable_can_be_named_as_a_flux(tmp_path):
    path = save(grid(times(5), qe=-flux(5)), tmp_path / "a.nc")
    assert list(driftmap.open(path)) == ["qe"]
    assert_upward(driftmap.open(path, latent="qe", positive="down")["latent"], flux(5))
    assert asked_for(path, latent="qh") == "latent"


def test_its_own_output_opens_unchanged(tmp_path):
    first = driftmap.open(
        save(era5(times(5), flux(5), sshf=(flux(5), {"units": "J m-2"})), tmp_path / "a.nc")
    )
    xr.testing.assert_equal(driftmap.open(save(first, tmp_path / "b.nc")), first)


def test_the_files_own_mask_comes_first(tmp_path):
    land, temperature = np.zeros((1, 3, 4)), np.full((5, 3, 4), 280.0)
    land[0, 0, :2], temperature[:, 2, 3] = (0.5, 0.49), np.nan
    fluxes = save(era5(times(5), flux(5), sst=temperature), tmp_path / "a.nc")
    mask = save(grid(times(1, start="1979"), lsm=land), tmp_path / "mask.nc")
    for step in (None, "1D"):
        data = driftmap.open([fluxes, mask], step=step)
        assert np.argwhere(data["latent"][0].isnull().values).tolist() == [[2, 0]]
        assert data["time"].dt.year.min() == 2001
    assert np.argwhere(driftmap.open(fluxes)["latent"][0].isnull().values).tolist() == [[0, 3]]


def test_built_in_mask_hides_land_in_fluxes_only(tmp_path):
    iberia = {"lat": np.array([41.0, 40, 39]), "lon": np.array([-12.0, -10, -8, -6])}
    data = driftmap.open(save(era5(times(2), flux(2), t2m=flux(2), **iberia), tmp_path / "a.nc"))
    assert data["latent"].isnull().all(["time", "lat"]).values.tolist() == [False, False, True, True]
    assert data["t2m"].notnull().all()


def test_oaflux_files_each_have_an_error_of_their_own(tmp_path):
    for name, error in (("lh", 70), ("sh", 20)):
        values = {f"{name}tfl": 1000, "err": error}
        variables = {k: (np.full((12, 3, 4), v, np.int16), {"units": "W/m2"}) for k, v in values.items()}
        save(grid(np.arange(1, 13), **variables), tmp_path / f"{name}_oaflux_2004.nc")
    means = {name: float(values.mean()) for name, values in driftmap.open(tmp_path).items()}
    assert means == {"latent": 100, "sensible": 100, "total": 200, "lhtfl_err": 7, "shtfl_err": 2}


@pytest.mark.parametrize(
    ("name", "step", "upward", "seconds"),
    [
        ("sshf", "1D", 15, 86_400),
        ("sshf", "1ME", 15, 86_400),
        ("slhf", "1D", 30, 86_400),
        ("slhf", "1MS", 100, 3600),
    ],
)
def test_a_users_own_sums_and_means_are_asked_about(tmp_path, name, step, upward, seconds):
    stored = np.full((30, 3, 4), -1.0 * upward * seconds)
    path = save(grid(times(30, step), **{name: (stored, {"units": "J m**-2"})}), tmp_path / "a.nc")
    with pytest.raises(InputError, match="Set accumulation"):
        driftmap.open(path)
    (found,) = driftmap.open(path, accumulation=f"{seconds}s").values()
    np.testing.assert_allclose(found, upward, rtol=1e-6)


@pytest.mark.parametrize(
    ("step", "hours", "upward", "attrs"),
    [
        ("1D", 24, 100, stream("oper")),
        ("1D", 24, 20, stream("oper")),
        ("6h", 6, 70, stream("oper")),
        ("1D", 24, 100, stream("enda")),
        ("MS", 24 * 30, 100, stream("moda")),
        ("MS", 24 * 30, 25, {}),
        ("1D", 24, 100, daily("mean")),
        ("1h", 1 / 3600, 100, stream("oper")),
    ],
)
def test_a_download_that_was_summed_or_divided_since_is_asked_about(tmp_path, step, hours, upward, attrs):
    values = flux(20) * upward / 100
    path = save(era5(times(20, step), values, 3600 * hours, attrs), tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    assert_upward(driftmap.open(path, accumulation=f"{hours}h" if hours > 1 else "1s")["latent"], values)


def described_download(tmp_path):
    data = era5(times(48, "1h"), flux(48) / 4, variable_attrs={"long_name": "Surface latent heat flux"})
    encoding = {"time": {"units": "hours since 1900-01-01"}}
    return xr.load_dataset(save(data, tmp_path / "download.nc", encoding=encoding))


@pytest.mark.parametrize("hours", [3, 6])
@pytest.mark.parametrize("how", ["sum", "mean"])
def test_a_weak_flux_that_was_resampled_to_hours_is_asked_about(tmp_path, hours, how):
    groups = described_download(tmp_path).resample(time=f"{hours}h")
    path = save(getattr(groups, how)(keep_attrs=True), tmp_path / "a.nc")
    with pytest.raises(InputError, match=f"to 1h if its values are means .* or to {hours}h if they are sums"):
        driftmap.open(path)
    answered = driftmap.open(path, accumulation=f"{hours if how == 'sum' else 1}h")
    assert_upward(answered["latent"], flux(48).reshape(-1, hours, 3, 4).mean(axis=1) / 4)


def test_a_selection_of_a_downloads_hours_opens(tmp_path):
    path = save(described_download(tmp_path).isel(time=slice(None, None, 6)), tmp_path / "a.nc")
    assert_upward(driftmap.open(path)["latent"], flux(48)[::6] / 4)


def test_one_summed_file_among_downloads_is_named(tmp_path):
    save(era5(times(200, "1h"), flux(200), attrs=stream("oper")), tmp_path / "a.nc")
    save(era5(times(3, "1D", "2002"), flux(3), 86_400, stream("oper")), tmp_path / "b.nc")
    with pytest.raises(InputError, match=r"slhf in b\.nc would be about 2"):
        driftmap.open(tmp_path)


def test_a_weak_flux_is_judged_with_its_partner(tmp_path):
    sensible = (-86_400 * flux(9) / 50, {"units": "J m-2"})
    path = save(era5(times(9, "1D"), flux(9), 86_400, stream("oper"), sshf=sensible), tmp_path / "a.nc")
    assert asked_for(path, variables="sensible") == "accumulation"


def test_a_storm_in_an_untouched_download_opens(tmp_path):
    data = era5(times(8), 7 * flux(8), attrs=stream("oper")).assign_coords(expver=("time", ["0001"] * 8))
    path = save(data, tmp_path / "a.nc", encoding={"time": {"units": "seconds since 1970-01-01"}})
    assert_upward(driftmap.open(path)["latent"], 7 * flux(8))


def test_rates_that_were_summed_are_asked_about(tmp_path):
    path = save(grid(times(5, "1D"), mslhf=(-24 * flux(5), {"units": "W m-2"})), tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    assert_upward(driftmap.open(path, accumulation="24s")["latent"], flux(5))


def interim(upward):
    """Sums since 00 and 12 UTC, every three hours."""
    sums = upward.reshape(-1, 4, 3, 4).cumsum(axis=1).reshape(upward.shape)
    return era5(times(len(upward), "3h", "2001-01-01T03"), sums, 10_800)


@pytest.mark.parametrize("every", [1, 2])
def test_era_interim_is_differenced_on_any_grid(tmp_path, every):
    path = save(interim(flux(32)).isel(time=slice(every - 1, None, every)), tmp_path / "a.nc")
    assert_upward(driftmap.open(path)["latent"], flux(32).reshape(-1, every, 3, 4).mean(axis=1), rtol=1e-4)
    assert_upward(driftmap.open(path, step="1D")["latent"], flux(32).reshape(4, 8, 3, 4).mean(axis=1))


@pytest.mark.parametrize("first", range(4))
def test_era_interim_at_one_step_is_asked_about(tmp_path, first):
    path = save(interim(flux(32)).isel(time=slice(first, None, 4)), tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    means = flux(32).reshape(8, 4, 3, 4)[:, : first + 1].mean(axis=1)
    assert_upward(driftmap.open(path, accumulation="since_00_and_12")["latent"], means)


def test_era_interim_over_land_is_not_taken_for_era5(tmp_path):
    by_day = np.tile([0.01, 0.02, 0.2, 0.6, 0.6, 0.2, 0.02, 0.01], 4)[:, None, None] * flux(32)
    path = save(interim(by_day), tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    assert_upward(driftmap.open(path, accumulation="since_00_and_12")["latent"], by_day, rtol=1e-3)


@pytest.mark.parametrize("shift", range(8))
def test_a_daily_cycle_in_era5_is_not_taken_for_running_sums(tmp_path, shift):
    by_day = np.tile(np.roll([0.01, 0.02, 0.2, 0.6, 0.6, 0.2, 0.02, 0.01], shift), 4)[:, None, None] * flux(
        32
    )
    assert_upward(driftmap.open(save(era5(times(32, "3h"), by_day), tmp_path / "a.nc"))["latent"], by_day)


@pytest.mark.parametrize(
    ("attrs", "own", "sign"),
    [
        ({"institution": "ECMWF"}, {}, -1),
        ({"institution": "Deutscher Wetterdienst"}, {}, -1),
        ({"institution": "NCEP", "title": "to compare with ERA5"}, {}, 1),
        ({}, {"center": "European Center for Medium-Range Weather Forecasts (RSMC)"}, -1),
        ({}, {}, 1),
    ],
)
def test_the_centre_decides_the_sign_of_a_converters_name(tmp_path, attrs, own, sign):
    def saved(sign):
        data = grid(times(5), attrs, LHTFL_surface=(sign * flux(5), {"units": "W/m^2"} | own))
        return save(data, tmp_path / f"{sign}.nc")

    assert_upward(driftmap.open(saved(sign))["latent"], flux(5))
    assert asked_for(saved(-sign)) == "positive"


def test_signs_that_nothing_confirms_are_asked_for(tmp_path):
    alone = grid(times(5), SHTFL_surface=(flux(5), {"units": "W/m^2"}))
    assert asked_for(save(alone, tmp_path / "a.nc")) == "positive"
    turned = save(era5(times(5), -flux(5)), tmp_path / "b.nc")
    assert asked_for(turned) == "positive"
    assert_upward(driftmap.open(turned, positive="up")["latent"], flux(5))


@pytest.mark.parametrize(("centre", "table", "sign"), [(7, 2, 1), (34, 200, 1), (98, 1, -1)])
def test_grib_1_fluxes(tmp_path, centre, table, sign):
    for code in (121, 122):
        keys = {"centre": centre, "table2Version": table, "indicatorOfParameter": code}
        path = save_grib(tmp_path / "a", times(4), sign * flux(4), **keys)
    assert_upward(driftmap.open(path)["total"], 2 * flux(4))


def test_an_ocean_models_shf_is_not_the_sensible_flux(tmp_path):
    whole = (flux(2), {"units": "watt/m^2", "long_name": "Total Surface Heat Flux, Including SW"})
    assert list(driftmap.open(save(grid(times(2), SHF=whole), tmp_path / "a.nc"))) == ["SHF"]


@pytest.mark.parametrize("names", [["FRLAND"], ["FRLAND", "FRLANDICE"]])
def test_merra_2_ice_sheets_are_land(tmp_path, names):
    greenland = {"lat": np.array([73.0, 72, 71]), "lon": np.array([-40.0, -38, -2, 0])}
    ice = np.broadcast_to([1.0, 1, 0, 0], (2, 3, 4))
    data = grid(times(2), EFLUX=(flux(2), {"units": "W m-2"}), FRLAND=0 * ice, FRLANDICE=ice, **greenland)
    latent = driftmap.open(save(data[["EFLUX", *names]], tmp_path / "a.nc"))["latent"]
    assert (latent.isnull() == ice).all()


NAMED = {"long_name": "Surface latent heat flux"}


@pytest.mark.parametrize(("upward", "answer"), [(12, "24h"), (288, "1h")])
def test_a_weak_daily_sum_cannot_be_told_from_a_strong_daily_mean(tmp_path, upward, answer):
    path = save(era5(times(9, "D"), np.full((9, 3, 4), 288.0), variable_attrs=NAMED), tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    np.testing.assert_allclose(driftmap.open(path, accumulation=answer)["latent"], upward, rtol=1e-6)


def download(time, upward, **options):
    data = era5(time, upward, attrs=ECMWF, **{"variable_attrs": NAMED} | options)
    data["time"].encoding["units"] = "seconds since 1970-01-01"
    return data.assign_coords(expver=("time", np.ones(len(time), int)))


def test_hours_summed_by_coarsen(tmp_path):
    summed = download(times(48, "h"), flux(48)).coarsen(time=2).sum(keep_attrs=True)
    path = save(summed, tmp_path / "a.nc", encoding={"time": {"units": "seconds since 1970-01-01"}})
    assert asked_for(path) == "accumulation"
    assert_upward(driftmap.open(path, accumulation="2h")["latent"], (flux(48)[::2] + flux(48)[1::2]) / 2)


def test_a_download_that_was_divided_and_kept_its_attributes(tmp_path):
    path = save(download(times(48, "h"), flux(48), seconds=1), tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    assert_upward(driftmap.open(path, accumulation="1s")["latent"], flux(48))


def test_one_point_of_era5_land_at_midnight(tmp_path):
    attrs = NAMED | {"GRIB_iDirectionIncrementInDegrees": 0.1}
    whole = download(times(9, "D"), flux(9) / 10, seconds=86_400, variable_attrs=attrs, **TENTHS)
    path = save(whole.isel(latitude=0, longitude=0), tmp_path / "a.nc")
    assert asked_for(path) == "accumulation"
    found = driftmap.open(path, accumulation="since_midnight")["latent"]
    np.testing.assert_allclose(found, flux(9)[:, 0, 0] / 10, rtol=1e-5)


@pytest.mark.parametrize("stamps", ["MS", "ME"])
def test_sums_of_months(tmp_path, stamps):
    time = times(4, stamps)
    seconds = 86_400 * time.days_in_month.values[:, None, None]
    path = save(era5(time, flux(4), seconds, stream("oper")), tmp_path / "a.nc")
    with pytest.raises(InputError, match="1MS"):
        driftmap.open(path)
    found = driftmap.open(path, accumulation="1MS")["latent"]
    assert_upward(found, flux(4))
    assert found.indexes["time"].equals(time)
    assert asked_for(save(era5(times(4), flux(4)), tmp_path / "b.nc"), accumulation="1MS") == "accumulation"
