"""From the cells' sums to the scores, and to one sentence of them."""

from typing import Any

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.core.labels import label, synthetic_mark
from driftmap.core.tiles import on_grid
from driftmap.fields.checking.scoring import DD, EE, LOG_LIKELIHOOD, MODELS, ZZ, D, L, N, Scorer, Z
from driftmap.stats.climatology import WHOLE_YEAR

UNIT_SIZE = (0.8, 1.25)
FEWEST_FOR_A_SPREAD = 30  # increments: with so many, chance alone puts 8% of spreads outside the unit size
MARKED_FALL = 0.1  # of the variance explained, from fitted to held-out time

EXPLAINED = "Share of the increments' variance explained"
LIKELIHOOD = "Mean log-likelihood in held-out time"
SPREAD = "Spread of the standardised increments"


def as_scores(scorer: Scorer, sums: Arrays) -> xr.Dataset:
    """``sums["cell"]`` are positions in a flattened map of the scorer's data."""
    data, by_season, held_out = scorer.data, sums["in_sample"], sums["held_out"]
    in_sample, grid = by_season.sum(axis=1), data.dims[1:]

    def mapped(dims: tuple[str, ...], values: Doubles, words: str) -> Any:
        return (*dims, *grid), on_grid(data, sums["cell"], values), label(words, "1") | synthetic_mark(data)

    spreads, judged = _spread(by_season, FEWEST_FOR_A_SPREAD), "cells and seasons"
    if not scorer.seasons or np.isnan(spreads).all():
        spreads, judged = _spread(in_sample, FEWEST_FOR_A_SPREAD), "cells"
    of_unit_size = ((spreads >= UNIT_SIZE[0]) & (spreads <= UNIT_SIZE[1])).sum()
    overall = {
        "explained": ("model", _explained(held_out, 0), f"{EXPLAINED} in held-out time"),
        "log_likelihood": ("model", _log_likelihood(held_out.sum(axis=0)), LIKELIHOOD),
        "held_out_spread": ("model", _spread(held_out.sum(axis=0)), f"{SPREAD} in held-out time"),
        "explained_in_sample": ((), _explained(in_sample, 0), f"{EXPLAINED} in the fitted times"),
        "spread": ((), _spread(in_sample.sum(axis=0)), SPREAD),
        "unit_share": (
            (),
            _ratio(of_unit_size, np.isfinite(spreads).sum()),
            f"Share of {judged} with a spread of {UNIT_SIZE[0]} to {UNIT_SIZE[1]}",
        ),
    }
    variables = {name: (dims, values, label(words, "1")) for name, (dims, values, words) in overall.items()}
    variables |= {
        "explained_by_cell": mapped(("model",), _explained(held_out, ()), f"{EXPLAINED} in held-out time"),
        "log_likelihood_by_cell": mapped(("model",), _log_likelihood(held_out), LIKELIHOOD),
        "spread_by_cell": mapped((), _spread(in_sample), SPREAD),
    }
    coords: dict[Any, Any] = {"model": list(MODELS)} | {dim: data[dim].variable for dim in grid}
    if scorer.seasons:
        variables["spread_by_season"] = mapped(("season",), _spread(by_season), SPREAD)
        coords["season"] = list(scorer.seasons)
    tested = int(held_out[:, 0, N].sum())
    clock = scorer.clock
    partial_year = scorer.seasons and clock.steps[scorer.trained - 1] + 1 <= WHOLE_YEAR * (clock.year or 0)
    attrs = {
        "held_out": dates.extent(data["time"][scorer.trained :]) if tested else "",
        "held_out_increments": tested,
        "cells": int(np.count_nonzero(in_sample[:, N])),
        "values_set_aside": int(sums["set_aside"].sum()),
        "judged": judged,
        "unseen_seasons": int(bool(tested and partial_year)),
    }
    return xr.Dataset(variables, coords, attrs | synthetic_mark(data))


def sentence(scores: xr.Dataset, sample: str = "") -> str:
    """The scores in plain words. ``sample`` says what part of the record they are from."""
    seen, (unseen, plain, _) = scores["explained_in_sample"].item(), scores["explained"].values
    if np.isnan(seen):
        return f"The fit cannot be checked, because no cell has increments that vary{sample}."
    caveat = "; both trained on under a year" if scores.attrs["unseen_seasons"] else ""
    variance = "of the increments' variance"
    held_out = f"in held-out time (a seasonal AR(1): {_share(plain)}{caveat})"
    if np.isnan(unseen):
        drift = f"{_share(seen)} {variance} in the fitted times, with too little data to test it on others"
    elif seen - max(unseen, 0) > MARKED_FALL:
        drift = f"{_share(seen)} {variance} in the fitted times but {_share(unseen)} {held_out}"
    else:
        drift = f"{_share(unseen)} {variance} {held_out}"
    share, spread, noise = scores["unit_share"].item(), scores["spread"].item(), ""
    if scores.attrs["cells"] > 1 and not np.isnan(share):
        noise = f", and the diffusion fits the residuals in {share:.0%} of {scores.attrs['judged']}"
    elif not np.isnan(spread):
        noise = f", and the residuals are {spread:.2f} times the size that the diffusion gives"
    return f"The drift explains {drift}{noise}{sample}."


def _share(explained: float) -> str:
    return "none" if not explained >= 0.005 else f"{explained:.0%}"


def _ratio(above: Any, below: Any) -> Doubles:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 0)


def _explained(sums: Doubles, over: int | tuple[()]) -> Doubles:
    """``1 - sum(e^2) / sum((d - mean d)^2)``, with each cell's own mean."""
    variation = sums[..., DD] - sums[..., D] ** 2 / sums[..., N].clip(1)
    variation[variation < 1e-12 * sums[..., DD]] = 0  # only rounding
    return 1 - _ratio(sums[..., EE].sum(axis=over), variation.sum(axis=over))


def _log_likelihood(sums: Doubles) -> Doubles:
    return _ratio(sums[..., LOG_LIKELIHOOD], sums[..., L])


def _spread(sums: Doubles, fewest: int = 1) -> Doubles:
    return np.sqrt(_ratio(sums[..., ZZ], sums[..., Z] * (sums[..., Z] >= fewest)))
