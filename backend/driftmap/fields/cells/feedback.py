"""The heat-flux feedback: how much more heat the sea loses for each degree that it is warmer.

With the upward flux ``Q = feedback T + weather``, the weather drives ``T`` and so biases a plain regression.
It is independent of earlier ``T``, so ``feedback = cov(Q(t), T(t - lag)) / cov(T(t), T(t - lag))``
(Frankignoul, Czaja and L'Heveder 1998). Both covariances are summed over a range of lags.
"""

import re

import numpy as np
import xarray as xr

from driftmap.axes.step import Step
from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.kernel import kernel

HEAT_FLUXES = ("total", "latent", "sensible")
WEATHER_DAYS = 14
BATCHES = 32
PERSISTENT = 3  # standard errors of the temperature's lagged covariance
CLEAR_COOLING = 3  # standard errors of one cell's correlation


def is_sea_temperature(data: xr.DataArray) -> bool:
    named = re.match(r"(analysed_)?(sst|tos)(_|$)", str(data.name), re.I)
    return bool(named) or data.attrs.get("standard_name") == "sea_surface_temperature"


def usual_partner(dataset: xr.Dataset, name: str) -> str | None:
    """The heat flux for a sea temperature, or the only sea temperature for a heat flux."""
    if is_sea_temperature(dataset[name]):
        return next((flux for flux in HEAT_FLUXES if flux in dataset.data_vars), None)
    temperatures = [str(other) for other, data in dataset.items() if is_sea_temperature(data)]
    return temperatures[0] if name in HEAT_FLUXES and len(temperatures) == 1 else None


def flux_comes_first(first: xr.DataArray, second: xr.DataArray) -> bool:
    """Where neither name nor units tell, the first is the temperature."""
    in_watts = str(first.attrs.get("units", "")).startswith("W")
    return not is_sea_temperature(first) and (in_watts or is_sea_temperature(second))


def feedback_units(temperature: xr.DataArray, flux: xr.DataArray) -> str:
    degree = str(temperature.attrs.get("units", ""))
    is_kelvin = re.fullmatch(r"(deg(rees?)?|°)?[ _]?(k|kelvin|c|celsius)?", degree, re.I)
    return f"{flux.attrs.get('units') or 'W m-2'} {'K' if is_kelvin else f'({degree})'}-1"


def lags(step: Step, shortest: int | None) -> tuple[int, int]:
    """The first and last lag in steps: two to six weeks, or one step if that is longer."""
    usual = WEATHER_DAYS / step.size if step.unit == "day" else 0
    first = shortest or max(1, round(usual))
    return first, first + round(2 * usual)


def measure_feedback(temperature: Singles, flux: Singles, slots: Indices, first: int, last: int) -> Arrays:
    """Of anomalies. The standard error is the jackknife's over batches of time."""
    sums, tendency = _lagged_sums(temperature, flux, slots, first, last)
    with np.errstate(invalid="ignore", divide="ignore"):
        with_flux, with_itself, counts = sums.T
        used, total = (counts > 0).sum(axis=0), with_itself.sum(axis=0)
        feedback = with_flux.sum(axis=0) / total
        left_out = (with_flux - feedback * with_itself) / (total - with_itself)
        error = np.sqrt(np.sum(left_out**2, axis=0) * (used - 1) / used)
        scatter = np.sqrt(np.sum((with_itself - total * counts / counts.sum(axis=0)) ** 2, axis=0))
        known = (total > PERSISTENT * scatter) & (used >= BATCHES // 4)
        count, product, flux_squares, change_squares = tendency.T
        warming = np.nan_to_num(product * np.sqrt(count / (flux_squares * change_squares)))
    feedback, error = np.where(known, [feedback, error], np.nan)
    return {"feedback": feedback, "feedback_error": error, "feedback_freedom": used - 1.0, "warming": warming}


def direction(flux: xr.DataArray, warming: Doubles) -> tuple[str, str]:
    """Whether the flux is positive ``up`` or ``down``, and what says so. An upward flux cools the sea."""
    words = " ".join(str(flux.attrs.get(key, "")) for key in ("positive", "standard_name", "long_name"))
    if stated := re.search(r"(?<![a-z])(up|down)(wards?)?(?![a-z])", words.lower()):
        return stated[1], "its attributes"
    typical = warming[warming != 0].mean() if warming.any() else np.inf
    if abs(typical) < CLEAR_COOLING:
        raise InputError(
            f"The data does not show whether {flux.name or 'the flux'} is positive upward. "
            'Set flux_direction to "up" or "down".',
            "flux_direction",
        )
    return "down" if typical > 0 else "up", "the data"


@kernel()
def _lagged_sums(
    temperature: Singles, flux: Singles, slots: Indices, first: int, last: int
) -> tuple[Doubles, Doubles]:
    """By batch, the sums of earlier temperature times each variable. Also of the flux with the warming."""
    sums, tendency = np.zeros((len(flux), BATCHES, 3)), np.zeros((len(flux), 4))
    upper, lower = np.searchsorted(slots, slots - first, "right"), np.searchsorted(slots, slots - last)
    running, batches = np.zeros(slots.size + 1), np.arange(slots.size) * BATCHES // slots.size
    for cell in range(len(flux)):
        for n in range(slots.size):
            t, q = np.float64(temperature[cell, n]), np.float64(flux[cell, n])
            running[n + 1] = running[n] + (t if t == t else 0)
            earlier = running[upper[n]] - running[lower[n]]
            if earlier and t + q == t + q:
                sums[cell, batches[n], 0] += earlier * q
                sums[cell, batches[n], 1] += earlier * t
                sums[cell, batches[n], 2] += 1
            if n and slots[n] == slots[n - 1] + 1:
                change, during = t - temperature[cell, n - 1], q + flux[cell, n - 1]
                if change + during == change + during:
                    for index, value in enumerate((1.0, change * during, during * during, change * change)):
                        tendency[cell, index] += value
    return sums, tendency
