"""Early warning: the restoring rate and the noise in a moving window, and a test of their trends.

With ``C`` the autocovariance of the detrended series in a window, at two lags ``s < t``::

    rate = log(C(s) / C(t)) / (t - s)          noise^2 = 2 rate C(s) exp(rate s)

These are ``r`` and ``b^2`` of ``dX = -r X dt + b dW``. The variance, ``b^2 / 2r``, rises with either change.
A trend is the generalised least-squares slope over the overlapping windows. It is divided by its
delete-a-block jackknife error (Kuensch 1989) and ranked among those of the model's surrogates (Dakos et al.
2008, PNAS 105). So divided, it is nearly pivotal: one indicator's test keeps its level while another changes.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.parameters import Parameters, Seed
from driftmap.series.answers.sampling import Members, Record, is_blurred, over_surrogates
from driftmap.series.lags import autocorrelation
from driftmap.series.observation import wrap

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

# Each indicator's name in words, and the powers of the series' unit and of time.
INDICATORS = {
    "rate": ("restoring rate", 0, -1),
    "noise": ("noise", 1, -0.5),
    "variance": ("variance", 2, 0),
    "autocorrelation": ("lag-1 autocorrelation", 0, 0),
}
MOST_BLOCKS, FEWEST_IN_BLOCK, FEWEST_IN_WINDOW = 80, 3, 25
SHARE_PAST_MEMORY = 0.85  # the autocorrelation by which the noise's own colour has mostly died away
LEAST_DECAY = 0.6
FAINTEST_CORRELATION = 0.02
SLIGHT_TREND = 0.2  # of the variance
TOO_COARSE = 0.2
LEAST_COVERED = 0.75
LONGEST_LAG = 1000
LEVEL = 0.05


class WarningOptions(Parameters):
    window: float = Field(
        0.25, ge=0.05, le=0.75, title="Window", description="The share of the record in each window."
    )
    detrend: float = Field(
        0.1,
        ge=0.01,
        le=10,
        title="Detrending width",
        description="The standard deviation of the smoother that removes the mean, as a share of the record.",
    )
    members: Members = None
    seed: Seed = 0


class Blocks:
    """The record cut into blocks of equally many values, and the slow mean through them."""

    def __init__(self, record: Record, asked: WarningOptions) -> None:
        size, self.elapsed = record.values.size, record.elapsed
        if size * asked.window < FEWEST_IN_WINDOW:
            raise InputError(
                f"A window holds {size * asked.window:.0f} of the {size} values, and needs "
                f"{FEWEST_IN_WINDOW}. Widen it, or use a longer series.",
                "window",
            )
        self.edges = np.linspace(0, size, min(MOST_BLOCKS, size // FEWEST_IN_BLOCK) + 1).astype(int)
        self.sizes = np.diff(self.edges).astype(float)
        self.centres = self.sums(self.elapsed) / self.sizes
        self.knots = np.concatenate([self.elapsed[:1], self.centres, self.elapsed[-1:]])
        self.smoother = _local_linear(self.centres, self.knots, asked.detrend * np.ptp(self.elapsed))

    def sums(self, values: Doubles) -> Doubles:
        return np.add.reduceat(values, self.edges[:-1])

    def slow_mean(self, values: Doubles) -> Doubles:
        return np.interp(self.elapsed, self.knots, self.smoother @ (self.sums(values) / self.sizes))


class Windows:
    """Every run of blocks that holds this ``share`` of the record."""

    def __init__(self, model: "Questions", record: Record, blocks: Blocks, share: float) -> None:
        self.model, self.blocks, season, elapsed = model, blocks, model.season, record.elapsed
        count, width = blocks.sizes.size, round(share * blocks.sizes.size)
        later = np.arange(count) - np.arange(count - width + 1)[:, None]
        self.holds, self.ends = ((later >= 0) & (later < width)).astype(float), blocks.edges[width:] - 1
        line = np.column_stack(
            [np.ones(self.ends.size), self.holds @ blocks.centres / width / np.ptp(elapsed)]
        )
        weighted = np.linalg.solve(self.holds @ self.holds.T, line).T
        self.slope = np.linalg.solve(weighted @ line, weighted)[1] / np.ptp(elapsed)
        self.cycle = season.at(season.mean, elapsed) if season and season.mean else 0.0
        self.lags = _lags(model, self.detrended(record.values), min(int(blocks.sizes.min()), LONGEST_LAG))
        self.pairs = {lag: _pairs(record, lag) for lag in {1, *self.lags} - {0}}
        self.counts = {lag: self.blocks.sums(kept) for lag, kept in self.pairs.items()}
        self.intervals = {0: 0.0} | {
            lag: self._means(self.blocks.sums(kept * (elapsed[lag:] - elapsed[:-lag])), self.counts[lag])
            for lag, kept in self.pairs.items()
        }

    def detrended(self, values: Doubles) -> Doubles:
        values = self.model.on_states(values - self.cycle)
        return values - self.blocks.slow_mean(values)

    def indicators(self, values: Doubles) -> Doubles:
        """``INDICATORS`` and then the size of one step's shock, on (indicator, sample, window).

        The first sample is whole, and each other one lacks a block.
        """
        left = self.detrended(values)
        variance = self._means(self.blocks.sums(left**2), self.blocks.sizes)
        covariance = {0: variance}
        for lag, kept in self.pairs.items():
            moves, period = left[lag:] - left[:-lag], self.model.period
            squares = kept * (wrap(moves, -period / 2, period) if period else moves) ** 2
            covariance[lag] = variance - self._means(self.blocks.sums(squares), self.counts[lag]) / 2
        (s, t), floor = self.lags, FAINTEST_CORRELATION * variance
        near = np.maximum(covariance[s], floor)
        decay = np.clip(covariance[t] / near, FAINTEST_CORRELATION, 1)
        rate = -np.log(decay) / (self.intervals[t] - self.intervals[s])
        process = near * np.exp(rate * self.intervals[s])
        noise, shock = (
            np.sqrt(2 * rate * process),
            np.sqrt(-np.expm1(-2 * rate * self.intervals[1]) * process),
        )
        return np.stack([rate, noise, variance, covariance[1] / variance, shock])

    def trends(self, indicators: Doubles) -> tuple[Doubles, Doubles]:
        """Each indicator's slope per unit of time, and its standard error."""
        slopes = indicators @ self.slope
        return slopes[:, 0], _jackknife_error(slopes)

    def _means(self, sums: Doubles, counts: Doubles) -> Doubles:
        total, count = (
            self.holds @ each - np.vstack([0 * self.ends, self.holds.T * each[:, None]])
            for each in (sums, counts)
        )
        return total / count


def early_warning(model: "Questions", asked: WarningOptions) -> xr.Dataset:
    """Each indicator at the ends of the windows, and the test of its trend on ``indicator``."""
    record, labels = Record.of(model), model.labels
    blocks = Blocks(record, asked)
    model = _without_trend(model, record, blocks.slow_mean(record.values))

    def studentised(values: Doubles) -> Doubles:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.nan_to_num(np.divide(*windows.trends(windows.indicators(values))))

    with np.errstate(invalid="ignore", divide="ignore"):
        windows = Windows(model, record, blocks, asked.window)
        found = windows.indicators(record.values)
    if not np.isfinite(found).all():
        raise InputError("In some window the series is constant or mostly gaps. Widen the window.", "window")
    null = np.array(over_surrogates(model, record, studentised, asked.members, asked.seed))
    p_values, signs = _ranked(studentised(record.values), null)
    found = found[: len(INDICATORS)]
    (slopes, errors), curves, doubts = windows.trends(found), found[:, 0], _jackknife_error(found)
    variables: dict[str, Any] = {}
    for (name, (title, power, per)), curve, doubt in zip(INDICATORS.items(), curves, doubts, strict=True):
        variables[name] = labels.variable("time", curve, title, power, per)
        variables[f"{name}_error"] = labels.variable(
            "time", doubt, f"standard error of the {title}", power, per
        )
    span = np.ptp(record.elapsed[windows.ends])
    later = np.sign(curves[:, None, :] - curves[:, :, None])[:, *np.triu_indices(windows.ends.size, 1)]
    tests = {
        "change": (slopes * span, "change of the trend line from the first window to the last"),
        "change_error": (errors * span, "standard error of the change"),
        "kendall_tau": (later.mean(axis=1), "Kendall's tau"),
        "p_value": (p_values, "share of surrogates with as strong a trend"),
    }
    variables |= {
        name: ("indicator", values, {"long_name": title}) for name, (values, title) in tests.items()
    }
    attrs = {"model": model.method, "members": len(null), "window": asked.window, "seed": asked.seed}
    words = {
        "verdict": _verdict(*(signs * (p_values <= LEVEL))[:2]),
        "notes": " ".join(_cautions(model, curves[3])),
    }
    coords = {"time": record.time[windows.ends].variable, "indicator": list(INDICATORS)}
    return xr.Dataset(variables, coords, attrs | words | labels.mark())


def indicators_alone(table: xr.Dataset) -> xr.Dataset:
    return table.drop_dims("indicator")


def _without_trend(model: "Questions", record: Record, slow_mean: Doubles) -> "Questions":
    """A fit takes a moving mean for a very weak drift. The surrogates then need a fit to what is left."""
    from driftmap.series.fitting import fit  # which imports this module

    if model.period or (model.stable and slow_mean.var() < SLIGHT_TREND * record.values.var()):
        return model
    left = xr.DataArray(record.values - slow_mean, {"time": record.time.variable})
    return fit(left, model.method, model.step)


def _ranked(observed: Doubles, null: Doubles) -> tuple[Doubles, Doubles]:
    """Each indicator's p-value, and the direction of its trend.

    Uneven sampling gives the surrogates a trend too, so distances count from their mean. Over a long step
    a change of the rate alone moves either ``b`` or the step's shock, so the noise must move both.
    """
    trends = np.vstack([observed, null])
    trends -= trends.mean(axis=0)
    p_values, signs = np.mean(np.abs(trends) >= np.abs(trends[0]), axis=0), np.sign(trends[0])
    p_values[1] = max(p_values[1], p_values[-1]) if signs[1] == signs[-1] else 1
    return p_values[:-1], signs[:-1]


def _verdict(rate: float, noise: float) -> str:
    drift = {-1: "falls: the drift weakens", 0: "shows no trend", 1: "rises: the drift strengthens"}[
        int(rate)
    ]
    loudness = {-1: "grows quieter", 0: "shows no trend", 1: "grows louder"}[int(noise)]
    return f"The restoring rate {drift}. The noise {loudness}. Each is tested at the {LEVEL:.0%} level."


def _cautions(model: "Questions", correlation: Doubles) -> Iterator[str]:
    if np.median(correlation) < TOO_COARSE:
        yield "Neighbouring values are hardly correlated, so the rate is poorly told from the noise."
    if model.stable_states().size > 1:
        yield "With several stable states the rate includes switching between them, which noise speeds up."


def _jackknife_error(estimates: Doubles) -> Doubles:
    """From estimates on (indicator, sample, ...), whose first sample is the whole."""
    return np.sqrt((estimates.shape[1] - 2) * estimates[:, 1:].var(axis=1))


def _local_linear(x: Doubles, at: Doubles, width: float) -> Doubles:
    """The weights of a local linear regression with a Gaussian kernel. It has no bias at a trend's ends."""
    offsets = (x - at[:, None]) / width
    weights = np.exp(-(offsets**2 - (offsets**2).min(axis=1, keepdims=True)) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    centre = np.sum(weights * offsets, axis=1, keepdims=True)
    spread = np.sum(weights * (offsets - centre) ** 2, axis=1, keepdims=True)
    return weights * (1 - centre * (offsets - centre) / (spread + 1e-9))


def _pairs(record: Record, lag: int) -> Doubles:
    """1 where a value and the one ``lag`` places later have little gap between them, and else 0."""
    covered = record.clock[lag:-1] - record.clock[: -lag - 1]
    return (covered > LEAST_COVERED * (record.elapsed[lag:] - record.elapsed[:-lag])).astype(float)


def _lags(model: "Questions", values: Doubles, longest: int) -> tuple[int, int]:
    """The first lag that the measurement and the noise's colour leave alone, and a later one.

    The more correlation is lost by the first, the farther off the second must be to tell the decay.
    """
    if not (model.depth or is_blurred(model)):
        return 0, 1
    correlation, seen = autocorrelation(values, longest), model.observation

    def falls_to(level: float) -> int:
        return int(np.argmax(np.append(correlation[:-1] <= level, True)))

    first = max(bool(seen.noise), min(seen.filter.weights.size, 2 * seen.filter.width) if seen.filter else 0)
    if model.depth and correlation[1] > SHARE_PAST_MEMORY:
        first = max(first, falls_to(SHARE_PAST_MEMORY))
    first = min(int(first), longest // 2)
    return first, max(falls_to(correlation[first] * max(correlation[first], LEAST_DECAY)), first + 1)
