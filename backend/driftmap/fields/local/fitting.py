"""From a tile's series to each cell's own estimates, and from all of those to the shrunk coefficients."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Indices, Singles
from driftmap.core.threads import map_in_threads
from driftmap.fields.local.cell_fit import Anomalies, CellDynamics, CellFitter, is_balanced
from driftmap.fields.local.design import BOUND_SEASONS, LocalDesign
from driftmap.fields.local.regression import RegressionFit
from driftmap.fields.local.screening import moments_at_bound
from driftmap.fields.local.shape import SharedCurves
from driftmap.stats.map_shrinkage import Shrunk, beyond_chance, shrink_map

FEWEST_INCREMENTS = 3
VALUES_AT_ONCE = 2**21  # fewer, and threads would queue for the interpreter between short calls
CELLS_BY_DRAWS = 2**15
FEWEST_DRAWS = 3
LARGE_MAP = 2**18  # cells: shrinking several such maps at once would take too much memory
STEADY = 1.5  # times the typical cell's: the most that a slow term's sampling variance is taken to be


def draws_for(design: LocalDesign, cells: int) -> int:
    """How many draws of the sampling error are kept. A large map needs few, since its cells repeat them."""
    return min(design.blocks, max(FEWEST_DRAWS, CELLS_BY_DRAWS // cells))


def fit_cells(fitter: CellFitter, curves: SharedCurves, series: Singles, draws: int) -> Arrays:
    """Arrays with a row for each of the series, and ``at_bound`` with one for each that has a bound."""

    def fit(some: Singles) -> Arrays:
        cells = fitter.anomalies(some)
        return cell_arrays(fitter.design, cells, fitter.dynamics(cells, curves), draws)

    return a_few_at_a_time(fit, series)


def a_few_at_a_time(fit: Callable[..., Arrays], *series: Singles) -> Arrays:
    """Fit the cells of one or more variables in groups that stay in the cache."""
    at_once = max(1, VALUES_AT_ONCE // (len(series) * series[0].shape[1]))
    starts = range(0, max(1, len(series[0])), at_once)
    parts = [fit(*(each[at : at + at_once] for each in series)) for at in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def cell_arrays(design: LocalDesign, cells: Anomalies, dynamics: CellDynamics, draws: int) -> Arrays:
    at_bound = moments_at_bound(cells.values, cells.bounds, design.bound_seasons, BOUND_SEASONS)
    found: Arrays = {
        "spread": cells.spread,
        "scale": cells.scale,
        "offset": dynamics.offset,
        "count": cells.increments,
        "set_aside": cells.set_aside,
        "bounds": cells.bounds,
        "at_bound": at_bound.astype(np.float32),
        "balanced": is_balanced(dynamics.noise) & is_balanced(cells.mean) & (cells.scale > 0),
    }
    for name, estimate in {"mean": cells.mean, "rate": dynamics.rate, "noise": dynamics.noise}.items():
        found |= with_errors(name, estimate, draws)
    return found


def with_errors(name: str, estimate: RegressionFit, draws: int) -> Arrays:
    """An estimate's coefficients, their variance, and draws of their sampling error."""
    blocks = estimate.influence.shape[1]
    # The blocks' influences add up to 0, so they are merged with random signs.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], blocks)
    merge = (np.arange(blocks) % draws == np.arange(draws)[:, None]) * signs
    errors = (merge @ estimate.influence).astype(np.float32)
    return {name: estimate.coefficients, f"{name}_variance": estimate.variance, f"{name}_errors": errors}


def shrink_cells(design: LocalDesign, cells: Arrays, where: NDArray[np.bool_]) -> Arrays:
    """The cells' arrays with the mean, rate and noise shrunk. ``where`` maps the cells."""
    balanced, among = cells["balanced"], where.copy()
    among[where] = balanced
    groups = {"mean": design.mean_groups, "rate": design.cycle_groups, "noise": design.noise_groups}
    shrunk = {name: values for name, values in cells.items() if not name.endswith("_errors")}
    shrunk |= {name + part: cells[name + part].copy() for name in groups for part in ("", "_variance")}
    if not balanced.any():
        return shrunk

    freedom = design.blocks - 1

    def is_slow(name: str, terms: Indices) -> bool:
        return name == "noise" and bool(terms[0] >= design.cycle_groups.size)

    def shrink(job: tuple[str, Indices]) -> Shrunk:
        name, terms = job
        values, variance, errors = (
            cells[name + part][..., terms][balanced] for part in ("", "_variance", "_errors")
        )
        if not is_slow(name, terms):
            return shrink_map(values, variance, errors, among, freedom=freedom, towards_zero=terms[0] > 0)
        # A sudden change leaves residuals that would pass for sampling error, and so hide itself.
        per_step = variance.mean(axis=1) * cells["count"][balanced]
        share = np.minimum(STEADY * np.median(per_step) / per_step.clip(1e-300), 1)[:, None]
        variance, errors = variance * share, errors * np.sqrt(share)[:, None]
        found = shrink_map(values, variance, errors, among, freedom=freedom, towards_zero=True)
        return found._replace(
            kept=beyond_chance(values / np.sqrt(variance.mean(axis=1, keepdims=True).clip(1e-300)), freedom)
        )

    jobs = [(name, np.flatnonzero(own == group)) for name, own in groups.items() for group in np.unique(own)]
    jobs = jobs[1:]  # a cell keeps its own mean, or its drift would not average to its increments
    changed = np.zeros((balanced.sum(), 1))
    outcomes = map(shrink, jobs) if where.size > LARGE_MAP else map_in_threads(shrink, jobs)
    for (name, terms), found in zip(jobs, outcomes, strict=True):
        place = np.ix_(balanced, terms)
        shrunk[name][place], shrunk[f"{name}_variance"][place] = found.values, found.variance
        changed = np.maximum(changed, found.kept) if is_slow(name, terms) else changed
    # Where the noise has plainly changed, the course of that change needs all the slow terms.
    place = np.ix_(balanced, np.arange(design.cycle_groups.size, design.noise_groups.size))
    for name in ("noise", "noise_variance"):
        shrunk[name][place] += changed * (cells[name][place] - shrunk[name][place])
    return shrunk
