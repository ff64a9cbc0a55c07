"""Ridge regression of several equations on the same terms, from sums over blocks of time.

Penalties maximise the marginal likelihood, by the updates of MacKay (1992, Neural Computation 4, 415). Each
equation has its own weights and penalties, so arrays are on ``(equation, term)``.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import equal_parts
from driftmap.core.arrays import Doubles

BLOCKS = 5
SUPPORT = 4.0  # the held-out gain, in log-likelihood times 2, that a part of the model must bring
FREE, BARRED = 1e-9, 1e30  # the penalties of a term that is not shrunk, and of one that is left out
EXACT = 1e-12  # of the response's sum of squares: less than this is rounding
GROUP_ROUNDS, LINK_ROUNDS = 6, 3
LINK_FREEDOM = 2  # a link's scale leans on its groups' as if on this many coefficients


class Sums(NamedTuple):
    """``X'WX``, ``X'Wy`` and ``y'Wy``, each on ``(block, equation, ...)``, and the number of rows."""

    gram: Doubles
    cross: Doubles
    squares: Doubles
    rows: int

    @classmethod
    def of(cls, terms: Doubles, responses: Doubles, weights: Doubles | None = None) -> "Sums":
        """``terms`` is ``(row, term)``. ``responses`` and ``weights`` are ``(row, equation)``."""
        blocks, size = blocks_of(len(terms)), terms.shape[1]
        gram = np.empty((BLOCKS, responses.shape[1], size, size))
        for each, rows in zip(gram, blocks, strict=True):
            if weights is None:
                each[:] = terms[rows].T @ terms[rows]
            else:
                for equation, root in enumerate(np.sqrt(weights[rows].T)):
                    scaled = terms[rows] * root[:, None]
                    each[equation] = scaled.T @ scaled
        weighted = responses if weights is None else responses * weights
        cross = np.array([weighted[rows].T @ terms[rows] for rows in blocks])
        return cls(
            gram, cross, np.array([(weighted[rows] * responses[rows]).sum(0) for rows in blocks]), len(terms)
        )

    def first(self, terms: int) -> "Sums":
        return self._replace(gram=self.gram[..., :terms, :terms], cross=self.cross[..., :terms])

    def only(self, terms: NDArray[np.intp]) -> "Sums":
        return self._replace(gram=self.gram[..., terms[:, None], terms], cross=self.cross[..., terms])

    def solve(self, penalties: Doubles) -> "Posterior":
        return _posterior(self.gram.sum(0), self.cross.sum(0), self.squares.sum(0), self.rows, penalties)

    def without_each_block(self, penalties: Doubles) -> Doubles:
        """The coefficients ``(block, equation, term)`` of the fits that leave a block out."""
        gram = _penalised(self.gram.sum(0), penalties) - self.gram
        return np.linalg.solve(gram, (self.cross.sum(0) - self.cross)[..., None])[..., 0]

    def errors(self, penalties: Doubles) -> Doubles:
        """Each equation's squared errors, with every block predicted from the others."""
        return _residual_squares(self.gram, self.cross, self.squares, self.without_each_block(penalties)).sum(
            0
        )

    def deviance(self, penalties: Doubles) -> float:
        """``n log`` of those errors, summed over the equations. Less is better."""
        return float(self.rows * np.log(self.errors(penalties)).sum())


class Posterior(NamedTuple):
    coefficients: Doubles
    covariance: Doubles
    noise: Doubles
    """Each equation's residual variance."""
    determined: Doubles
    """From 0 to 1: how far the data, and not the penalty, sets each coefficient."""


def blocks_of(rows: int) -> list[slice]:
    return equal_parts(slice(0, rows), BLOCKS)


def own_and_others(variables: int, kinds: list[int]) -> NDArray[np.intp]:
    """Groups for runs of one term a variable. In runs of kind k, an equation's own is 2k, the rest 2k + 1."""
    return np.hstack([2 * kind + 1 - np.eye(variables, dtype=np.intp) for kind in kinds])


def group_penalties(sums: Sums, groups: NDArray[np.intp], shrink: bool | None = True) -> Doubles:
    """One penalty for each group of coefficients, over all the equations. Group 0 is not shrunk."""
    totals = sums.gram.sum(0), sums.cross.sum(0), sums.squares.sum(0), sums.rows
    penalties = np.where((groups > 0) & bool(shrink), 10.0, FREE)
    for _ in range(GROUP_ROUNDS if shrink else 0):
        fit = _posterior(*totals, penalties)
        signal = np.bincount(groups.ravel(), (fit.coefficients**2 / fit.noise[:, None]).ravel())
        wanted = np.bincount(groups.ravel(), fit.determined.ravel()) / signal.clip(1e-300)
        penalties = np.where(groups > 0, wanted.clip(FREE, 1e6 * sums.rows)[groups], FREE)
    return penalties


def link_penalties(sums: Sums, penalties: Doubles) -> Doubles:
    """Rescale the penalties of each effect and cause together, so that a strong link is shrunk less.

    The terms are runs of one for each variable. The scales have a conjugate prior around 1.
    """
    totals = sums.gram.sum(0), sums.cross.sum(0), sums.squares.sum(0), sums.rows
    size, shrunk, scaled = len(penalties), penalties > FREE, penalties

    def by_link(values: Doubles) -> Doubles:
        return (values * shrunk).reshape(size, -1, size).sum(axis=1) + LINK_FREEDOM

    for _ in range(LINK_ROUNDS if shrunk.any() else 0):
        fit = _posterior(*totals, scaled)
        scales = by_link(fit.determined) / by_link(penalties * fit.coefficients**2 / fit.noise[:, None])
        scaled = np.where(shrunk, penalties * np.tile(scales, penalties.shape[1] // size), FREE)
    return scaled


def _posterior(gram: Doubles, cross: Doubles, squares: Doubles, rows: int, penalties: Doubles) -> Posterior:
    inverse = np.linalg.inv(_penalised(gram, penalties))
    coefficients = np.matvec(inverse, cross) * (penalties < BARRED)
    determined = (1 - penalties * np.diagonal(inverse, axis1=1, axis2=2)).clip(0)
    noise = _residual_squares(gram, cross, squares, coefficients) / (rows - determined.sum(1)).clip(1)
    return Posterior(coefficients, inverse * noise[:, None, None], noise, determined)


def _penalised(gram: Doubles, penalties: Doubles) -> Doubles:
    return gram + penalties[..., None] * np.eye(penalties.shape[-1])


def _residual_squares(gram: Doubles, cross: Doubles, squares: Doubles, coefficients: Doubles) -> Doubles:
    explained = np.vecdot(coefficients, 2 * cross - np.matvec(gram, coefficients))
    return np.maximum(squares - explained, EXACT * squares + 1e-300)
