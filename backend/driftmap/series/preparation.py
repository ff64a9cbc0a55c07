"""A series made ready for the hybrid: without its spikes and seasonal mean, or turned if it is an angle."""

from dataclasses import replace

import numpy as np

from driftmap.core.arrays import Indices
from driftmap.core.errors import InputError
from driftmap.series import inspection, season
from driftmap.series.observation import Observation, wrap
from driftmap.series.options import MeasurementOptions
from driftmap.series.regular import RegularSeries

LATENT_REACH = 4.0  # standard deviations beyond a bound that censors


class Preparation:
    """What the values alone show, unless the options say otherwise. ``series`` is what is left to fit."""

    def __init__(self, series: RegularSeries, asked: MeasurementOptions) -> None:
        self.period, self.season = period_of(series, asked), _possible_season(series, asked)
        self.observation = Observation(set_aside=spikes_of(series, asked))
        self.span: tuple[float, float] | None = None
        """The range of the states, where it is not that of the values."""
        if self.period:
            lowest = inspection.lowest_angle(series, self.period)
            cut = inspection.rarest_angle(series.values, lowest, self.period)
            self.observation, self.span = Observation(lowest_angle=lowest), (cut, cut + self.period)
        kept = self.applied(series).checked()
        if not self.period:
            self._find_bounds(kept, asked)
        resolution = inspection.find_resolution(kept) if asked.resolution is None else asked.resolution
        if resolution:
            origin = kept.statistics.low % resolution
            self.observation = replace(self.observation, resolution=resolution, origin=origin)
        if self.season and not self.span:
            cycles, steps = kept.elapsed / self.season.length, self.season.length / kept.step
            self.season = self.season._replace(mean=season.seasonal_mean(kept.values, cycles, steps))
        self.series = self.applied(series) if self.season and self.season.mean else kept

    def applied(self, series: RegularSeries) -> RegularSeries:
        """The same done to any series with these times."""
        if self.period and self.span:
            return replace(series, values=wrap(series.values, self.span[0], self.period))
        if self.season and self.season.mean:
            series = replace(series, values=series.values - self.season.at(self.season.mean, series.elapsed))
        return series.without(self.observation.set_aside) if self.observation.set_aside.size else series

    def _find_bounds(self, series: RegularSeries, asked: MeasurementOptions) -> None:
        least, most = series.statistics.low, series.statistics.high
        low, high = inspection.find_bounds(series) if asked.bounds else (None, None)
        low = low if asked.lower_bound is None else asked.lower_bound
        high = high if asked.upper_bound is None else asked.upper_bound
        if low is not None and low > least:
            raise InputError(f"The series falls to {least:g}, below this bound.", "lower_bound")
        if high is not None and high < most:
            raise InputError(f"The series rises to {most:g}, above this bound.", "upper_bound")
        bounds = [bound for bound in (low, high) if bound is not None]
        censored = any(inspection.piles_up(inspection.sample_of(series.values), bound) for bound in bounds)
        self.observation = replace(self.observation, bounds=(low, high), censored=censored)
        if censored:
            reach = LATENT_REACH * series.statistics.std
            self.span = least - reach * (low is not None), most + reach * (high is not None)


def period_of(series: RegularSeries, asked: MeasurementOptions) -> float | None:
    return (inspection.find_period(series) if asked.period is None else asked.period) or None


def spikes_of(series: RegularSeries, asked: MeasurementOptions) -> Indices:
    """An angle has none: nothing on a circle is far from the rest."""
    spikes = inspection.find_spikes(series.values) if asked.set_aside else np.empty(0, np.int64)
    return spikes[:0] if spikes.size and period_of(series, asked) else spikes


def _possible_season(series: RegularSeries, asked: MeasurementOptions) -> season.Season | None:
    length = series.year if asked.season is None else asked.season
    if not length or length < season.FEWEST_STEPS * series.step:
        return None
    return season.Season(length) if np.ptp(series.elapsed) > season.FEWEST_CYCLES * length else None
