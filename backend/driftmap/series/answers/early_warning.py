"""Early warning: a test of the indicators' trends against the model's own surrogates.

A trend is the generalised least-squares slope over the overlapping windows. It is divided by its
delete-a-block jackknife error (Kuensch 1989) and ranked among those of the model's surrogates (Dakos et al.
2008, PNAS 105). So divided, it is nearly pivotal: one indicator's test keeps its level while another changes.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.parameters import Parameters, Seed
from driftmap.series.answers.indicators import INDICATORS, Blocks, Windows, jackknife_error
from driftmap.series.answers.sampling import Members, Record, over_surrogates

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

SLIGHT_TREND = 0.2  # of the variance
TOO_COARSE = 0.2  # a lag-1 autocorrelation
COARSE_STEP = 0.3  # of the model's shortest time scale
LEVEL = 0.05
RATE_TRENDS = {-1: "falls: the drift weakens", 0: "shows no trend", 1: "rises: the drift strengthens"}
NOISE_TRENDS = {-1: "grows quieter", 0: "shows no trend", 1: "grows louder"}


class WarningOptions(Parameters):
    """The options of a series model's ``early_warning``."""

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


def early_warning(model: "Questions", asked: WarningOptions) -> xr.Dataset:
    """Each indicator at the ends of the windows, and the test of its trend on ``indicator``."""
    record, labels = Record.of(model), model.labels
    blocks = Blocks(record, asked.window, asked.detrend)
    model = _without_trend(model, record, blocks.slow_mean(record.values))

    def studentised(values: Doubles) -> Doubles:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.nan_to_num(np.divide(*windows.trends(windows.indicators(values))))

    with np.errstate(invalid="ignore", divide="ignore"):
        windows = Windows(model, record, blocks, asked.window)
        found = windows.indicators(record.values)
    if not np.isfinite(found).all():
        raise InputError("In some window the series is constant or mostly gaps. Widen the window.", "window")
    null = np.array(over_surrogates(_coarsened(model), record, studentised, asked.members, asked.seed))
    p_values, signs = _ranked(studentised(record.values), null)
    found = found[: len(INDICATORS)]
    (slopes, errors), curves, doubts = windows.trends(found), found[:, 0], jackknife_error(found)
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
    rate, noise, variance, _ = signs * (p_values <= LEVEL)
    cautions = _cautions(model, curves[3], in_step=rate * noise > 0 and not variance)
    words = {"verdict": _verdict(rate, noise), "notes": " ".join(cautions)}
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


def _coarsened(model: "Questions") -> "Questions":
    """With the fewest substeps that follow its curves: a pivotal test needs no exact rate."""
    if model.observation.filter:  # a time mean is taken over the substeps
        return model
    drift, noise = (np.gradient(table, model.states) for table in (model.drift_table, model.diffusion_table))
    fastest = np.max(np.abs(drift) + noise**2) + (model.jumps.rate if model.jumps else 0)
    return replace(
        model, substeps=int(np.clip(np.ceil(fastest * model.step / COARSE_STEP), 1, model.substeps))
    )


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
    drift, loudness = RATE_TRENDS[int(rate)], NOISE_TRENDS[int(noise)]
    return f"The restoring rate {drift}. The noise {loudness}. Each is tested at the {LEVEL:.0%} level."


def _cautions(model: "Questions", correlation: Doubles, in_step: bool) -> Iterator[str]:
    if in_step:
        yield "Both move while the variance does not, which a change in the record's smoothing also causes."
    if np.median(correlation) < TOO_COARSE:
        yield "Neighbouring values are hardly correlated, so the rate is poorly told from the noise."
    if model.stable_states().size > 1:
        yield "With several stable states the rate includes switching between them, which noise speeds up."
