"""Broken lines whose smoothness is chosen by the evidence in the data."""

import numpy as np

from driftmap.core.arrays import Doubles

RIDGE = 1e-11
STIFFNESSES = 10.0 ** np.arange(-7, 5.1, 0.5)


def place_knots(states: Doubles, counts: Doubles, number: int) -> Doubles:
    """Knots among the states: close where the data is, and still present in the tails."""
    share = np.cumsum(counts) / counts.sum()
    low, middle, high = states[np.searchsorted(share, [0.1, 0.5, 0.9])]
    stretched = np.arcsinh((states - middle) / max(high - low, (states[-1] - states[0]) / 100) * 2)
    nodes = np.searchsorted(stretched, np.linspace(stretched[0], stretched[-1], number)[:-1])
    return states[np.unique([*nodes, states.size - 1])]


def bends(knots: Doubles) -> Doubles:
    """The matrix that gives, at each inner knot, how far the line bends. It is zero for a straight line."""
    spans = np.diff(knots)
    slopes = np.diff(np.eye(knots.size), axis=0) / spans[:, None]
    return np.diff(slopes, axis=0) * ((spans[:-1] + spans[1:]) / 2)[:, None]


def smoothest_step(
    curvature: Doubles, gradient: Doubles, current: Doubles, roughness: Doubles, dispersion: float
) -> tuple[Doubles, Doubles]:
    """A penalised Newton step, and the inverse of the penalised curvature.

    The penalty is ``stiffness * |roughness @ parameters|^2``, where ``roughness`` covers the leading
    parameters. The stiffness is the one of greatest marginal likelihood.
    """
    rough = np.pad(roughness, ((0, 0), (0, current.size - roughness.shape[1])))
    penalty = rough.T @ rough
    lead = roughness.shape[1]
    penalty *= np.trace(curvature[:lead, :lead]) / max(np.trace(penalty), 1e-300)
    both = curvature + penalty
    scale = 1 / np.sqrt(np.where(both.diagonal() > 0, both.diagonal(), 1))
    # In the basis that makes both matrices diagonal, every stiffness costs one division.
    whiten = (
        np.linalg.inv(np.linalg.cholesky(both * np.outer(scale, scale) + RIDGE * np.eye(scale.size))) * scale
    )
    penalised, rotation = np.linalg.eigh(whiten @ penalty @ whiten.T)
    penalised = np.clip(penalised, 0, 1)
    penalised[: current.size - roughness.shape[0]] = 0
    basis = rotation.T @ whiten
    diagonals = 1 - penalised + STIFFNESSES[:, None] * penalised
    pull = basis @ (penalty @ current)
    slopes = basis @ gradient - STIFFNESSES[:, None] * pull
    misfit = STIFFNESSES * (current @ penalty @ current) - np.sum(slopes**2 / diagonals, axis=1)
    cost = misfit / dispersion + np.log(diagonals).sum(axis=1) - roughness.shape[0] * np.log(STIFFNESSES)
    best = int(cost.argmin())
    inverse = basis.T @ (basis / diagonals[best][:, None])
    return basis.T @ (slopes[best] / diagonals[best]), inverse
