"""Public files as their users have them, against values worked out independently."""

import numpy as np
import pandas as pd
import pytest

import driftmap
from driftmap.axes.step import find_step
from driftmap.readers.assumptions import assumptions_of

PSL = {"start": "1891", "end": "2015"}
ICE = {"start": "-60000", "end": "-30000", "transform": ["log"], "variables": ["Ca2+ NGRIP2"]}
WEEKS = {"end": "1985", "step": "1W", "how": "last", "transform": ["log_return"]}

# File, options, variable, step, then the valid count, mean, standard deviation and lag-1 correlation.
CASES = [
    ("nino3.long.data", PSL, "nino3.long", "1 month", (1496, 25.7703, 1.18995, 0.87448)),
    ("nino3.long.anom.data", PSL, "nino3.long.anom", "1 month", (1500, -0.104873, 0.789554, 0.91655)),
    ("nino4.long.anom.data", PSL, "nino4.long.anom", "1 month", (1500, -0.153473, 0.571804, 0.91770)),
    ("ersst5.nino.mth.91-20.ascii", {}, "NINO3", "1 month", (861, 25.7712, 1.2822, 0.89406)),
    ("ngrip-seierstad-2014.xlsx", ICE, "Ca2+ NGRIP2", "20 years", (1500, 4.70197, 0.912822, 0.96743)),
    ("sphist.csv", WEEKS, "Close", "7 days", (1878, 0.00134246, 0.0184165, 0.02262)),
    ("heat_flux_papa.dat", {}, "value", "1 hour", (94573, -70.3801, 79.9631, 0.98258)),
    ("46097h201908qc.txt", {}, "WSPD", "10 minutes", (4464, 3.63163, 1.91581, 0.98318)),
    ("ectropus.csv", {}, "column_1", "1 step", (24620, 0.00403775, 0.569687, 0.98547)),
    ("iersst_nino3.4a_rel.dat", {}, "Nino3.4r", "1 month", (1994, -0.0358617, 0.887117, 0.91630)),
    ("ipdo.dat", {}, "PDO", "1 month", (1441, 0.0503956, 1.03547, 0.76427)),
]


@pytest.mark.parametrize(
    ("file", "options", "name", "label", "expected"), CASES, ids=[case[0] for case in CASES]
)
def test_reference_values(real_data, file, options, name, label, expected):
    series = driftmap.open(real_data / "tables" / file, **options)[name]
    values, step = series.values.astype(float), find_step(series.time)
    paired = step.joined & np.isfinite(values[1:] + values[:-1])
    count, mean, deviation, correlation = expected
    assert step.label == label
    assert np.isfinite(values).sum() == count
    assert np.nanmean(values) == pytest.approx(mean, rel=1e-5)
    assert np.nanstd(values, ddof=1) == pytest.approx(deviation, rel=5e-5)
    assert np.corrcoef(values[:-1][paired], values[1:][paired])[0, 1] == pytest.approx(correlation, abs=1e-5)


def test_absent_rows_are_gaps(real_data):
    assert find_step(driftmap.open(real_data / "tables" / "heat_flux_papa.dat").time).joined.sum() == 94_368


def test_buoy_codes_differ_by_column(real_data):
    buoy = driftmap.open(real_data / "tables" / "46097h201908qc.txt")
    assert (buoy["WDIR"] == 99).any()
    assert buoy["WVHT"].count() == buoy["MWD"].count() == 744
    assert buoy["GST"].count() == 0
    assert buoy["PRES"].attrs["units"] == "hPa"


def test_ice_core_runs_from_the_past_to_the_present(real_data):
    core = driftmap.open(real_data / "tables" / "ngrip-seierstad-2014.xlsx")
    assert core.time.values[[0, -1]].tolist() == [-122_270, -30]
    assert core["d18O NGRIP1"].values[-1] == pytest.approx(-34.91)
    assert any("written twice" in assumption.text for assumption in assumptions_of(core))


def test_another_sheet(real_data):
    core = driftmap.open(real_data / "tables" / "ngrip-seierstad-2014.xlsx", sheet=4)
    assert find_step(core.time).label == "50 years"


def test_a_buoys_hourly_waves_among_its_ten_minute_rows(real_data):
    path = real_data / "tables/46097h201908qc.txt"
    waves = driftmap.open(path)["WVHT"]
    with pytest.raises(driftmap.InputError, match="most are 1 hour apart"):
        driftmap.fit(waves)
    np.testing.assert_array_equal(driftmap.open(path, step="1h")["WVHT"], waves.dropna("time"))
    daily = waves.resample(time="1D").mean()
    np.testing.assert_allclose(driftmap.open(path, step="1D")["WVHT"], daily, rtol=1e-6)


# File, variable, the first time, then the counts of times and of valid values, and the mean.
RECORDS = [
    ("records/co2_mm_mlo.txt", "column_4", "1958-03", 763, 763, 356.560),
    ("records/oni.csv", "NINO34_ANOM", "1871-01", 1824, 1816, 0.011575),
    ("records/nw_atlantic_daily.csv", "mslhf_mab", "1993-01-01", 9497, 9497, -109.299),
    ("traps/weekday_dates.csv", "value", "2001-03-24", 10, 10, 4.5),
    ("traps/logger.dat", "AirT", "2022-01-01", 300, 297, 10.5451),
]


@pytest.mark.parametrize(("file", "name", "first", "times", "valid", "mean"), RECORDS)
def test_records_with_a_trap(real_data, file, name, first, times, valid, mean):
    series = driftmap.open(real_data / file)[name]
    assert series.time.values[0] == np.datetime64(first)
    assert (series.size, series.count()) == (times, valid)
    assert find_step(series.time).joined.all()
    assert series.astype(float).mean() == pytest.approx(mean, rel=5e-5)


@pytest.mark.parametrize("file", ["dublin_airport.csv", "sst_western_australia.csv"])
def test_plain_records_are_as_pandas_reads_them(real_data, file):
    expected = pd.read_csv(path := real_data / "records" / file, index_col=0, parse_dates=True)
    table = driftmap.open(path).to_dataframe()
    np.testing.assert_array_equal(table.index, expected.index)
    np.testing.assert_allclose(table[expected.columns], expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("file", "name", "skipped", "age", "unit"),
    [("GISP2_d18O.csv", "d18O", 0, 2, "year"), ("LR04.csv", "Benthic d18O", 4, 0, "kyr")],
)
def test_proxies_keep_their_uneven_ages(real_data, file, name, skipped, age, unit):
    expected = pd.read_csv(path := real_data / "records" / file, skiprows=skipped).to_numpy()[::-1]
    series = driftmap.open(path)[name]
    np.testing.assert_array_equal(series.time, -expected[:, age])
    np.testing.assert_allclose(series, expected[:, 1], rtol=1e-7)
    assert series.time.attrs["units"] == unit


def test_an_oscillator_keeps_its_small_signal(real_data):
    assert np.unique(driftmap.open(real_data / "records/ocxo_frequency.txt")["value"]).size == 81


def test_a_file_from_windows_needs_its_encoding(real_data):
    with pytest.raises(driftmap.InputError, match=r'encoding.*"cp1252"'):
        driftmap.open(path := real_data / "traps/windows.csv")
    assert driftmap.open(path, encoding="cp1252")["Dépôt"].attrs["units"] == "µg/m²"


def test_a_numpy_array(real_data):
    path = real_data / "traps/series.npy"
    np.testing.assert_allclose(driftmap.open(path)["value"], np.load(path), rtol=1e-7)
