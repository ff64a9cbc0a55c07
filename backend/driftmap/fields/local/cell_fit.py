"""Each cell's climatology, spread, rate and noise from its own series, given the shared curves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Classes, Doubles, Indices, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.fields.local.design import LocalDesign
from driftmap.fields.local.evaluating import LOGARITHMS
from driftmap.fields.local.regression import ClassRegression, RegressionFit
from driftmap.fields.local.screening import find_bounds
from driftmap.fields.local.shape import SharedCurves, Tabulated, nearest
from driftmap.stats.climatology import fit_terms, project, subtract_terms
from driftmap.stats.screening import set_wild_values_aside
from driftmap.stats.shrinkage import shrink_groups

GAP_RIDGE = 1e-4
VALUES_PER_MEAN_TERM = 4  # a cell with fewer gets only its mean
# No increment may count for more than this many typical ones, or for a twentieth of its cell's.
HEAVIEST_INCREMENT, HEAVIEST_SHARE = 64, 0.05


class Anomalies(NamedTuple):
    """What does not depend on the shared curves. ``values`` and ``anomalies`` are ``(cell, time)``."""

    values: Singles
    anomalies: Singles
    mean: RegressionFit
    bounds: Singles
    set_aside: Indices
    spread: Doubles
    """The coefficients of the logarithm of the anomaly's standard deviation."""
    rough_rate: Doubles
    scale: Doubles
    """The noise of one step, in units of the spread."""
    increments: Doubles

    @property
    def cap(self) -> Doubles:
        """The most that one squared increment counts for, in variances."""
        return np.maximum(HEAVIEST_INCREMENT, HEAVIEST_SHARE * self.increments)


class CellDynamics(NamedTuple):
    rate: RegressionFit
    noise: RegressionFit
    offset: Doubles


class CellFitter:
    def __init__(self, design: LocalDesign) -> None:
        self.design = design
        self.cycle = ClassRegression(design.cycle_terms, design.class_sizes, design.class_edges)
        self.noise = ClassRegression(design.noise_terms, design.class_sizes, design.class_edges)

    def anomalies(self, series: Singles) -> Anomalies:
        """Wild values of ``series`` are made missing."""
        design, cells = self.design, len(series)
        set_aside, bounds = set_wild_values_aside(series), find_bounds(series)
        anomalies = series.copy()
        mean = self._remove_climatology(anomalies)
        n, yy, yd, dd = _plain_sums(series, anomalies, bounds, *design.runs, design.class_sizes.size)
        spread = self.spread(yy, n)
        count, (yy, yd, dd) = n.sum(axis=1), (sums.sum(axis=1) for sums in (yy, yd, dd))
        rate = np.divide(-yd, yy, out=np.zeros(cells), where=yy > 0)
        scale = np.sqrt(np.divide(dd + rate * yd, yy, out=np.zeros(cells), where=yy > 0).clip(0))
        return Anomalies(series, anomalies, mean, bounds, set_aside, spread, rate, scale, count)

    def spread(self, squares: Doubles, counts: Doubles) -> Doubles:
        """The coefficients of its logarithm, from the anomalies' sums over classes, ``(cell, class)``."""
        fit = self.cycle.log_scale(squares, counts)
        steadied = shrink_groups(fit.coefficients, fit.variance, self.design.cycle_groups, caution=1)
        return np.where(is_balanced(fit)[:, None], steadied, fit.coefficients)

    def spreads(self, cells: Anomalies) -> Singles:
        """``(cell, class)``."""
        return np.exp((cells.spread @ self.design.cycle_terms.T).clip(*LOGARITHMS)).astype(np.float32)

    def dynamics(self, cells: Anomalies, curves: SharedCurves) -> CellDynamics:
        design, spreads = self.design, self.spreads(cells)
        by_cell = np.array([cells.rough_rate, cells.scale, cells.cap], np.float32)
        sums = _weighted_sums(
            cells.values, cells.anomalies, cells.bounds, *design.runs, spreads, by_cell, *curves.tables
        )
        # The kernel works in units of each class's spread.
        n, (yy, ye, ee), shift = sums[0], sums[1:4] * np.float64(spreads) ** 2, sums[4] * spreads

        def squares(rate: Doubles) -> Doubles:
            return (ee + rate * (2 * ye + rate * yy)).clip(0)

        noise = self.noise.log_scale(squares(cells.rough_rate[:, None]), n)
        weight = np.exp(-2 * (noise.coefficients @ design.noise_terms.T).clip(*LOGARITHMS))
        rate = self.cycle.slope(weight * yy, -weight * ye)
        noise = self.noise.log_scale(squares(rate.coefficients @ design.cycle_terms.T), n, noise.coefficients)
        count = cells.increments.clip(1)
        fitted = design.mean_groups.size + design.cycle_groups.size + design.noise_groups.size
        noise.coefficients[:, 0] -= np.log1p(-np.minimum(fitted / count, 0.5)) / 2
        rate.coefficients[:, 0] -= self.rate_bias(1 - rate.coefficients[:, 0], count)
        return CellDynamics(rate, noise, -shift.sum(axis=1) / count)

    def _remove_climatology(self, series: Singles) -> RegressionFit:
        design, terms, zero = self.design, self.design.mean_terms, np.zeros(len(series), np.float32)
        coefficients = fit_terms(series, terms, ridge=GAP_RIDGE)
        sparse = _valid_counts(series) < VALUES_PER_MEAN_TERM * len(terms)
        coefficients[sparse] = np.pad(fit_terms(series[sparse], terms[:1]), ((0, 0), (0, len(terms) - 1)))
        subtract_terms(series, terms, coefficients)
        scores, counts = project(series, terms, zero, design.block_edges)
        influence = scores / counts.clip(1)[:, None, None] / np.sqrt(1 - design.mean_leverage)
        return RegressionFit(coefficients, influence, np.where(sparse, np.inf, 1))

    def rate_bias(self, phi: Doubles, count: Doubles) -> Doubles:
        """A fitted climatology takes some of an AR(1)'s slow variation, so the rate comes out too high.

        Each term at frequency ``w`` adds ``(1 - phi^2) (cos w - phi) / (1 - 2 phi cos w + phi^2) / n``, and
        the regression ``2 phi / n``. For a constant alone that is Kendall's (1954) ``(1 + 3 phi) / n``.
        """
        phi, cosines = phi.clip(-0.999, 0.999)[:, None], self.design.mean_cosines
        by_term = (1 - phi**2) * (cosines - phi) / (1 - 2 * phi * cosines + phi**2)
        return np.minimum((by_term.sum(axis=1) + 2 * phi[:, 0]) / count, (1 - phi[:, 0]) / 2)


def is_balanced(estimate: RegressionFit) -> NDArray[np.bool_]:
    """Whether a cell has seen enough of every season and period for its terms to be shrunk one by one."""
    return estimate.inflation < 2


@kernel()
def _valid_counts(series: Singles) -> Indices:
    counts = np.zeros(len(series), np.int64)
    for cell in range(len(series)):
        values, count = series[cell], np.int32(0)
        for n in range(values.size):
            count += np.int32(values[n] == values[n])
        counts[cell] = count
    return counts


@kernel(fastmath=VECTOR_MATH)
def _plain_sums(
    values: Singles, anomalies: Singles, bounds: Singles, edges: Indices, classes: Classes, size: int
) -> Doubles:
    """``(4, cell, class)``: the count, and the sums of ``y y``, ``y dy`` and ``dy dy``."""
    sums = np.zeros((4, len(values), size))
    for cell in range(len(values)):
        low, high = bounds[cell]
        for run, group in enumerate(classes):
            if group < 0:
                continue
            x, y = values[cell, edges[run] : edges[run + 1]], anomalies[cell, edges[run] :]
            count = yy = yd = dd = 0.0
            for n in range(x.size):
                change = y[n + 1] - y[n]
                free = (change == change) & ~((x[n] >= low) & (x[n] <= high))
                now, step = np.float64(y[n] if free else 0), np.float64(change if free else 0)
                count += 1.0 if free else 0.0
                yy, yd, dd = yy + now * now, yd + now * step, dd + step * step
            for index, total in enumerate((count, yy, yd, dd)):
                sums[index, cell, group] += total
    return sums


@kernel(fastmath=VECTOR_MATH)
def _weighted_sums(
    values: Singles,
    anomalies: Singles,
    bounds: Singles,
    edges: Indices,
    classes: Classes,
    spreads: Singles,
    by_cell: Singles,
    g: Tabulated,
    h: Tabulated,
    k: Tabulated,
) -> Doubles:
    """``(5, cell, class)``: the count, the weighted sums of ``z z``, ``z e`` and ``e e``, and ``scale g``'s.

    The weight is ``1 / (h k)^2``.
    ``e = dz - scale g(z)`` is the part of the increment that the rate and the noise must explain.
    """
    sums, zero, one = np.zeros((5, *spreads.shape)), np.float32(0), np.float32(1)
    work = np.zeros((4, values.shape[1]), np.float32)
    work[0], work[1], work[2] = g.values[0], h.values[0], k.values[0]
    bends = [(curve.values != curve.values[0]).any() for curve in (g, h, k)]
    for cell in range(len(values)):
        (low, high), (rate, scale, cap) = bounds[cell], by_cell[:, cell]
        per_scale = one / max(scale, np.float32(1e-6))
        for run in range(classes.size if bends[0] or bends[1] else 0):
            y, standardised = anomalies[cell, edges[run] : edges[run + 1]], work[3, edges[run] :]
            per_spread = one / spreads[cell, classes[run]]
            for n in range(y.size):
                standardised[n] = y[n] * per_spread
        for index, curve in enumerate((g, h, k)):
            if bends[index]:
                nearest(curve, work[3] if index < 2 else values[cell], work[index])
        for run, group in enumerate(classes):
            if group < 0:
                continue
            x, y = values[cell, edges[run] : edges[run + 1]], anomalies[cell, edges[run] :]
            per_spread = one / spreads[cell, group]
            of_g, of_h, of_k = work[0, edges[run] :], work[1, edges[run] :], work[2, edges[run] :]
            count = zz = ze = ee = shifts = zero
            for n in range(x.size):
                change = y[n + 1] - y[n]
                free = (change == change) & ~((x[n] >= low) & (x[n] <= high))
                z = y[n] * per_spread if free else zero
                shift = scale * of_g[n] if free else zero
                e = change * per_spread - shift if free else zero
                size = max(max(z * z, ((e + rate * z) * per_scale) ** 2), cap)
                weight = cap / (size * (of_h[n] * of_k[n]) ** 2)
                count += one if free else zero
                zz, ze, ee, shifts = (
                    zz + weight * z * z,
                    ze + weight * z * e,
                    ee + weight * e * e,
                    shifts + shift,
                )
            for index, total in enumerate((count, zz, ze, ee, shifts)):
                sums[index, cell, group] += total
    return sums
