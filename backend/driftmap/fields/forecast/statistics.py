"""The statistics of a forecast. Each comes from the stored mixture, so none needs another fit."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from driftmap.axes.grid import nearest_cell
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import lazy_variable
from driftmap.fields.forecast.distribution import PredictiveMixture
from driftmap.fields.forecast.verification import SCORES

Statistic = Callable[["ForecastStatistics"], xr.DataArray]

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


class ForecastStatistics:
    """The distribution at each lead and cell: ``location + scale *`` a normal mixture of mean 0.

    Statistics are on ``(lead, lat, lon)`` or ``(lead,)``, with the valid ``time`` as a coordinate.
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        self.dataset = dataset

    def __repr__(self) -> str:
        attrs, sizes = self.dataset.attrs, dict(self.dataset["location"].sizes)
        origin = "synthetic " if synthetic_mark(self.dataset) else ""
        return f"<Forecast of {origin}{attrs['variable']} from {attrs['start']}, {sizes}>"

    @property
    def verification(self) -> xr.Dataset:
        """Held-out scores by ``model`` and ``lead``. ``skill`` is ``1 - CRPS / that model's CRPS``."""
        scores = self.dataset[[*SCORES, "cases"]].drop_vars("time")
        skill = 1 - scores["crps"].sel(model="driftmap", drop=True) / scores["crps"]
        skill.attrs = {"long_name": "Driftmap's CRPS skill over the model", "units": "1"}
        return scores.assign(skill=skill.transpose("model", ...))

    def at(self, lead: int | None = None, lat: float | None = None, lon: float | None = None) -> Self:
        """The forecast at one lead, at the cell nearest a point, or both."""
        dataset = self.dataset
        if lead is not None:
            if lead not in dataset["lead"].values:
                raise InputError(f"Choose a lead from 1 to {dataset['lead'].values.max()}.", "lead")
            dataset = dataset.sel(lead=lead)
        if (lat is not None or lon is not None) and "lat" in dataset.dims:
            if lat is None or lon is None:
                raise InputError("A point needs both lat and lon.", "lat" if lat is None else "lon")
            row, column = nearest_cell(dataset["location"], lat, lon)
            dataset = dataset.isel(lat=row, lon=column)
        return type(self)(dataset)

    def mean(self) -> xr.DataArray:
        """The expected value at each lead and cell, in the data's units."""
        return self._like(self.dataset["location"].values, "mean", "Forecast mean")

    def anomaly(self) -> xr.DataArray:
        """The mean less the climatology."""
        values = self.dataset["location"].values - self.dataset["climatology"].values
        return self._like(values, "anomaly", "Forecast anomaly")

    def std(self) -> xr.DataArray:
        """The standard deviation of the outcome at each lead and cell, in the data's units."""
        values = self.dataset["scale"].values * self._by_cell(self._shape.std())
        return self._like(values, "std", "Forecast standard deviation")

    def quantile(self, level: float | Sequence[float] | NDArray[np.floating]) -> xr.DataArray:
        """The value that the outcome stays under with this probability. Several make a ``quantile`` axis."""
        levels = np.asarray(level, float)
        if not (levels.size and np.all((levels > 0) & (levels < 1))):
            raise InputError("A quantile's level lies between 0 and 1, such as 0.9.", "level")
        location, scale = self.dataset["location"].values, self.dataset["scale"].values
        if not levels.ndim:
            values = location + scale * self._by_cell(self._shape.quantile(float(levels)))
            return self._like(values, "quantile", f"Forecast {100 * float(levels):g}% quantile")
        each = xr.concat([self.quantile(one) for one in levels], xr.DataArray(levels, dims="quantile"))
        return each.rename("quantiles").assign_attrs(long_name="Forecast quantile")

    def probability(self, threshold: ArrayLike | xr.DataArray, below: bool = False) -> xr.DataArray:
        """The probability of a value above the threshold, or below it. A map of thresholds works too.

        Args:
            threshold: In the data's units.
            below: Give the probability of staying under it.
        """
        side = "below" if below else "above"
        values = self._evaluate(PredictiveMixture.below if below else PredictiveMixture.above, threshold)
        named = f"{float(threshold):g}" if np.ndim(threshold) == 0 else "the threshold"  # type: ignore[arg-type]
        words = f"Probability of a value {side} {named} {self.dataset.attrs.get('variable_units', '')}"
        return self._like(values.clip(0, 1), "probability", words.strip()).assign_attrs(units="1")

    def crps(self, observed: ArrayLike | xr.DataArray) -> xr.DataArray:
        """The continuous ranked probability score against what happened at each lead. Less is better.

        Args:
            observed: The outcomes, with one time for each lead. The score is in their units.
        """
        apart = self._by_cell(self._shape.self_distance())
        values = self.dataset["scale"].values * (
            self._evaluate(PredictiveMixture.distance, observed) - apart / 2
        )
        return self._like(values, "crps", SCORES["crps"])

    def statistics(self, threshold: float | None = None, below: bool = False) -> dict[str, Statistic]:
        """What ``maps`` holds, by name."""
        found: dict[str, Statistic] = {
            "mean": ForecastStatistics.mean,
            "anomaly": ForecastStatistics.anomaly,
            "std": ForecastStatistics.std,
        }
        found |= {
            f"q{100 * level:02.0f}": partial(ForecastStatistics.quantile, level=level) for level in LEVELS
        }
        if threshold is not None:
            found["probability"] = partial(ForecastStatistics.probability, threshold=threshold, below=below)
        return found

    def maps(self, threshold: float | None = None, below: bool = False) -> xr.Dataset:
        """Mean, anomaly, std, quantiles ``q05`` to ``q95`` and any probability, lazily, on ``time``."""
        if "lead" not in self.dataset["location"].dims:
            return xr.Dataset({name: make(self) for name, make in self.statistics(threshold, below).items()})

        arrays = {name: self.lazily(make) for name, make in self.statistics(threshold, below).items()}
        return xr.Dataset(arrays, attrs=self.dataset.attrs)

    def lazily(self, statistic: Statistic) -> xr.DataArray:
        """A statistic on ``time``, computed only for the leads that are read."""

        def part(start: int, stop: int) -> xr.DataArray:
            return statistic(ForecastStatistics(self.dataset.isel(lead=slice(start, stop))))

        location, first = self.dataset["location"], part(0, 1)
        dims = list(map(str, location.dims))
        values = lazy_variable(dims, location.shape, lambda *leads: part(*leads).values, attrs=first.attrs)
        return xr.DataArray(values, location.coords, name=first.name).swap_dims(lead="time")

    @property
    def _shape(self) -> PredictiveMixture:
        """The mixtures, ``(lead, class, component)``, with one lead if one was selected."""
        parts = (self.dataset[f"mixture_{name}"].values for name in PredictiveMixture._fields)
        return PredictiveMixture(*(values.reshape(-1, *values.shape[-2:]) for values in parts))

    @property
    def _classes(self) -> NDArray[np.intp]:
        return np.nan_to_num(self.dataset["state_class"].values).astype(np.intp)

    def _by_cell(self, by_class: Doubles) -> NDArray[np.float32]:
        return by_class.astype(np.float32)[:, self._classes].reshape(self.dataset["scale"].shape)

    def _evaluate(
        self, function: Callable[[PredictiveMixture, Doubles], Doubles], value: Any
    ) -> NDArray[np.float32]:
        """A function of the mixture at the standardised value, a lead at a time to bound the memory."""
        location, shape, classes = self.dataset["location"], self._shape, self._classes
        if isinstance(value, xr.DataArray):
            value = value.variable
            value = xr.Variable(["lead" if dim == "time" else dim for dim in value.dims], value.values)
            value = value.set_dims(dict(location.sizes)).transpose(*location.dims).values
        arrays = (np.broadcast_to(value, location.shape), location.values, self.dataset["scale"].values)
        by_lead = (values.reshape(len(shape.weight), *classes.shape) for values in arrays)
        found = [
            function(
                shape.take((lead, classes)), np.asarray(np.subtract(target, centre, dtype=float) / scale)
            ).astype(np.float32)
            for lead, (target, centre, scale) in enumerate(zip(*by_lead, strict=True))
        ]
        return np.reshape(found, location.shape)

    def _like(self, values: NDArray[np.floating], name: str, words: str) -> xr.DataArray:
        location = self.dataset["location"]
        attrs = {"long_name": words, "units": self.dataset.attrs.get("variable_units", "")}
        return xr.DataArray(
            values, location.coords, location.dims, name, attrs | synthetic_mark(self.dataset)
        )
