"""What ties two local models together: a seasonal VAR(1)'s cross terms, and the correlation of the noises.

With ``u`` and ``v`` the two anomalies at a cell, the first variable's drift over one step gains
``coupling(season) v``, and the second's likewise. Each is fitted to the residuals of the variable's own local
model, jointly with the change of its rate. So a coupling that shrinks to 0 leaves that model as it was.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Classes, Doubles, Indices, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.fields.local.cell_fit import Anomalies, CellFitter
from driftmap.fields.local.design import LocalDesign
from driftmap.fields.local.evaluating import LOGARITHMS, Curves
from driftmap.fields.local.fitting import cell_arrays, with_errors
from driftmap.fields.local.regression import RATE_PRIOR, ClassRegression, RegressionFit
from driftmap.fields.local.shape import SharedCurves, look_up

COUPLING_PRIOR = 1.0  # the standard deviation of its annual mean, in spreads per spread, before any data
RIDGE = 1e-6  # of each sum of squares, for variables that are proportional
LEAST_UNSHARED = 0.05  # of an anomaly's variance: with less, the first-order bias means nothing
STRONGEST_CORRELATION = 0.99999
SCORING_STEPS = 3
BALANCED_SHARE = 0.5  # of a season's due part of the cell's increments


_Class = tuple[np.float32, np.float32, np.float32, np.float32, np.float32, np.float32]
"""A cell's two bounds, and its ``by_class`` in one class."""


class _Variable(NamedTuple):
    """A variable and its local model, as the kernels take them."""

    values: Singles
    anomalies: Singles
    bounds: Singles
    by_class: Singles
    """``(4, cell, class)``: 1 over the spread, the unit of ``g``, the rate, and 1 over the noise."""


class _Equation(NamedTuple):
    """One variable's regression."""

    coupled: _Variable
    """With the rate and the noise that go with the coupling."""
    unit: Doubles
    """Its anomaly's spread over the other's, which is the unit of ``coupling``."""
    coupling: RegressionFit
    rate_per_coupling: Doubles
    """``(cell, term, term)``."""
    noise_change: Doubles
    """``(cell, term)``: what it adds to the logarithm of the noise."""
    increments: Doubles
    """``(cell, class)``."""
    likeness: Doubles
    """The correlation of the two anomalies."""


class PairRegression(ClassRegression):
    def two_slopes(self, sums: Doubles) -> tuple[Doubles, RegressionFit, Doubles]:
        """Weighted least squares of ``r`` on the terms times ``a`` and times ``b``.

        ``sums`` are those of ``aa``, ``ab``, ``bb``, ``ar`` and ``br``. Gives the coefficients of ``a``, the
        estimate for ``b``, and the regression of ``b``'s terms on ``a``'s (Frisch and Waugh 1933).
        """
        aa, ab, bb, ar, br = sums
        terms, size = self.terms, self.terms.shape[1]
        own, cross, other = map(self.gram, sums[:3])
        gram = np.block([[own, cross], [cross, other]])
        penalty = np.tile(self._penalty(RATE_PRIOR), 2)
        penalty[size] = COUPLING_PRIOR**-2
        gram += np.diag(penalty) + RIDGE * gram * np.eye(2 * size)
        inverse = np.linalg.inv(gram)
        both = (inverse @ np.hstack([ar @ terms, br @ terms])[..., None])[..., 0]
        of_a, of_b = both[:, :size] @ terms.T, both[:, size:] @ terms.T
        influence = self._influence(ar - aa * of_a - ab * of_b, inverse[:, :size, size:])
        influence += self._influence(br - ab * of_a - bb * of_b, inverse[:, size:, size:])
        estimate = RegressionFit(both[:, size:], influence, np.ones(len(aa)))
        return both[:, :size], estimate, np.linalg.solve(gram[:, :size, :size], cross)

    def correlation(self, uu: Doubles, vv: Doubles, uv: Doubles) -> RegressionFit:
        """Fisher's ``z = artanh(rho)``, by Fisher scoring of ``E[uv] = rho (uu + vv) / 2``."""
        size = (uu + vv) / 2
        overall = uv.sum(axis=1) / size.sum(axis=1).clip(1e-30)
        z = np.arctanh(overall.clip(-STRONGEST_CORRELATION, STRONGEST_CORRELATION))[:, None]
        for _ in range(SCORING_STEPS):
            rho = np.tanh(z).clip(-STRONGEST_CORRELATION, STRONGEST_CORRELATION)
            estimate = self.slope(size, size * np.arctanh(rho) + (uv - rho * size) / (1 - rho**2))
            z = z + (estimate.coefficients @ self.terms.T - z).clip(-1, 1)
        return estimate


class PairFitter:
    def __init__(self, design: LocalDesign) -> None:
        self.design, self.own = design, CellFitter(design)
        self.cycle = PairRegression(design.cycle_terms, design.class_sizes, design.class_edges)

    def fit(self, curves: list[SharedCurves], draws: int, *series: Singles) -> Arrays:
        """Each variable's arrays, with ``_x`` or ``_y`` after their names, and the correlation's."""
        design, pair = self.design, [self.own.anomalies(each) for each in series]
        own = [
            cell_arrays(design, cells, self.own.dynamics(cells, shared), draws)
            for cells, shared in zip(pair, curves, strict=True)
        ]
        equations = [self._equation(pair[n], pair[1 - n], own[n], curves[n]) for n in (0, 1)]
        count, correlation = self._correlation(equations, curves, pair[0].cap)
        found = with_errors("correlation", correlation, draws)
        together = count.sum(axis=1) > 0
        together[~together] = np.isfinite(series[0][~together] + series[1][~together]).any(axis=1)
        found |= {"together": together, "correlation_balanced": self._is_balanced(count)}
        for n, (axis, arrays, equation) in enumerate(zip("xy", own, equations, strict=True)):
            arrays |= with_errors("coupling", equation.coupling, draws)
            arrays["coupling"][:, 0] -= self._coupling_bias(own[n], own[1 - n], equation, correlation)
            arrays["noise"][:, : design.cycle_groups.size] += equation.noise_change
            arrays |= {
                "coupling_balanced": self._is_balanced(equation.increments) & (equation.unit > 0),
                "coupling_unit": equation.unit,
                "rate_per_coupling": equation.rate_per_coupling.astype(np.float32),
            }
            found |= {f"{name}_{axis}": values for name, values in arrays.items()}
        return found

    def _equation(self, cells: Anomalies, other: Anomalies, own: Arrays, curves: SharedCurves) -> _Equation:
        design, terms = self.design, self.design.cycle_terms
        spread, others = (np.exp(each.spread[:, 0].clip(*LOGARITHMS)) for each in (cells, other))
        unit = np.where((cells.scale > 0) & (other.scale > 0), spread / others, 0)
        per_noise = (
            np.exp(-(own["noise"] @ design.noise_terms.T).clip(*LOGARITHMS)) * (cells.scale > 0)[:, None]
        )
        spreads = self.own.spreads(cells)
        by_class = np.array(
            [1 / spreads, cells.scale[:, None] * spreads, own["rate"] @ terms.T, per_noise], "f4"
        )
        variable = _Variable(cells.values, cells.anomalies, cells.bounds, by_class)
        by_cell = np.array([unit, 1 / spread, cells.cap], np.float32)
        sums = _cross_sums(variable, curves.tables, other.anomalies, *design.runs, by_cell)
        sums[:, ~np.isfinite(sums).all(axis=(0, 2))] = 0
        aa, ab, bb, ar, br, rr, count = sums
        of_own, coupling, rate_per_coupling = self.cycle.two_slopes(sums[:5])
        a, b = of_own @ terms.T, coupling.coefficients @ terms.T
        left = (rr - a * (2 * ar - a * aa - 2 * b * ab) - b * (2 * br - b * bb)).clip(0)
        total = count.sum(axis=1).clip(1)
        noise_change = self.cycle.log_scale(left, rr).coefficients
        noise_change[:, 0] -= np.log1p(-np.minimum(terms.shape[1] / total, 0.5)) / 2
        noise_change[(unit == 0) | (rr.sum(axis=1) < 1)] = 0
        likeness = ab.sum(axis=1) / np.sqrt(aa.sum(axis=1) * bb.sum(axis=1)).clip(1e-30)
        by_class[2] -= a
        by_class[3] *= np.exp(-(noise_change @ terms.T).clip(-20, 20))
        return _Equation(variable, unit, coupling, rate_per_coupling, noise_change, count, likeness)

    def _correlation(
        self, equations: list[_Equation], curves: list[SharedCurves], caps: Doubles
    ) -> tuple[Doubles, RegressionFit]:
        """Each class's count of increments in which both variables move freely, and the fit to those."""
        (x, y), terms = equations, self.design.cycle_terms.T
        couplings = np.array(
            [each.unit[:, None] * each.coupling.coefficients @ terms for each in (x, y)], "f4"
        )
        tables = curves[0].tables, curves[1].tables
        sums = _noise_sums(
            x.coupled, y.coupled, tables, couplings, *self.design.runs, caps.astype(np.float32)
        )
        sums[:, ~np.isfinite(sums).all(axis=(0, 2))] = 0
        return sums[0], self.cycle.correlation(*sums[1:])

    def _coupling_bias(
        self, own: Arrays, other: Arrays, equation: _Equation, noise: RegressionFit
    ) -> Doubles:
        """A fitted climatology biases a VAR(1)'s cross terms too, if the two persistences ``phi`` differ.

        To first order in weak coupling it is ``(r s^2 f(phi) - rho s s' f(phi')) / (1 - r^2)``. ``f`` is the
        rate's bias over ``1 - phi^2``, ``s`` the noise over the spread, ``r`` and ``rho`` the correlations of
        the anomalies and of the noises, and a prime marks the other variable.
        """
        count, r = equation.increments.sum(axis=1).clip(1), equation.likeness

        def part(of: Arrays) -> Doubles:
            phi = (1 - of["rate"][:, 0]).clip(-0.999, 0.999)
            return own["scale"] * of["scale"] * self.own.rate_bias(phi, count) / (1 - phi**2)

        bias = r * part(own) - np.tanh(noise.coefficients[:, 0]) * part(other)
        return np.where(equation.unit > 0, bias / np.maximum(1 - r**2, LEAST_UNSHARED), 0)

    def _is_balanced(self, count: Doubles) -> NDArray[np.bool_]:
        """Whether a cell has seen enough of every season for its terms to be shrunk one by one."""
        size, total = self.design.cycle_groups.size, count.sum(axis=1)
        gram = self.cycle.gram(count)
        complete = self.cycle.gram(self.cycle.sizes) / self.cycle.sizes.sum()
        seen, due = (
            np.diagonal(np.linalg.inv(each + RIDGE * np.eye(size)), axis1=-2, axis2=-1)
            for each in (gram / total.clip(1)[:, None, None], complete)
        )
        return (BALANCED_SHARE * seen < due).all(axis=1) & (total > 2 * size)


@kernel(fastmath=VECTOR_MATH)
def _standardised(
    x: np.float32, y: np.float32, after: np.float32, here: _Class, curves: Curves
) -> tuple[bool, np.float32, np.float32]:
    """Whether a step is free, and its residual over the noise, and 1 over the noise."""
    low, high, per_spread, unit_of_g, rate, per_noise = here
    change, z = after - y, y * per_spread
    precision = per_noise / (look_up(curves[1], z) * look_up(curves[2], x))
    residual = (change + rate * y - unit_of_g * look_up(curves[0], z)) * precision
    return (change == change) & ~((x >= low) & (x <= high)), residual, precision


@kernel(fastmath=VECTOR_MATH)
def _class_of(own: _Variable, cell: int, group: int) -> _Class:
    terms = own.by_class
    low, high = own.bounds[cell, 0], own.bounds[cell, 1]
    return (
        low,
        high,
        terms[0, cell, group],
        terms[1, cell, group],
        terms[2, cell, group],
        terms[3, cell, group],
    )


@kernel(fastmath=VECTOR_MATH)
def _cross_sums(
    own: _Variable, curves: Curves, others: Singles, edges: Indices, classes: Classes, by_cell: Singles
) -> Doubles:
    """``(7, cell, class)``: the sums of ``aa, ab, bb, ar, br, rr``, and the count.

    ``a`` and ``b`` are the two anomalies and ``r`` the residual, all over the noise.
    """
    sums, zero, one = np.zeros((7, *own.by_class.shape[1:])), np.float32(0), np.float32(1)
    for cell in range(len(others)):
        unit, per_typical, cap = by_cell[:, cell]
        for run, group in enumerate(classes):
            if group < 0:
                continue
            start, here = edges[run], _class_of(own, cell, group)
            x, y, other = (
                own.values[cell, start : edges[run + 1]],
                own.anomalies[cell, start:],
                others[cell, start:],
            )
            aa = ab = bb = ar = br = rr = count = zero
            for n in range(x.size):
                free, r, q = _standardised(x[n], y[n], y[n + 1], here, curves)
                beside = other[n] * unit
                free &= beside == beside
                a, b, r = y[n] * q if free else zero, beside * q if free else zero, r if free else zero
                size = max((y[n] * here[2]) ** 2, (beside * per_typical) ** 2) if free else zero
                weight = cap / max(size, max(r * r, cap))
                aa, ab, bb = aa + weight * a * a, ab + weight * a * b, bb + weight * b * b
                ar, br, rr = ar + weight * a * r, br + weight * b * r, rr + weight * r * r
                count += one if free else zero
            for index, total in enumerate((aa, ab, bb, ar, br, rr, count)):
                sums[index, cell, group] += total
    return sums


@kernel(fastmath=VECTOR_MATH)
def _noise_sums(
    first: _Variable,
    second: _Variable,
    curves: tuple[Curves, Curves],
    couplings: Singles,
    edges: Indices,
    classes: Classes,
    caps: Singles,
) -> Doubles:
    """``(4, cell, class)``: the count, and ``uu``, ``vv`` and ``uv`` of the coupled model's residuals."""
    sums, zero, one = np.zeros((4, *couplings.shape[1:])), np.float32(0), np.float32(1)
    curves_x, curves_y = curves
    for cell, cap in enumerate(caps):
        for run, group in enumerate(classes):
            if group < 0:
                continue
            start, of_x, of_y = edges[run], _class_of(first, cell, group), _class_of(second, cell, group)
            x, a = first.values[cell, start : edges[run + 1]], first.anomalies[cell, start:]
            y, b = second.values[cell, start:], second.anomalies[cell, start:]
            coupling_x, coupling_y = couplings[0, cell, group], couplings[1, cell, group]
            count = uu = vv = uv = zero
            for n in range(x.size):
                x_free, r, p = _standardised(x[n], a[n], a[n + 1], of_x, curves_x)
                y_free, s, q = _standardised(y[n], b[n], b[n + 1], of_y, curves_y)
                free = x_free & y_free & (p > 0) & (q > 0)
                u = r - p * coupling_x * b[n] if free else zero
                v = s - q * coupling_y * a[n] if free else zero
                weight = cap / max(max(u * u, v * v), cap)
                count += one if free else zero
                uu, vv, uv = uu + weight * u * u, vv + weight * v * v, uv + weight * u * v
            for index, total in enumerate((count, uu, vv, uv)):
                sums[index, cell, group] += total
    return sums
