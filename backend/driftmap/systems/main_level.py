"""Fitting the main level: the linear operator with its seasonal cycle, and then sparse quadratic terms."""

from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles, Indices
from driftmap.stats.selection import select_terms
from driftmap.systems.dynamics import Drift, products
from driftmap.systems.regression import (
    BARRED,
    FREE,
    SUPPORT,
    Posterior,
    Sums,
    group_penalties,
    link_penalties,
    own_and_others,
)

REACH_MARGIN = 0.15  # of the observed range, on each side
CANDIDATES, PROMISING = 12, 2.3  # an equation's best products are tried if one has this t-value alone
MIDPOINT_ROUNDS = 2
STRONG_LINK = 50  # a sum of squared t-values
EULER_GAIN, EULER_SHARE = 20, 0.02  # the least gain in log-likelihood times 2, in all and for each step
LARGEST_LEAK = 0.05


@dataclass(frozen=True)
class Steps:
    """The observed steps, each ``(row, ...)``. ``weights`` undo the noise's seasonal cycle."""

    states: Doubles
    increments: Doubles
    waves: Doubles
    weights: Doubles | None

    @cached_property
    def reach(self) -> Doubles:
        low, high = self.states.min(axis=0), self.states.max(axis=0)
        return np.array([low, high]) + REACH_MARGIN * np.array([low - high, high - low])

    @cached_property
    def linear_terms(self) -> Doubles:
        return (self.waves[:, :, None] * self.states[:, None]).reshape(len(self.states), -1)


@dataclass(frozen=True)
class MainLevel:
    """A regression for the drift, from which it can be fitted again without a block."""

    sums: Sums
    penalties: Doubles
    pairs: Indices
    theta: float
    reach: Doubles

    @cached_property
    def posterior(self) -> Posterior:
        return self.sums.solve(self.penalties)

    @cached_property
    def drift(self) -> Drift:
        return Drift.of(self.posterior.coefficients, self.pairs, self.theta, self.reach)

    @property
    def cost(self) -> float:
        """The Bayesian information criterion, less what all fits with these linear terms share."""
        terms = np.count_nonzero(self.penalties < BARRED)
        return float(self.sums.rows * np.log(self.posterior.noise).sum() + log(self.sums.rows) * terms)


class Product(NamedTuple):
    equation: int
    pair: tuple[int, int]
    penalty: float


def fit_linear(steps: Steps, least_harmonics: int, shrink: bool | None) -> MainLevel:
    """With each further harmonic in ``steps.waves`` for as long as held-out blocks support it."""
    size, most = steps.states.shape[1], steps.waves.shape[1] // 2
    sums = Sums.of(steps.linear_terms, steps.increments, steps.weights)
    penalties = group_penalties(
        sums, own_and_others(size, [(k + 1) // 2 for k in range(2 * most + 1)]), shrink
    )

    def cost(terms: int) -> float:
        return sums.first(terms).deviance(penalties[:, :terms]) + SUPPORT * (terms // size // 2)

    terms = min((size * (1 + 2 * harmonics) for harmonics in range(least_harmonics, most + 1)), key=cost)
    sums = sums.first(terms)
    return MainLevel(
        sums, link_penalties(sums, penalties[:, :terms]), np.empty((0, 2), int), 0.0, steps.reach
    )


def add_quadratic(steps: Steps, linear: MainLevel, forced: bool, shrink: bool | None) -> MainLevel:
    """The fit with the products that the data supports, or ``linear`` itself if there are none.

    Over a whole step, a quadratic term leaks into other equations and products. So the products are taken
    halfway along the step that the last fit predicts, and chosen again. Only data that plainly follows a
    discrete map, as Euler's scheme makes, keeps them at the step's start.
    """
    at_start = halfway = _with_products(steps, linear, linear, 0.0, forced, shrink)
    for _ in range(MIDPOINT_ROUNDS):
        if halfway is not linear:
            halfway = _with_products(steps, linear, halfway, 0.5, forced, shrink)
    margin = max(EULER_GAIN, EULER_SHARE * len(steps.states))
    return at_start if at_start.cost + margin < halfway.cost else halfway


def _with_products(
    steps: Steps, linear: MainLevel, last: MainLevel, theta: float, forced: bool, shrink: bool | None
) -> MainLevel:
    drift, count = last.drift, linear.penalties.shape[1]
    middle = drift.midpoints(steps.states, steps.waves, theta).clip(*steps.reach)
    between = drift.linear[0] - np.diag(np.diag(drift.linear[0]))
    responses = steps.increments - theta * drift.nonlinear(middle) @ between.T
    # A penalty is the noise's variance over the coefficient's, and products can explain most of the noise.
    ridge = (linear.penalties * (last.posterior.noise / linear.posterior.noise)[:, None]).clip(FREE)
    found = _choose(steps, linear, ridge, middle, responses, forced)
    if not found:
        return linear
    pairs = sorted({each.pair for each in found})
    own = np.full((len(ridge), len(pairs)), BARRED)
    for each in found:
        own[each.equation, pairs.index(each.pair)] = each.penalty if shrink else FREE
    terms = [steps.linear_terms[:, :count], np.ones(len(middle)), products(middle, np.array(pairs))]
    sums = Sums.of(np.column_stack(terms), responses, steps.weights)
    ridge = np.pad(ridge, ((0, 0), (0, 1)), constant_values=FREE)
    if not forced:
        own[sums.errors(np.hstack([ridge, own])) >= sums.first(count + 1).errors(ridge)] = BARRED
    if (own == BARRED).all():
        return linear
    used = (own < BARRED).any(axis=0)
    sums = sums.only(np.flatnonzero(np.append(np.ones(count + 1), used)))
    return MainLevel(sums, np.hstack([ridge, own[:, used]]), np.array(pairs)[used], theta, steps.reach)


def _choose(
    steps: Steps,
    linear: MainLevel,
    ridge: Doubles,
    middle: Doubles,
    responses: Doubles,
    forced: bool,
) -> list[Product]:
    """Each equation's products, given its linear terms. One costs ``log n - 2 log(its prior chance)``."""
    rows, size = middle.shape
    pairs = np.column_stack(np.triu_indices(size))
    weights = np.ones_like(responses) if steps.weights is None else steps.weights
    expected = linear.drift.linear_change(steps.states, steps.waves)
    promise = _t_values(middle, (responses - expected) * weights)[:, pairs[:, 0], pairs[:, 1]]
    best = promise.max(axis=1)
    required = forced & (best == best.max())
    prices = log(rows) - 2 * np.log(_prior_chances(linear.posterior, pairs))
    trials = {}
    for equation in np.flatnonzero((best >= PROMISING) | required).tolist():
        tried = np.argsort(prices[equation] - promise[equation] ** 2)[:CANDIDATES]
        new = np.column_stack([np.ones(rows), products(middle, pairs[tried]), responses[:, equation]])
        weighted = new * weights[:, [equation]]
        shared = steps.linear_terms[:, : ridge.shape[1]].T @ weighted
        known = linear.sums.gram[:, equation].sum(axis=0) + np.diag(ridge[equation])
        sums = new.T @ weighted - shared.T @ np.linalg.solve(known, shared)
        trials[equation] = tried, sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / sums[0, 0]
    # A product that explains less than the strongest leak over a step says nothing about continuous time.
    strongest = max((_explained(sums) for _, sums in trials.values()), default=0)
    least = min(float(np.mean(expected**2)) / 4, LARGEST_LEAK) * strongest
    return [
        Product(equation, tuple(pairs[tried[term]].tolist()), penalty)
        for equation, (tried, sums) in trials.items()
        for term, penalty in _select(sums, rows, prices[equation, tried], least, required[equation])
    ]


def _explained(sums: Doubles) -> float:
    """The response's sum of squares that all the terms together explain."""
    return float(sums[:-1, -1] @ np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1])[0])


def _select(
    sums: Doubles, rows: int, prices: Doubles, least: float, required: bool
) -> list[tuple[int, float]]:
    """The terms that pay their price and explain at least ``least``, each with its ridge penalty.

    ``sums`` holds their products, with the response last. The penalty multiplies a coefficient by about its
    posterior probability, so one that barely passes counts half.
    """
    gram, cross, squares = sums[:-1, :-1], sums[:-1, -1], sums[-1, -1]
    left = max(squares - _explained(sums), 1e-300)
    prices, alone = np.maximum(prices, rows * np.log1p(least / left)), cross**2 / np.diag(gram).clip(1e-300)
    pays = (alone > -squares * np.expm1(-prices / rows)).any()
    if not (pays or required):
        return []
    fit = select_terms(gram, cross, squares, rows, [] if pays else [int(alone.argmax())], prices)
    variances = np.diag(fit.covariance)[fit.kept].clip(1e-100)
    evidence = fit.coefficients[fit.kept] ** 2 / variances
    divisors = (1 + 2 / evidence) * (1 + np.exp(np.minimum(prices[fit.kept] - evidence, 0) / 2))
    penalties = (divisors - 1) * fit.residual_variance / variances
    return list(zip(np.flatnonzero(fit.kept).tolist(), penalties.clip(FREE).tolist(), strict=True))


def _prior_chances(linear: Posterior, pairs: Indices) -> Doubles:
    """``(equation, pair)``. A product is likelier if both of its factors act linearly, or are the variable
    itself: the heredity principle (Chipman 1996, Canadian Journal of Statistics 24, 17)."""
    size = len(linear.noise)
    evidence = linear.coefficients**2 / np.diagonal(linear.covariance, axis1=1, axis2=2)
    links = np.minimum(1 + evidence.reshape(size, -1, size).sum(axis=1), STRONG_LINK)
    np.fill_diagonal(links, links.max(axis=1))
    links /= links.sum(axis=1, keepdims=True)
    return links[:, pairs].prod(axis=2) * np.where(pairs[:, 0] == pairs[:, 1], 1, 2)


def _t_values(states: Doubles, residuals: Doubles) -> Doubles:
    """``(equation, variable, variable)``: how surely each product alone goes with the residuals."""
    squares, means = states**2, states.T @ states / len(states)
    found = []
    for residual in (residuals - residuals.mean(axis=0)).T[..., None]:
        weighted = states * residual
        variance = (
            squares.T @ weighted**2 - 2 * means * (weighted.T @ weighted) + means**2 * (residual**2).sum()
        )
        found.append(np.abs(states.T @ weighted) / np.sqrt(variance.clip(1e-300)))
    return np.array(found)
