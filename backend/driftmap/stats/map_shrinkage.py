"""Shrinkage of a map of estimates towards its neighbourhood means, its overall mean and zero."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Singles

WIDTHS = (3, 7, 21)  # cells: a box of this side is applied twice
FEWEST_CELLS = 9
# A variance depends on its own estimate, so weights would bias a mean. Only cells past this many times the
# median variance count for less.
FULL_TRUST = 3
FALSE_ALARMS = 5e-4  # the share of cells that are wrongly taken to differ from their target
LEAST_VARIANCE_LEFT = 0.005


class Shrunk(NamedTuple):
    values: Doubles
    variance: Doubles
    """The expected squared error, with the bias that shrinking brings."""
    kept: Doubles
    """``(cell, 1)``: 1 where a cell was too far from the blend to be moved, and 0 where it was moved."""


def shrink_map(
    values: Doubles,
    variance: Doubles,
    errors: Singles,
    where: NDArray[np.bool_],
    *,
    freedom: int,
    towards_zero: bool,
) -> Shrunk:
    """A convex blend of a group of terms, ``(cell, term)``, with smoother versions of itself.

    The cells are those that are true in the map ``where``. ``errors``, ``(cell, draw, term)``, are draws
    whose squares add up to the sampling variance, with its correlation in space. The blend minimises Stein's
    unbiased estimate of the squared error (Stein 1981). A cell that an F test, with ``freedom`` degrees in
    its variance, finds far from the blend keeps its own value, so that small features survive.
    """
    own = variance.mean(axis=1)
    if not own.any():
        return Shrunk(values, variance, np.zeros((len(values), 1)))
    own = np.maximum(own, 1e-6 * np.median(own[own > 0]))
    precision = 1 / np.sqrt(own)[:, None, None]
    fields = np.concatenate([values[:, None], errors], axis=1)
    trust = np.minimum(FULL_TRUST * np.median(own) / own, 1)
    moves = _moves_to_targets(fields, trust, where, towards_zero)
    if not len(moves):
        return Shrunk(values, variance, np.zeros((len(values), 1)))
    moves *= precision
    noise, of_values = errors * precision, moves[:, :, 0].reshape(len(moves), -1)
    gram, removed = of_values @ of_values.T, -np.einsum("jcdk,cdk->j", moves[:, :, 1:], noise)
    doubt = np.sqrt(2 / _independent_values(noise))  # the relative error of a sum of squares over the map
    weights = _on_simplex(gram, removed * (1 + doubt))
    move = np.tensordot(weights, moves, 1)
    total, passed = np.sum(noise**2), np.sum((noise + move[:, 1:]) ** 2)
    moved = np.sum(move[:, 1:] ** 2)
    bias = weights @ gram @ weights - moved * (1 + doubt / 2)
    left = np.clip((passed + max(bias, 0)) / total, LEAST_VARIANCE_LEFT, 1)
    kept = beyond_chance(move[:, 0], freedom)
    return Shrunk(
        values + (1 - kept) * move[:, 0] / precision[:, 0], variance * (left + (1 - left) * kept), kept
    )


def beyond_chance(standardised: Doubles, freedom: int) -> Doubles:
    """``(cell, 1)``: rises from 0, where a cell's terms just pass an F test, to 1 at twice that statistic."""
    from scipy.special import fdtri

    terms = standardised.shape[1]
    critical = fdtri(terms, terms * max(freedom, 1), 1 - FALSE_ALARMS)
    return np.clip(np.mean(standardised**2, axis=1, keepdims=True) / critical - 1, 0, 1)


def _moves_to_targets(
    fields: Doubles, trust: Doubles, where: NDArray[np.bool_], towards_zero: bool
) -> Doubles:
    """``(target, *fields.shape)``: from the fields to zero, to their mean, and to their smoothed copies."""
    levels = [np.zeros(fields.shape[1:])] if towards_zero else []
    if len(fields) > 1:
        levels.append(np.average(fields, axis=0, weights=trust))
    widths = [width for width in WIDTHS if width < 2 * max(where.shape) and len(fields) >= FEWEST_CELLS]
    moves = np.empty((len(levels) + len(widths), *fields.shape))
    smoothed = (_smooth(fields, trust, where, width) for width in widths)  # one at a time: maps may be large
    for move, target in zip(moves, chain(levels, smoothed), strict=True):
        np.subtract(target, fields, out=move)
    return moves


def _smooth(fields: Doubles, trust: Doubles, where: NDArray[np.bool_], width: int) -> Doubles:
    from scipy.ndimage import uniform_filter

    def blur(by_cell: Doubles) -> Doubles:
        grid = np.zeros((by_cell.shape[1], *where.shape), np.float32)
        grid[:, where] = by_cell.T
        for _ in range(2):
            uniform_filter(grid, (0, width, width), grid, mode="constant")
        return grid[:, where].T

    flat = fields.reshape(len(fields), -1)
    size = np.abs(flat).max() or 1.0  # single precision then holds any units
    return (size * (blur(flat * (trust / size)[:, None]) / blur(trust[:, None]).astype(float))).reshape(
        fields.shape
    )


def _independent_values(noise: Doubles) -> float:
    """How many independent values a map holds: two independent draws have a squared cosine of its inverse."""
    draws = noise.swapaxes(0, 1).reshape(noise.shape[1], -1)
    products = draws @ draws.T
    sizes, apart = np.outer(np.diag(products), np.diag(products)), ~np.eye(len(draws), dtype=bool)
    overlap = np.sum(products[apart] ** 2)
    return float(np.clip(sizes[apart].sum() / overlap, 1, draws.shape[1])) if overlap else 1.0


def _on_simplex(gram: Doubles, linear: Doubles) -> Doubles:
    """Minimise ``w' gram w - 2 w' linear`` over weights that are at least 0 and add up to at most 1."""
    from scipy.optimize import nnls

    size = len(gram)
    unit = np.sqrt(np.diag(gram) + 1e-9 * max(np.abs(linear).max(), 1))
    root = np.linalg.cholesky(gram / np.outer(unit, unit) + 1e-9 * np.eye(size)).T * unit
    target = np.linalg.solve(root.T, linear)
    heavy = 100 * max(np.abs(target).max(), np.sqrt(np.abs(linear).max()), 1)
    system = np.block([[root, np.zeros((size, 1))], [np.full((1, size + 1), heavy)]])
    weights = nnls(system, np.append(target, heavy), maxiter=100 * size)[0][:size]
    return weights / max(1, weights.sum())
