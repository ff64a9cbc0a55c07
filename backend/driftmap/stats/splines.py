"""Penalised linear splines, with the smoothing parameter chosen by marginal likelihood.

See Eilers and Marx (1996), Statistical Science 11, 89-121, for the difference penalty, and Wood (2011),
J. R. Statist. Soc. B 73, 3-36, for the choice of its weight.
"""

import numpy as np

from driftmap.core.arrays import Doubles

RIDGE = 1e-11
FLATNESS_LEVEL = 0.002
LAMBDAS = 10.0 ** np.arange(-7, 5.1, 0.5)


def knot_count(values: int) -> int:
    return int(np.clip(3 * values**0.2, 8, 40))


def place_knots(states: Doubles, counts: Doubles, number: int) -> Doubles:
    """Knots among the states, evenly spaced in ``arcsinh`` of the scaled value: denser where the data is."""
    share = np.cumsum(counts) / counts.sum()
    low, middle, high = states[np.searchsorted(share, [0.1, 0.5, 0.9])]
    stretched = np.arcsinh((states - middle) / max(high - low, (states[-1] - states[0]) / 100) * 2)
    nodes = np.searchsorted(stretched, np.linspace(stretched[0], stretched[-1], number)[:-1])
    return states[np.unique([*nodes, states.size - 1])]


def bends(knots: Doubles) -> Doubles:
    """The second-difference matrix: each inner knot's change of slope, times its mean spacing."""
    spans = np.diff(knots)
    slopes = np.diff(np.eye(knots.size), axis=0) / spans[:, None]
    return np.diff(slopes, axis=0) * ((spans[:-1] + spans[1:]) / 2)[:, None]


def smoothing_penalty(curvature: Doubles, gradient: Doubles, current: Doubles, roughness: Doubles) -> Doubles:
    """The matrix ``lambda S`` for a Newton step from ``current`` on a log-likelihood.

    The penalty is ``lambda * p' S p / 2`` with ``S = roughness' roughness``, over the leading parameters.
    With ``H`` the curvature, ``lambda`` maximises the Laplace approximation to the marginal likelihood: it
    minimises ``misfit + log det(H + lambda S) - rank(S) log lambda``.
    """
    rough = np.pad(roughness, ((0, 0), (0, current.size - roughness.shape[1])))
    penalty = rough.T @ rough
    lead = roughness.shape[1]
    penalty *= np.trace(curvature[:lead, :lead]) / max(np.trace(penalty), 1e-300)
    both = curvature + penalty
    scale = 1 / np.sqrt(np.where(both.diagonal() > 0, both.diagonal(), 1))
    # In the basis that makes both matrices diagonal, every lambda costs one division.
    whiten = (
        np.linalg.inv(np.linalg.cholesky(both * np.outer(scale, scale) + RIDGE * np.eye(scale.size))) * scale
    )
    penalised, rotation = np.linalg.eigh(whiten @ penalty @ whiten.T)
    penalised = np.clip(penalised, 0, 1)
    penalised[: current.size - roughness.shape[0]] = 0
    basis = rotation.T @ whiten
    diagonals = 1 - penalised + LAMBDAS[:, None] * penalised
    pull = basis @ (penalty @ current)
    slopes = basis @ gradient - LAMBDAS[:, None] * pull
    misfit = LAMBDAS * (current @ penalty @ current) - np.sum(slopes**2 / diagonals, axis=1)
    cost = misfit + np.log(diagonals).sum(axis=1) - roughness.shape[0] * np.log(LAMBDAS)
    return LAMBDAS[cost.argmin()] * penalty


def penalised_inverse(curvature: Doubles) -> Doubles:
    """The inverse of a penalised curvature, whatever the units of its parameters."""
    scale = 1 / np.sqrt(np.where(curvature.diagonal() > 0, curvature.diagonal(), 1))
    scales = np.outer(scale, scale)
    return np.linalg.inv(curvature * scales + RIDGE * np.eye(scale.size)) * scales


def is_flat(heights: Doubles, curvature: Doubles, inverse: Doubles) -> bool:
    """Whether a Wald test, at the spline's effective degrees of freedom, accepts that it is a constant."""
    from scipy.special import chdtrc

    weights = curvature.sum(axis=0)
    departure = heights - weights @ heights / weights.sum()
    freedom = max(float(np.sum(inverse * curvature)) - 1, 1)
    return bool(chdtrc(freedom, max(departure @ curvature @ departure, 0)) > FLATNESS_LEVEL)
