"""Regressions of many cells at once on the sums of their classes, with each block's influence."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices
from driftmap.fields.local.design import leverage

LOG_SCALE_PRIOR = 0.5  # the standard deviation of a coefficient before any data; it matters only in gaps
RATE_PRIOR = 0.3
ITERATIONS = 15
ROUGHLY, CONVERGED = 0.03, 0.005  # the last step, without a start and with one
LARGEST_PULL = 5  # one class cannot raise a log variance by more in one iteration


class RegressionFit(NamedTuple):
    coefficients: Doubles
    """``(cell, term)``."""
    influence: Doubles
    """``(cell, block, term)``: each block's part of the sampling error. Their squares add to its variance."""
    inflation: Doubles
    """How many times the cell's gaps raise its worst variance, beyond what its smaller count does."""

    @property
    def variance(self) -> Doubles:
        return np.einsum("cbk,cbk->ck", self.influence, self.influence)


class ClassRegression:
    """``terms`` is ``(class, term)``, and the classes of block ``b`` run from ``edges[b]`` to the next."""

    def __init__(self, terms: Doubles, sizes: Doubles, edges: Indices) -> None:
        self.terms, self.sizes, self.edges = terms, sizes, edges
        self._by_term = np.ascontiguousarray(terms.T)
        self.unabsorbed = 1 - leverage(terms, sizes, edges)
        self.complete = self._inverse(2 * sizes[None], self._penalty(LOG_SCALE_PRIOR))
        # Each block's classes, padded to one length with terms of 0.
        self.members = edges[:-1, None] + np.arange(np.diff(edges).max())
        inside = self.members < edges[1:, None]
        self.members[~inside] = 0
        self.terms_by_block = terms[self.members] * inside[..., None]

    def log_scale(self, squares: Doubles, counts: Doubles, start: Doubles | None = None) -> RegressionFit:
        """The logarithm of a standard deviation, by Fisher scoring of a gamma regression with a log link.

        ``squares`` and ``counts`` are ``(cell, class)`` (McCullagh and Nelder 1989, chapter 8).
        """
        penalty = self._penalty(LOG_SCALE_PRIOR)
        inverse = self.complete if (counts == self.sizes).all() else self._inverse(2 * counts, penalty)
        total = counts.sum(axis=1).clip(1)
        level = np.log(squares.sum(axis=1).clip(1e-300) / total) / 2
        coefficients = np.zeros((len(squares), self.terms.shape[1])) if start is None else start.copy()
        coefficients[:, 0] -= 0 if start is None else level
        # Relative to the cell's own level, single precision holds any units, and its exponential is quick.
        relative = (squares * np.exp(-2 * level)[:, None]).astype(np.float32)
        terms, sizes = self.terms.astype(np.float32), counts.astype(np.float32)
        most = LARGEST_PULL * np.maximum(sizes, total[:, None] / 50, dtype="f4")
        for _ in range(ITERATIONS):
            pull = (-2 * coefficients).astype(np.float32) @ terms.T
            np.exp(np.minimum(pull, 40, out=pull), out=pull)
            pull *= relative
            pull -= sizes
            limited = np.minimum(pull, most)
            step = (inverse @ (limited @ terms - penalty * coefficients)[..., None])[..., 0]
            coefficients += step.clip(-1, 1)
            if np.abs(step).max(initial=0) < (ROUGHLY if start is None else CONVERGED):
                break
        coefficients[:, 0] += level
        complete = np.diag(self.complete[0]) * self.sizes.sum()
        inflation = (np.diagonal(inverse, axis1=1, axis2=2) * total[:, None] / complete).max(axis=1)
        return RegressionFit(coefficients, self._influence(pull, inverse), inflation)

    def slope(self, xx: Doubles, xy: Doubles) -> RegressionFit:
        """Weighted least squares of ``y`` on the terms times ``x``, from sums in units of the noise."""
        inverse = self._inverse(xx, self._penalty(RATE_PRIOR))
        coefficients = (inverse @ (xy @ self.terms)[..., None])[..., 0]
        influence = self._influence(xy - xx * (coefficients @ self.terms.T), inverse)
        return RegressionFit(coefficients, influence, np.ones(len(xx)))

    def gram(self, weights: Doubles) -> Doubles:
        """``(..., term, term)``: the terms' products, summed with weights on ``(..., class)``."""
        return (self._by_term * weights[..., None, :]) @ self.terms

    def _penalty(self, prior: float) -> Doubles:
        return np.append(1e-6, np.full(self.terms.shape[1] - 1, prior**-2))

    def _inverse(self, weights: Doubles, penalty: Doubles) -> NDArray[Any]:
        gram = self.gram(weights)
        # Where one class has next to no noise, its weight would round the penalty away.
        floor = 1e-10 * gram[:, :1, :1] * np.eye(penalty.size)
        return np.linalg.inv(gram + np.diag(penalty) + floor)

    def _influence(self, residuals: NDArray[Any], inverse: Doubles) -> Doubles:
        scores = residuals[:, self.members].swapaxes(0, 1) @ self.terms_by_block
        return scores.swapaxes(0, 1) @ (inverse / np.sqrt(self.unabsorbed))
