"""A forecast's held-out scores by the month in which it starts."""

from dataclasses import replace
from functools import cache

import numpy as np
import xarray as xr

from driftmap.core.analysis import Arrays
from driftmap.core.labels import label
from driftmap.core.threads import one_blas_thread
from driftmap.fields.forecast.method import Forecasting
from driftmap.fields.forecast.verification import MODELS, SCORES, Trial, first_held_out, hold_out, score

FEWEST_FOR_CORRELATION = 5
MEASURES = {"correlation": "Correlation", "rmse": "RMSE", "crps": "CRPS", "coverage": SCORES["coverage"]}


@one_blas_thread()
def by_start_month(method: Forecasting, data: xr.DataArray) -> xr.Dataset:
    """Each month is scored by a fit to its own season, as a forecast from it would be."""
    sample, axis, time = method.sample(data), method.axis(data), data["time"][method.times(data)]
    months, fitted = time.dt.month.values, first_held_out(sample.shape[1])
    from_middle = np.abs(time.dt.day.values - 15)
    all_year = axis.reach(fitted, narrow=True) == 0.5

    @cache
    def trial(centre: int) -> Trial | None:
        return hold_out(sample, replace(axis, centre=centre))

    def scores_of(month: int) -> Arrays:
        times = fitted + np.flatnonzero(months[fitted:] == month)
        whole = trial(-1 if all_year else int(times[from_middle[times].argmin()])) if times.size else None
        own = whole.only(months[whole.times] == month) if whole else None
        return score(own, method.steps) | _of_the_mean(own, method.steps)

    found, units = [scores_of(month) for month in range(1, 13)], data.attrs.get("units", "")
    arrays = {
        name: xr.Variable(
            ("model", "month", "lead"),
            np.stack([each[name] for each in found], axis=1),
            label(words, units if name in ("rmse", "crps") else "1"),
        )
        for name, words in MEASURES.items()
    }
    cases = xr.Variable(("month", "lead"), [each["cases"] for each in found], label("Forecasts scored", "1"))
    coords = {"model": list(MODELS), "month": np.arange(1, 13), "lead": np.arange(1, method.steps + 1)}
    return xr.Dataset(arrays | {"cases": cases}, coords)


def _of_the_mean(trial: Trial | None, leads: int) -> Arrays:
    """The RMSE and the anomaly correlation, ``(model, lead)``. The climatology has no anomaly."""
    rmse, correlation = np.full((2, len(MODELS), leads), np.nan)
    if trial:
        means = np.array([*(location for location, _ in trial.forecasts), trial.observed], float)
        for lead, anomalies in enumerate(np.moveaxis(means - means[MODELS.index("climatology")], -1, 0)):
            known = anomalies[:, np.isfinite(anomalies[-1])]
            if known.size:
                rmse[:, lead] = np.sqrt(np.mean((known[:-1] - known[-1]) ** 2, axis=1))
            if known.shape[1] >= FEWEST_FOR_CORRELATION:
                with np.errstate(invalid="ignore", divide="ignore"):
                    correlation[:, lead] = np.corrcoef(known)[-1, :-1]
    return {"rmse": rmse, "correlation": correlation}
