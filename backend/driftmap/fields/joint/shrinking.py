"""Shrinkage of a coupling or a correlation, which is often the same everywhere, or absent."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.local.design import LocalDesign
from driftmap.stats.climatology import orthonormalise
from driftmap.stats.map_shrinkage import FULL_TRUST, shrink_map
from driftmap.stats.shrinkage import shrink_groups

DOUBTED, BELIEVED = 4, 10  # an effect's power, in units of its expected squared error
HIGHEST_DEGREE, FEWEST_FOR_A_SURFACE = 2, 30


def shrink_cycle(design: LocalDesign, cells: Arrays, name: str, where: NDArray[np.bool_]) -> Doubles:
    """The cycle terms of ``cells[name]``, ``(cell, term)``. ``where`` maps the cells.

    A cell that gaps or ice hide a season from has no terms that stand alone, so they shrink together.
    """
    groups = design.cycle_groups
    shrunk = shrink_groups(cells[name], cells[f"{name}_variance"], np.ones_like(groups))
    balanced, among = cells[f"{name}_balanced"] & cells[f"{name}_variance"].all(axis=1), where.copy()
    if not balanced.any():
        return shrunk
    among[where] = balanced
    values, variance, errors = (cells[name + part][balanced] for part in ("", "_variance", "_errors"))
    # A cell's terms share one level of error. Its own variance for each is so noisy that chance would pass
    # for a pattern.
    relative = variance / np.median(variance, axis=0)
    level = relative.mean(axis=1, keepdims=True)
    variance = level * (variance / level).mean(axis=0)
    for group in np.unique(groups):
        terms = groups == group
        shrunk[np.ix_(balanced, terms)] = _surface_and_pattern(
            values[:, terms], variance[:, terms], errors[..., terms], among, design.blocks - 1
        )
    return shrunk


def _surface_and_pattern(
    values: Doubles, variance: Doubles, errors: Singles, where: NDArray[np.bool_], freedom: int
) -> Doubles:
    """A trend surface, plus the shrunk departures from it. Each part counts if it stands out of its error.

    The surface takes the broad gradients, which smoothing would flatten at the map's edges.
    """
    own, surface = variance.mean(axis=1), np.zeros_like(values)
    trust = np.minimum(FULL_TRUST * np.median(own) / own, 1)
    for terms in _polynomials(where, trust / trust.mean()):
        found, error = (np.tensordot(terms * trust / trust.sum(), each, 1) for each in (values, errors))
        share = _firm_threshold(np.sum(found**2), np.sum(error**2))
        surface += share * terms.T @ found
        errors = errors - np.tensordot(terms.T, error, 1).astype(np.float32)
        values = values - terms.T @ found
    if len(values) == 1:
        return surface
    pattern = shrink_map(values, variance, errors, where, freedom=freedom, towards_zero=True)
    moved = (1 - pattern.kept[:, 0]) / own
    share = _firm_threshold(*(moved @ each.sum(axis=1) for each in (pattern.values**2, pattern.variance)))
    return surface + np.maximum(share, pattern.kept) * pattern.values


def _polynomials(where: NDArray[np.bool_], weights: Doubles) -> list[Doubles]:
    """For each degree, its ``(term, cell)`` in the row and the column, orthonormal under the weights."""
    row, column = ((index - index.mean()) / max(np.ptp(index), 1) for index in np.nonzero(where))
    highest = HIGHEST_DEGREE if row.size >= FEWEST_FOR_A_SURFACE else 0
    powers = np.array([(n, degree - n) for degree in range(highest + 1) for n in range(degree + 1)])
    plain = row ** powers[:, :1] * column ** powers[:, 1:]
    transform, kept = orthonormalise(plain * np.sqrt(weights), floor=1e-6)
    degrees = powers[kept].sum(axis=1)
    return [transform[degrees == degree] @ plain for degree in np.unique(degrees)]


def _firm_threshold(power: float, error: float) -> float:
    """The share that is kept of an effect: none of a weak one, and all of a strong one."""
    return float(np.clip((power / max(error, 1e-300) - DOUBTED) / (BELIEVED - DOUBTED), 0, 1))
