"""Systems beside XRO and a plain NumPy script, and the EOFs of the paper's record.

XRO would bring Matplotlib into the pins, so a full run installs it in a temporary folder. Its skill needs
``records/XRO_indices_oras5.nc`` in the folder that ``DRIFTMAP_TEST_DATA`` names; without that, only the
speeds are measured, on synthetic indices.
"""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.signal import lfilter

import driftmap
from benchmarks.bench_cells import peak_megabytes, read_all, record, stored
from benchmarks.measure import MOST_MEGABYTES, Row, Scale, best_time, install_peer

LEADS = 18
TARGET_SPLITS, OTHER_SPLITS = ("2001", "2010"), ("1998", "2004", "2007", "2013")
NAMES = ("Nino34", "WWV", "NPMM", "SPMM", "IOB", "IOD", "SIOD", "TNA", "ATL3", "SASD")


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    path = Path(os.environ.get("DRIFTMAP_TEST_DATA", ""), "records", "XRO_indices_oras5.nc")
    indices = driftmap.open(path) if path.is_file() else synthetic_indices()
    yield Row(
        "Linear inverse model of 10 indices, with its hindcast",
        best_time(lambda: driftmap.fit_system(indices, model="lim").hindcast()),
        "xarray script",
        best_time(partial(plain_hindcast, indices)),
    )
    if full:
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            yield from against_xro(install_xro(folder), indices, path.is_file())
    steps, rows, columns = (16_071, 161, 181) if full else (400, 12, 12)
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        latent = record(steps, rows, columns)
        sensible = latent.isel(time=slice(None, None, -1)).assign_coords(time=latent["time"])
        fluxes = xr.Dataset({"latent": stored(latent, first), "sensible": stored(sensible, second)})
        fit, name = (
            partial(driftmap.fit_system, fluxes),
            f"System of two fields of {rows}x{columns}x{steps:,}",
        )
        reading = sum(best_time(partial(read_all, flux), 2) for flux in fluxes.values())
        yield Row(f"{name}, stored", best_time(fit, 1), "reading them", reading)
        yield Row(f"{name}, peak memory", peak_megabytes(fit), max_value=MOST_MEGABYTES, unit="MB")


def against_xro(xro: Any, indices: xr.Dataset, real: bool) -> Iterator[Row]:
    def theirs(training: xr.Dataset, later: xr.Dataset) -> xr.Dataset:
        fit = xro.fit_matrix(training, maskb=["IOD"], maskNT=["T2", "TH"])
        return xro.reforecast(fit, later, n_month=LEADS, noise_type="zero").rename(init="start")

    def ours(training: xr.Dataset, later: xr.Dataset) -> xr.Dataset:
        return driftmap.fit_system(training).hindcast(later, LEADS)

    for year in (*TARGET_SPLITS, *OTHER_SPLITS) if real else TARGET_SPLITS:
        parts = indices.sel(time=slice(year)), indices.sel(time=slice(str(int(year) + 1), None))
        target = year in TARGET_SPLITS
        if real:
            own, peer = (mean_rmse(fit(*parts)["Nino34"], parts[1]["Nino34"]) for fit in (ours, theirs))
            name = f"RMSE of Nino-3.4 over leads 3 to 18, trained to {year}"
            yield Row(name, own, "XRO", peer, min_ratio=1 / 0.97 if target else None, unit="K")
        if target:
            own, peer = best_time(partial(ours, *parts), 5), best_time(partial(theirs, *parts), 1)
            yield Row(f"Fit to {year} and hindcast of the rest", own, "XRO", peer, min_ratio=30)
    system, fit = driftmap.fit_system(indices), xro.fit_matrix(indices, maskb=["IOD"], maskNT=["T2", "TH"])
    own = best_time(partial(system.simulate, 1200, 100))
    peer = best_time(partial(xro.simulate, fit, indices.isel(time=0), nyear=100, ncopy=100), 1)
    yield Row("100 runs of 100 years", own, "XRO", peer, min_ratio=10)
    recent = indices.isel(time=slice(-120, None))
    own = best_time(partial(system.hindcast, recent, LEADS, members=100))
    peer = best_time(partial(xro.reforecast, fit, recent, n_month=LEADS, ncopy=100), 1)
    yield Row("Hindcasts of 100 members from 120 starts", own, "XRO", peer, min_ratio=10)


def install_xro(folder: str) -> Any:
    return install_peer("xro==1.0.4", "XRO", folder).XRO(ncycle=12, ac_order=2)


def mean_rmse(forecast: xr.DataArray, observed: xr.DataArray) -> float:
    errors = (forecast.sel(lead=lead).values[:-lead] - observed.values[lead:] for lead in range(3, LEADS + 1))
    return float(np.mean([np.sqrt(np.mean(each**2)) for each in errors]))


def plain_hindcast(indices: xr.Dataset) -> NDArray[np.float64]:
    """The usual script: monthly anomalies, ``G = C(1) / C(0)``, and its powers."""
    by_month = indices.groupby("time.month")
    x = (by_month - by_month.mean()).to_dataarray().values.astype(float)
    propagator = x[:, 1:] @ x[:, :-1].T @ np.linalg.inv(x[:, :-1] @ x[:, :-1].T)
    return np.array([np.linalg.matrix_power(propagator, lead) @ x for lead in range(1, LEADS + 1)])


def synthetic_indices() -> xr.Dataset:
    """Red noise under the names that XRO's settings use."""
    values = lfilter([0.3], [1, -0.85], np.random.default_rng(0).standard_normal((len(NAMES), 552)))
    columns = {name: ("time", column) for name, column in zip(NAMES, values, strict=True)}
    return xr.Dataset(columns, {"time": xr.date_range("1979", periods=552, freq="MS")}, {"synthetic": "true"})
