"""Sparse linear regression: stepwise selection of terms by BIC (Schwarz 1978), from sums of products.

Each move is priced with the sweep operator (Goodnight 1979, The American Statistician 33), so none refits.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles

COLLINEAR = 1e-10  # of a term's sum of squares, left after the others have explained it
EXACT = 1e-14  # of the response's sum of squares: less than this is rounding


class Selection(NamedTuple):
    """The least-squares fit of the terms that were kept. The others have zero coefficient and covariance."""

    kept: NDArray[np.bool_]
    coefficients: Doubles
    covariance: Doubles
    residual_variance: float

    @property
    def standard_errors(self) -> Doubles:
        return np.sqrt(np.diag(self.covariance))


def select_terms(
    gram: Doubles,
    cross: Doubles,
    squares: float,
    count: float,
    forced: Iterable[int] = (),
    penalty: float | Doubles | None = None,
) -> Selection:
    """Minimise ``n log(RSS) + penalty`` for each term kept, given ``X'X``, ``X'y``, ``y'y`` and ``n``.

    The default penalty, ``log n``, is BIC's. It may differ between terms. Terms are added, dropped and
    exchanged while that helps, starting once from the ``forced`` terms and once from all. The standard errors
    are those of ordinary least squares with independent residuals, given the selection.
    """
    products = np.block([[gram, cross[:, None]], [cross, squares]])
    scale = np.sqrt(np.where(np.diag(products) > 0, np.diag(products), 1))
    free = ~np.isin(np.arange(cross.size), list(forced))
    prices = np.broadcast_to(np.log(count) if penalty is None else penalty, cross.shape) / count
    least = _Regression(products / np.outer(scale, scale), np.zeros(cross.size, bool), prices)
    least = least.with_terms(np.flatnonzero(~free), count)
    starts = (least, least.with_terms(np.flatnonzero(free), count))
    best = min((start.improved(free, count) for start in starts), key=_Regression.cost)
    kept, factors = best.kept, scale[-1] / scale[:-1]
    variance = max(best.swept[-1, -1], 0) / max(count - kept.sum(), 1)
    covariance = -variance * best.swept[:-1, :-1] * np.outer(kept * factors, kept * factors)
    return Selection(kept, kept * factors * best.swept[:-1, -1], covariance + 0.0, variance * scale[-1] ** 2)


class _Regression(NamedTuple):
    """Normalised sums of products, with the response last, swept on the terms that are kept."""

    swept: Doubles
    kept: NDArray[np.bool_]
    prices: Doubles

    def cost(self) -> float:
        return float(np.log(max(self.swept[-1, -1], EXACT)) + self.prices[self.kept].sum())

    def toggled(self, term: int | np.integer) -> "_Regression":
        column, kept = self.swept[term], self.kept.copy()
        swept = self.swept - np.outer(column, column) / column[term]
        swept[term] = swept[:, term] = column / abs(column[term])
        swept[term, term], kept[term] = -1 / column[term], not kept[term]
        return _Regression(swept, kept, self.prices)

    def addable(self, count: float) -> NDArray[np.bool_]:
        """A term must be new information, and the residuals must keep half of their degrees of freedom."""
        return ~self.kept & (np.diag(self.swept)[:-1] > COLLINEAR) & (self.kept.sum() < count / 2)

    def with_terms(self, terms: Iterable[int], count: float) -> "_Regression":
        fit = self
        for term in terms:
            fit = fit.toggled(term) if fit.addable(count)[term] else fit
        return fit

    def best_move(self, free: NDArray[np.bool_], count: float) -> "_Regression":
        """With the one term added or dropped that lowers the cost most, or raises it least."""
        movable = np.flatnonzero(free & (self.kept | self.addable(count)))
        if not movable.size:
            return self
        left = self.swept[-1, -1] - self.swept[movable, -1] ** 2 / np.diag(self.swept)[movable]
        costs = np.log(np.maximum(left, EXACT)) + np.where(self.kept, -self.prices, self.prices)[movable]
        return self.toggled(movable[costs.argmin()])

    def improved(self, free: NDArray[np.bool_], count: float) -> "_Regression":
        fit, noticeable = self, 1e-6 / count
        while True:
            moved = fit.best_move(free, count)
            if moved.cost() > fit.cost() - noticeable:
                exchanges = [
                    fit.toggled(term).best_move(free, count) for term in np.flatnonzero(free & fit.kept)
                ]
                moved = min([fit, *exchanges], key=_Regression.cost)
            if moved.cost() > fit.cost() - noticeable:
                return fit
            fit = moved
