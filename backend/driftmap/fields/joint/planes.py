"""Local linear regression of two variables' increments on both values, on a mesh of knots.

Each knot ``(x0, y0)`` fits the plane ``c + c1 (x - x0) + c2 (y - y0)`` to the states that touch it, and takes
the residual variance (Fan and Gijbels 1996, *Local Polynomial Modelling and Its Applications*). Between knots
these are interpolated, which keeps a linear drift exact and a variance positive.
"""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import kernel
from driftmap.fields.binning.states import assign_states, count_edges, state_index

# Sums over a state of products of 1, the values x and y (less their middle knots) and the increments p and q.
N, X, Y, XX, XY, YY, P, XP, YP, PP, Q, XQ, YQ, QQ = range(14)
SUMS = 14
# What is known at a knot.
MEAN_X, MEAN_Y, VARIANCE_X, VARIANCE_Y, COUNT = range(5)
# Sums of the standardised residuals u and v.
RESIDUAL_COUNT, U, V, UU, VV, UV = range(6)

PRIOR_INCREMENTS = 4.0  # the weight of the whole window, so that an empty corner takes the overall fit
FEWEST_FOR_A_SLOPE = 12
VARIANCE_ERROR = 6  # a variance's squared relative error, times its count, with room for heavy tails
RIDGE = 1e-6
LARGEST_RESIDUAL = 8.0


@kernel()
def add_to_states(
    x: Singles, y: Singles, groups: Indices, knots: Singles, sums: Doubles, extremes: Singles
) -> None:
    """Add each step to ``sums[group, state of x, state of y]``, unless its group is negative."""
    across, along = np.empty(x.shape[1], np.uint32), np.empty(x.shape[1], np.uint32)
    index_x, index_y = state_index(knots[0], x.size), state_index(knots[1], y.size)
    middle_x, middle_y = _middle(knots[0]), _middle(knots[1])
    for step in range(groups.size):
        if groups[step] < 0:
            continue
        assign_states(x[step], index_x, across)
        assign_states(y[step], index_y, along)
        target = sums[groups[step]]
        low_x, high_x, low_y, high_y = extremes[0, 0], extremes[0, 1], extremes[1, 0], extremes[1, 1]
        for cell in range(across.size):
            now_x, now_y = x[step, cell], y[step, cell]
            p, q = np.float64(x[step + 1, cell]) - now_x, np.float64(y[step + 1, cell]) - now_y
            if abs(p) + abs(q) < np.inf:
                a, b, i, j = now_x - middle_x, now_y - middle_y, across[cell], along[cell]
                terms = (1.0, a, b, a * a, a * b, b * b, p, a * p, b * p, p * p, q, a * q, b * q, q * q)
                for k in range(SUMS):
                    target[i, j, k] += terms[k]
                low_x, high_x = min(low_x, now_x), max(high_x, now_x)
                low_y, high_y = min(low_y, now_y), max(high_y, now_y)
        extremes[0, 0], extremes[0, 1], extremes[1, 0], extremes[1, 1] = low_x, high_x, low_y, high_y


@kernel()
def _middle(knots: Singles) -> float:
    return np.float64(knots[count_edges(knots) // 2])


@kernel()
def fit_planes(pooled: Doubles, centred_on: Singles, knots: Singles) -> Singles:
    """``(window, quantity, knot of x, knot of y)``. ``centred_on`` are the knots that made the sums."""
    states = pooled.shape[1]
    table = np.full((len(pooled), 5, states + 1, states + 1), np.nan, np.float32)
    whole, near, centres = np.empty(SUMS), np.empty(SUMS), np.empty((2, states + 1, states + 1))
    last_x, last_y = count_edges(knots[0]) - 1, count_edges(knots[1]) - 1
    for row in range(len(pooled)):
        _add_states(pooled[row], 0, states, 0, states, whole)
        if whole[N] <= 3:
            continue
        for i in range(last_x + 1):
            for j in range(last_y + 1):
                _add_states(pooled[row], i - 1, i + 1, j - 1, j + 1, near)
                table[row, COUNT, i, j] = near[N]
                for k in range(SUMS):
                    near[k] += whole[k] * PRIOR_INCREMENTS / whole[N]
                a, b = knots[0, i] - _middle(centred_on[0]), knots[1, j] - _middle(centred_on[1])
                table[row, MEAN_X, i, j], table[row, VARIANCE_X, i, j] = _plane(near, P, a, b)
                table[row, MEAN_Y, i, j], table[row, VARIANCE_Y, i, j] = _plane(near, Q, a, b)
                centres[0, i, j] = near[X] / near[N] + _middle(centred_on[0])
                centres[1, i, j] = near[Y] / near[N] + _middle(centred_on[1])
        for quantity in (VARIANCE_X, VARIANCE_Y):
            variances, counts = table[row, quantity], table[row, COUNT]
            for j in range(last_y + 1):
                _extrapolate_to_knots(variances[: last_x + 1, j], centres[0, :, j], counts[:, j], knots[0])
            for i in range(last_x + 1):
                _extrapolate_to_knots(variances[i, : last_y + 1], centres[1, i], counts[i], knots[1])
    return table


@kernel()
def _extrapolate_to_knots(variances: Singles, centres: Doubles, counts: Singles, knots: Singles) -> None:
    """Extrapolate variances from their samples' centres, which in the tails lie well inside the knots.

    The difference ``r`` between neighbours is shrunk by the James-Stein factor ``max(0, 1 - var(r) / r^2)``.
    """
    measured, last = variances.copy(), variances.size - 1
    for k in range(last + 1):
        other = k + 1 if k == 0 or (k < last and knots[k] > centres[k]) else k - 1
        apart = centres[other] - centres[k]
        if min(counts[k], counts[other]) >= FEWEST_FOR_A_SLOPE and apart * (other - k) > 0:
            rise = np.float64(measured[other]) - measured[k]
            sampling = VARIANCE_ERROR * np.float64(measured[k]) ** 2 / min(counts[k], counts[other])
            rise *= 1 - sampling / rise**2 if rise**2 > sampling else 0
            moved = measured[k] + rise * (knots[k] - centres[k]) / apart
            variances[k] = max(moved, 0.7 * measured[k])


@kernel()
def _add_states(sums: Doubles, first_i: int, stop_i: int, first_j: int, stop_j: int, total: Doubles) -> None:
    total.fill(0)
    for i in range(max(first_i, 0), min(stop_i, len(sums))):
        for j in range(max(first_j, 0), min(stop_j, len(sums))):
            for k in range(SUMS):
                total[k] += sums[i, j, k]


@kernel()
def _plane(sums: Doubles, increment: int, a: float, b: float) -> tuple[float, float]:
    """The least-squares plane of one increment at ``(a, b)``, and the variance about it."""
    n = sums[N]
    mean_x, mean_y, mean = sums[X] / n, sums[Y] / n, sums[increment] / n
    xx, yy = sums[XX] / n - mean_x**2, sums[YY] / n - mean_y**2
    xy = (sums[XY] / n - mean_x * mean_y) * (1 - RIDGE)  # two proportional variables share their slope
    xd, yd = sums[increment + 1] / n - mean_x * mean, sums[increment + 2] / n - mean_y * mean
    if not xx > 1e-12 * sums[XX] / n:
        xx, xy, xd = 1.0, 0.0, 0.0
    if not yy > 1e-12 * sums[YY] / n:
        yy, xy, yd = 1.0, 0.0, 0.0
    determinant = xx * yy - xy * xy
    slope_x, slope_y = (yy * xd - xy * yd) / determinant, (xx * yd - xy * xd) / determinant
    residual = max(0.0, sums[increment + 3] / n - mean**2 - slope_x * xd - slope_y * yd)
    own = n - PRIOR_INCREMENTS
    parameters = 3 * own / (own + PRIOR_INCREMENTS)
    return mean + slope_x * (a - mean_x) + slope_y * (b - mean_y), residual * n / (n - parameters)


@kernel()
def interpolate(x: Singles, y: Singles, knots: Singles, table: Singles) -> Singles:
    """``table[row, quantity]`` at that row of ``x`` and ``y``, as ``(quantity, row, cell)``.

    It is bilinear between ``knots[row]`` and level beyond them. One row of both may serve every row.
    """
    mapped = np.empty((table.shape[1], *x.shape), np.float32)
    across, along = np.empty(x.shape[1], np.uint32), np.empty(x.shape[1], np.uint32)
    right, up = np.empty(x.shape[1], np.float32), np.empty(x.shape[1], np.float32)
    width = np.uint32(table.shape[3])
    for row in range(len(x)):
        own = min(row, len(table) - 1)
        _locate(x[row], knots[own, 0], across, right)
        _locate(y[row], knots[own, 1], along, up)
        for quantity in range(table.shape[1]):
            at, out = table[own, quantity].reshape(-1), mapped[quantity, row]
            for cell in range(out.size):
                if np.isnan(right[cell]):
                    out[cell] = np.nan
                    continue
                k = np.uint32(across[cell] * width + along[cell])
                low = at[k] + up[cell] * (at[k + np.uint32(1)] - at[k])
                high = at[k + width] + up[cell] * (at[k + width + np.uint32(1)] - at[k + width])
                out[cell] = low + right[cell] * (high - low)
    return mapped


@kernel()
def _locate(values: Singles, knots: Singles, states: NDArray[np.uint32], shares: Singles) -> None:
    """Each value's state, and how far along it lies, which is NaN for a missing value."""
    assign_states(values, state_index(knots, values.size), states)
    for i in range(values.size):
        low, high = knots[states[i]], knots[states[i] + np.uint32(1)]
        share = (values[i] - low) / (high - low if high > low else np.float32(1))
        shares[i] = np.float32(0) if share < 0 else np.float32(1) if share > 1 else share


@kernel()
def add_residuals(
    x: Singles,
    y: Singles,
    fitted: Singles,
    halves: Indices,
    periods: Indices,
    tiles: Indices,
    edges: Singles,
    sums: tuple[Doubles, Doubles, Singles, Singles, Singles],
) -> None:
    """Add standardised residuals up by half of the record and by period, state and cell.

    The last two of ``sums`` count how the periods and the tiles of cells are spread over the states.
    """
    by_period, by_state, by_cell, period_states, tile_states = sums
    across, along = np.empty(x.shape[1], np.uint32), np.empty(x.shape[1], np.uint32)
    index_x, index_y = state_index(edges[0], x.size), state_index(edges[1], y.size)
    for step in range(halves.size):
        half, period = halves[step], periods[step]
        if half < 0:
            continue
        assign_states(x[step], index_x, across)
        assign_states(y[step], index_y, along)
        for cell in range(across.size):
            u = x[step + 1, cell] - x[step, cell] - fitted[MEAN_X, step, cell]
            v = y[step + 1, cell] - y[step, cell] - fitted[MEAN_Y, step, cell]
            u, v = u / np.sqrt(fitted[VARIANCE_X, step, cell]), v / np.sqrt(fitted[VARIANCE_Y, step, cell])
            farthest = abs(u) + abs(v)
            if farthest < np.inf:
                if farthest > 2 * LARGEST_RESIDUAL:  # an outlier keeps its direction and loses its weight
                    u = np.float32(u * 2 * LARGEST_RESIDUAL / farthest)
                    v = np.float32(v * 2 * LARGEST_RESIDUAL / farthest)
                state = across[cell] * (edges.shape[1] - 1) + along[cell]
                terms = (np.float32(1), u, v, u * u, v * v, u * v)
                for k in range(6):
                    by_period[half, period, k] += terms[k]
                    by_state[half, state, k] += terms[k]
                    by_cell[half, cell, k] += terms[k]
                period_states[period, state] += 1
                tile_states[tiles[cell], state] += 1
