"""The default series model on synthetic series as instruments record them, and on jumps beside jumpdiff."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import butter, filtfilt, lfilter

import driftmap
from benchmarks.measure import Row, Scale, best_time, install_peer
from driftmap.series import Model

Doubles = NDArray[np.float64]

STEP = 0.02
JUMPS = {"b": 0.6, "jump rate": 1.0, "jump size": 1.5}
FIRST_SEED = 2000


def ou(random: Generator, size: int, step: float = STEP) -> Doubles:
    """``dX = -X dt + dW``, sampled exactly."""
    kept = np.exp(-step)
    shocks = np.sqrt((1 - kept**2) / 2) * random.standard_normal(size)
    return lfilter([1], [1, -kept], shocks, zi=[kept * random.normal(0, 0.5**0.5)])[0]


def double_well(random: Generator, size: int, substeps: int = 4) -> Doubles:
    """``dX = (X - X^3) dt + dW``."""
    path, step = [1.0], STEP / substeps
    for shock in (np.sqrt(step) * random.standard_normal(size * substeps)).tolist():
        path.append(path[-1] + step * (path[-1] - path[-1] ** 3) + shock)
    return np.array(path[1::substeps])


def with_jumps(random: Generator, size: int) -> Doubles:
    b, rate, spread = JUMPS.values()
    jumps = np.sqrt(random.poisson(rate * STEP, size)) * random.normal(0, spread, size)
    return b * ou(random, size) + lfilter([1], [1, -np.exp(-STEP)], jumps)


def uneven(random: Generator, size: int) -> xr.DataArray:
    """At Poisson times, 0.3 apart on average."""
    intervals = random.exponential(0.3, size)
    kept = np.exp(-intervals)
    values = np.sqrt((1 - kept**2) / 2) * random.standard_normal(size)
    for n in range(1, size):
        values[n] += kept[n] * values[n - 1]
    return xr.DataArray(values, {"time": intervals.cumsum()})


def timed(values: Doubles, step: float = STEP) -> xr.DataArray:
    return xr.DataArray(values, {"time": step * np.arange(values.size)})


CASES: dict[str, Callable[[Generator, int], xr.DataArray]] = {
    "clean": lambda r, n: timed(ou(r, n)),
    "white noise": lambda r, n: timed(ou(r, n) + r.normal(0, 0.2, n)),
    "rounded": lambda r, n: timed(np.round(3 * ou(r, n)) / 3),
    "running mean": lambda r, n: timed(np.convolve(ou(r, n), np.full(10, 0.1), "valid")),
    "low-pass filter": lambda r, n: timed(filtfilt(*butter(4, 0.1), ou(r, n))),
    "time means": lambda r, n: timed(ou(r, 10 * n).reshape(n, 10).mean(axis=1), 10 * STEP),
    "one spike": lambda r, n: timed(ou(r, n) + 1000 * (np.arange(n) == r.integers(n))),
    "long step": lambda r, n: timed(ou(r, n, 1.0), 1.0),
    "jumps": lambda r, n: timed(with_jumps(r, n) / JUMPS["b"]),
    "angle": lambda r, n: timed(ou(r, n) % (2 * np.pi)),
    "censored": lambda r, n: timed(np.maximum(ou(r, n), -0.3)),
    "uneven times": uneven,
    "double well with noise": lambda r, n: timed(double_well(r, n) + r.normal(0, 0.3, n)),
}
"""Each has ``b = 1`` and a rate of 1."""


def errors(case: str, model: Model) -> tuple[float, float]:
    """The relative errors of ``b``, at its worst, and of the rate: the fitted drift over the true."""
    if "double well" in case:
        x = np.linspace(-1.4, 1.4, 15)
        shape = x - x**3
    else:
        x = np.linspace(-0.2 if case == "censored" else -1, 1, 11)
        shape = -x
    rate = np.polyfit(shape, model.drift(x), 1)[0]
    return float(np.abs(model.diffusion(x) - 1).max()), float(abs(rate - 1))


def jumps_by_driftmap(values: Doubles) -> Doubles:
    model = driftmap.fit(values, dt=STEP)
    assert model.jumps
    return np.array([model.diffusion(0.0), model.jumps.rate, model.jumps.std])


def jumps_by_jumpdiff(jumpdiff: Any, values: Doubles) -> Doubles:
    """``b^2`` is what the jumps leave of the second moment."""
    _, moments = jumpdiff.moments(values)
    variance, chance = jumpdiff.jump_amplitude(moments)[0], jumpdiff.jump_rate(moments)[0]
    second = np.average(moments[2, :, 0], weights=moments[0, :, 0])
    return np.array([np.sqrt(max(second - chance * variance, 0) / STEP), chance / STEP, np.sqrt(variance)])


def beside_jumpdiff(size: int, seeds: range) -> Iterator[Row]:
    records = [with_jumps(np.random.default_rng(seed), size) for seed in seeds]
    with tempfile.TemporaryDirectory() as folder:
        theirs = partial(jumps_by_jumpdiff, install_peer("jumpdiff==0.4.2", "jumpdiff", folder))
        own, peer = (
            100 * np.mean([np.abs(fit(values) / list(JUMPS.values()) - 1) for values in records], axis=0)
            for fit in (jumps_by_driftmap, theirs)
        )
        for name, error, peer_error in zip(JUMPS, own, peer, strict=True):
            yield Row(f"jump-diffusion, mean error of {name}", error, "jumpdiff", peer_error, 1, unit="%")
        own_time, peer_time = (best_time(partial(fit, records[0])) for fit in (jumps_by_driftmap, theirs))
        yield Row(f"jump-diffusion fit of {size:,} points", own_time, "jumpdiff", peer_time, min_ratio=10)


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    sizes, seeds = ((50_000, 200_000), 5) if full else ((3000,), 1)
    for case, make in CASES.items():
        records = [make(np.random.default_rng([FIRST_SEED + k, n]), n) for n in sizes for k in range(seeds)]
        b, rate = 100 * np.max([errors(case, driftmap.fit(record)) for record in records], axis=0)
        plain = [np.std(record.diff("time") / np.sqrt(np.diff(record["time"]))) for record in records]
        worst = 100 * np.abs(np.subtract(plain, 1)).max()
        yield Row(
            f"{case}, worst error of b", b, "increments' spread", worst, None, 10 if full else None, "%"
        )
        yield Row(f"{case}, worst error of the rate", rate, max_value=20 if full else None, unit="%")

    noise = np.random.default_rng(FIRST_SEED).standard_normal(30_000)
    periodic = np.sin(np.arange(noise.size) / 10) + 0.05 * noise
    slow, quick = (best_time(partial(driftmap.fit, values), 5) for values in (periodic, noise))
    yield Row("fit of a nearly periodic series, over that of noise", slow / quick, max_value=3, unit="times")
    if full:
        yield from beside_jumpdiff(10**6, range(FIRST_SEED, FIRST_SEED + 5))
