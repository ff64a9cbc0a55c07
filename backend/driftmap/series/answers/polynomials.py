"""A model's equation: the sparse polynomials nearest to its drift ``F`` and its squared diffusion ``b^2``.

Each curve is fitted by least squares, weighted by the Fisher information that the record holds at each
state: ``n h / b^2`` for ``F`` and ``n / 2 b^4`` for ``b^2``, from ``n`` increments of length ``h``. Terms
are selected by BIC. This is sparse regression as in Boninsegna, Nueske and Clementi (2018, J. Chem. Phys.
148, 241723), but on the fitted curves, so it inherits the model's corrections.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from driftmap.core.arrays import Doubles
from driftmap.core.parameters import Parameters
from driftmap.series import stationary
from driftmap.series.answers.sampling import has_seasonal_mean
from driftmap.series.season import harmonics
from driftmap.stats.selection import select_terms
from driftmap.stats.terms import Formula, Symbol, Term, TermSum

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

NEAR_ZERO = 3  # standard deviations from the mean
# Of a curve's weighted mean square. Smoothing alone leaves smaller terms, which a long record would keep.
LEAST_DRIFT_SHARE, LEAST_NOISE_SHARE = 0.003, 0.0003
KERNEL_DRIFTS = ("km", "mz", "emr")
POOR_FIT = 0.05
VISIBLE_MISS = 0.15  # of a curve that is drawn, so it is told even where chance could explain it
LONGEST_DECAY = 6.0  # beyond it the formula would drown every term
LONG_STEP = 0.1  # of the relaxation time
DIFFUSION = Symbol("dx = F dt + b dW", r"dx = F\,dt + b\,dW")
JUMP_DIFFUSION = Symbol(f"{DIFFUSION.text} + J dN", rf"{DIFFUSION.latex} + J\,dN")

Powers = dict[str | Symbol, int]
Basis = tuple[list[Powers], Doubles, list[Symbol]]
"""The candidate terms, their values on (state, term), and the lines that define their variable."""


class EquationOptions(Parameters):
    """The options of a series model's ``equation``."""

    degree: int = Field(5, ge=1, le=9, title="Degree", description="The highest power that is tried.")
    centre: float | None = Field(
        None,
        title="Centre",
        description="The value that powers are taken about. Omit it for 0, or for a mean far from 0.",
    )


def equation(model: "Questions", asked: EquationOptions) -> Formula:
    powers, design, defined = _waves(model, asked) if model.period else _powers(model, asked)
    variance = model.diffusion_table**2
    curves = {
        "F": (*_drift_to_fit(model), LEAST_DRIFT_SHARE),
        "b^2": (variance, 1 / (2 * variance**2 * _noise_inflation(model)), 0, LEAST_NOISE_SHARE),
    }
    lines: list[TermSum | Symbol] = [JUMP_DIFFUSION if model.jumps else DIFFUSION]
    notes, count = list(_notes(model)), model.counts.sum()
    for left, (curve, information, scatter, least_share) in curves.items():
        weights = model.counts * information
        signal, weighted = weights @ curve**2 - scatter, design.T * weights
        penalty = max(np.log(count), least_share * signal) + np.arange(len(powers))
        # In these units each increment adds 1 to the sum of squares, by its scatter about the curve.
        fit = select_terms(weighted @ design, weighted @ curve, signal + count, count, penalty=penalty)
        errors = fit.standard_errors
        terms = [Term(fit.coefficients[k], errors[k], powers[k]) for k in np.flatnonzero(fit.kept)]
        lines.append(TermSum(Symbol(left, left), terms))
        missed = weights @ (curve - design @ fit.coefficients) ** 2 - scatter
        chance = 5 * (np.log(count) + np.sqrt(2 * scatter))
        if not terms:
            notes.append(f"The record is too short to tell any term of {left} from 0.")
        elif missed > max(POOR_FIT * signal, chance if scatter else min(chance, VISIBLE_MISS * signal)):
            notes.append(f"The terms miss {missed / signal:.0%} of the mean square of {left}.")
    return Formula([*lines, *defined], notes)


def _powers(model: "Questions", asked: EquationOptions) -> Basis:
    centre = _usual_centre(model) if asked.centre is None else asked.centre
    stationary.require_reachable(model, centre or model.mean, "centre")
    orders, shift = np.arange(asked.degree + 1), f"y = x {'-' if centre > 0 else '+'} {abs(centre):.12g}"
    powers: list[Powers] = [{"y" if centre else "x": order} for order in orders.tolist()]
    return powers, (model.states - centre)[:, None] ** orders, [Symbol(shift, shift)] * bool(centre)


def _waves(model: "Questions", asked: EquationOptions) -> Basis:
    """An angle's curves are periodic, so its terms are a Fourier series about its mean direction."""
    period, count = model.period or 1, (asked.degree + 1) // 2
    mean = np.angle(model.counts @ np.exp(2j * np.pi * model.states / period)) / (2 * np.pi) % 1 * period
    centre = float(f"{mean:.4g}") if asked.centre is None else asked.centre
    waves = [(wave, f"{order} " * (order > 1)) for order in range(1, count + 1) for wave in ("cos", "sin")]
    powers: list[Powers] = [{Symbol(f"{wave}({k}y)", rf"\{wave}({k}y)"): 1} for wave, k in waves]
    design = np.vstack([np.ones(model.states.size), harmonics((model.states - centre) / period, count)]).T
    turned = f"(x {'-' if centre >= 0 else '+'} {abs(centre):.12g}) / {period:.12g}"
    return [{}, *powers], design, [Symbol(f"y = 2 pi {turned}", rf"y = 2 \pi {turned}")]


def _drift_to_fit(model: "Questions") -> tuple[Doubles, Doubles, float]:
    """The drift, an increment's information on it, and the chi-square that it holds of their scatter.

    A kernel flattens a double well's drift by a tenth, so a kernel estimate is taken before it is smoothed.
    """
    inflation = _drift_inflation(model)
    if model.finite_time or model.method not in KERNEL_DRIFTS:
        return model.drift_table, model.step / (model.diffusion_table**2 * inflation), 0
    (count, moved), variance = model.moments.sums[:, :2].T, model.moments.mean_and_variance()[1]
    information = model.step**2 / (variance * inflation)
    return moved / np.maximum(count, 1) / model.step, information, int(np.count_nonzero(count)) / inflation


def _usual_centre(model: "Questions") -> float:
    spread = np.sqrt(np.average((model.states - model.mean) ** 2, weights=model.counts))
    return (
        0 if abs(model.mean) < NEAR_ZERO * spread else round(model.mean, 2 - int(np.floor(np.log10(spread))))
    )


def _drift_inflation(model: "Questions") -> float:
    """How much less the record tells of the drift than a path with white noise, seen all the time, would."""
    return float(model.noise_strength * _step_inflation(model))


def _noise_inflation(model: "Questions") -> Doubles:
    """The same for ``b^2``. Observation noise enters as in Ait-Sahalia, Mykland and Zhang (2005)."""
    seen = model.observation
    ratio = seen.noise**2 / (model.diffusion_table**2 * model.step)
    noise = 1 + 2 * np.sqrt(1 + 4 * ratio) * bool(seen.noise)
    return noise * (seen.filter.width if seen.filter else 1) * _step_inflation(model)


def _step_inflation(model: "Questions") -> float:
    """The variance of an Ornstein-Uhlenbeck rate from values a step apart, over that from the whole path."""
    decay = min(2 * abs(model.mean_slope) * model.step, LONGEST_DECAY)
    return float(np.expm1(decay) / decay) if model.finite_time and decay else 1.0


def _notes(model: "Questions") -> Iterator[str]:
    labels = model.labels
    about = [labels.long_name] * (labels.long_name != "x")
    about += ["synthetic"] * (labels.synthetic and "synthetic" not in labels.long_name)
    about += ["as an anomaly"] * (model.attrs.get("anomaly") == "true")
    about += ["less its seasonal cycle"] * has_seasonal_mean(model)
    about += [f"in {labels.units}"] * (labels.units not in ("", "1"))
    if about:
        yield f"x is {', '.join(about)}."
    yield f"The unit of time is {labels.time_unit!r}. Each ± is a standard error."
    if jumps := model.jumps:
        sizes = f"a mean of {jumps.mean:.3g} and a standard deviation of {jumps.std:.3g}"
        yield f"N counts jumps, {jumps.rate:.3g} in a unit of time. Their sizes J have {sizes}."
    if model.depth or model.season:
        yield f"These terms are only a part of the model, which has {model.describe()}."
    if not model.finite_time and -model.mean_slope * model.step > LONG_STEP:
        yield "The step is long beside the relaxation time: these are the coefficients of one step."
