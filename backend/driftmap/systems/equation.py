"""A system's equations in continuous time and in its variables' own units, and its plane of two of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import xarray as xr

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, label
from driftmap.core.parameters import choose
from driftmap.figures.words import count
from driftmap.stats.terms import Formula, Symbol, Term, TermSum
from driftmap.systems.axis import month_centres, seasonal_waves
from driftmap.systems.dynamics import SMALLEST_NOISE
from driftmap.systems.linear import Operator

NEGLIGIBLE_MEAN = 1e-5  # of the standard deviation: an index of anomalies has only rounding left
CLEAR = 2  # standard errors
MESH = 15
EULER = "The data follows a discrete map, so these are the coefficients of one Euler step."
ALIASED = (
    "A mode is gone, or changes sign, within one step. Its rate is a guess, though forecasts do not use it: "
    "a shorter step would show it."
)


def equation(operator: Operator, all_terms: bool) -> Formula:
    """A line for each variable's drift, and one for the size ``b`` of its noise, as in ``b dW``."""
    model, names = operator.model, operator.model.names
    drifts = (
        TermSum(Symbol.format("d%s/dt", r"\frac{d\,%s}{dt}", name), terms)
        for name, terms in zip(names, _drifts(operator), strict=True)
    )
    noises = (
        TermSum(Symbol.format("b[%s]", "b_{%s}", name), terms)
        for name, terms in zip(names, _noises(operator), strict=True)
    )
    lines = [
        TermSum(left, [term for term in terms if all_terms or _is_shown(term)])
        for left, terms in (*drifts, *noises)
    ]
    year, levels = model.axis.year, model.dynamics.levels
    seasonal = operator.drift.harmonics or model.dynamics.noise.harmonics
    start = "1 January" if model.axis.calendar and model.options.cycle is None else "the start of the cycle"
    steady = (each for each in model.variables if not (each.is_field or each.climate.curves[1:].any()))
    means = [
        f"{each.name} {mean:.4g}"
        for each in steady
        if abs(mean := each.climate.curves[0, 0]) > NEGLIGIBLE_MEAN * abs(each.patterns[0, 0])
    ]
    logarithms = [each.title for each in model.variables if each.title != each.name]
    notes = [
        f"Variables are departures from their climatology, and the unit of time is 1 {model.axis.unit}. "
        "Each also gets the noise b dW/dt. ± is one standard error.",
        logarithms and f"These are transformed: {', '.join(logarithms)}.",
        seasonal and year and f"w is 2 pi / {year * model.axis.size:g}, and t is 0 at {start}.",
        means and len(operator.drift.pairs) and f"The means are: {', '.join(means)}.",
        levels and f"The noise has memory: it follows the state and itself over {count(levels, 'step')}.",
        not all_terms
        and f"Linear terms within {CLEAR} standard errors of zero are in the model, but not shown.",
        EULER if operator.drift.is_euler else operator.aliased and ALIASED,
    ]
    return Formula(lines, [note for note in notes if isinstance(note, str)])


def _is_shown(term: Term) -> bool:
    is_product = sum(power for name, power in term.powers.items() if isinstance(name, str)) > 1
    return is_product or abs(term.coefficient) > CLEAR * term.standard_error


def _waves(harmonics: int) -> list[list[Symbol]]:
    angles = (order if order > 1 else "" for order in range(1, harmonics + 1))
    return [
        [],
        *([Symbol(f"{wave}({k}wt)", rf"\{wave}({k}\omega t)")] for k in angles for wave in ("cos", "sin")),
    ]


def _terms(values: Doubles, errors: Doubles, factors: Iterable[Iterable[str | Symbol]]) -> list[Term]:
    found = zip(values.ravel().tolist(), errors.ravel().tolist(), factors, strict=True)
    return [Term(value, error, Counter(each)) for value, error, each in found if value]


def _drifts(operator: Operator) -> Iterator[list[Term]]:
    model, drift = operator.model, operator.drift
    names, scales, to_waves = model.names, model.scales, np.linalg.pinv(operator.waves)
    linear = np.tensordot(to_waves, operator.by_month, 1) * operator.to_own_units
    errors = np.tensordot(to_waves, operator.draws, (1, 1)).std(axis=1) * operator.to_own_units
    factors: list[list[str | Symbol]] = [[name, *wave] for wave in _waves(drift.harmonics) for name in names]
    products = [[], *([names[i], names[j]] for i, j in drift.pairs)]
    for n in range(len(names)):
        terms = _terms(linear[:, n], errors[:, n], factors)
        if len(drift.pairs):
            to_own = scales[n] / np.append(1, scales[drift.pairs].prod(axis=1)) / model.axis.size
            spread = np.sqrt(np.diag(model.covariance[n])[len(factors) :]) / abs(drift.mixing[n, n])
            terms += _terms(
                np.append(drift.constant[n], drift.quadratic[n]) * to_own, spread * to_own, products
            )
        yield terms


def _noises(operator: Operator) -> Iterator[list[Term]]:
    model, noise = operator.model, operator.model.dynamics.noise
    sizes = [[Symbol.format("|%s|", "|%s|", name)] for name in model.names]
    factors: list[Sequence[str | Symbol]] = [
        *_waves(noise.harmonics),
        *([name] for name in model.names),
        *sizes,
    ]
    per = np.append(np.ones(noise.season.shape[1]), np.tile(model.scales, 2))
    for n, size in enumerate(_noise_sizes(operator)):
        yield _terms(
            np.append(noise.season[n], noise.state[n]) * size / per, noise.errors[n] * size / per, factors
        )


def _noise_sizes(operator: Operator) -> Doubles:
    return np.sqrt(np.abs(np.diag(operator.noise_covariance()))) * operator.model.scales


def phase_plane(operator: Operator, x: str | None, y: str | None, month: int | None) -> xr.Dataset:
    """The drift and the noise on a mesh of two components' anomalies, with any others at zero."""
    model, drift, noise = operator.model, operator.drift, operator.model.dynamics.noise
    known = {name: n for n, name in enumerate(model.names)}
    first = choose(known, x or model.names[0], "component", "x")
    second = choose(known, y or model.names[min(int(first == 0), len(known) - 1)], "component", "y")
    if first == second:
        raise InputError("A phase plane needs two different components.", "y")
    both, matrix = [first, second], operator.at(month)
    seen = model.record.states[model.record.complete][:, both]
    counts, *edges = np.histogram2d(seen[:, 0], seen[:, 1], MESH, drift.reach.T[both])
    centres = [(each[1:] + each[:-1]) / 2 for each in edges]
    states = np.zeros((MESH * MESH, len(known)))
    states[:, both] = np.stack(np.meshgrid(*centres), axis=-1).reshape(-1, 2)
    drifts = (states @ matrix.T + drift.nonlinear(states) / model.axis.size) * model.scales
    waves = seasonal_waves(month_centres(), noise.harmonics)
    season = noise.season @ (waves.mean(axis=0) if month is None else waves[month - 1])
    sizes = (season + np.hstack([states, np.abs(states)]) @ noise.state.T).clip(
        SMALLEST_NOISE
    ) * _noise_sizes(operator)
    covariance = operator.noise_covariance()[np.ix_(both, both)]
    correlation = np.clip(covariance[0, 1] / np.sqrt(np.abs(np.diag(covariance).prod())), -1, 1)
    arrays = {
        "share": (counts.T / len(seen), label("Share of the values", "1")),
        "noise_correlation": (np.full(MESH * MESH, correlation), label("Correlation of the noises", "1")),
    }
    coords = {}
    for axis, n, along in zip("xy", both, centres, strict=True):
        name, units = model.titles[n], model.units[n]
        coords[axis] = (axis, along * model.scales[n], label(f"{name} anomaly", units))
        arrays[f"drift_{axis}"] = (
            drifts[:, n],
            label(f"Drift of {name}", compound_units(units, 1, model.axis.unit, -1)),
        )
        arrays[f"diffusion_{axis}"] = (
            sizes[:, n],
            label(f"Noise of {name}", compound_units(units, 1, model.axis.unit, -0.5)),
        )
    mesh = {name: (("y", "x"), values.reshape(MESH, MESH), attrs) for name, (values, attrs) in arrays.items()}
    return xr.Dataset(mesh, coords, {"when": operator.when(month), "values_of": " to ".join(model.period)})
