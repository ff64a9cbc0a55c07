"""A series' equation beside PyDaddy, and its early warnings beside ewstools: accuracy and time.

The two peers bring a hundred packages, so uv runs them in an environment of their own, at full scale only.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import driftmap
from benchmarks.measure import Row, Scale, best_time
from driftmap.synthetic.processes import PROCESSES, STEP

Doubles = NDArray[np.float64]

PEERS = ("pydaddy==1.0.0", "ewstools==2.1.3", "setuptools<81")  # PyDaddy imports pkg_resources
PEER_SCRIPT = """
import json, sys, time
import ewstools, numpy as np, pandas as pd, pydaddy

def equation(values, step):
    series = pydaddy.Characterize([np.array(values)], t=step, show_summary=False)
    return [list(series.fit(name, order=5, tune=True).coeffs) for name in "FG"]

def warning(values, step):
    series = ewstools.TimeSeries(pd.Series(values))
    series.detrend(method="Gaussian", bandwidth=0.2)
    series.compute_var(rolling_window=0.25)
    series.compute_auto(rolling_window=0.25, lag=1)
    series.compute_ktau()
    return list(-np.log(series.ews["ac1"]) / step)

found = {}
for name, (step, records) in json.load(sys.stdin).items():
    found[name] = []
    for values in records:
        start = time.perf_counter()
        found[name].append((globals()[name](values, step), time.perf_counter() - start))
print(json.dumps(found))
"""
WELL = np.array([[0, 1, 0, -1, 0, 0], [0.25, 0, 0, 0, 0, 0]])  # F and b^2, by power
WINDOW = 0.25
AS_ACCURATE = 0.9


def changing_ou(rate: ArrayLike, noise: ArrayLike, seed: int) -> Doubles:
    """``dX = -rate X dt + noise dW`` at steps of 1, exact if the coefficients are constant within each."""
    rates, noises = np.broadcast_arrays(rate, noise)
    kept = np.exp(-rates)
    values = (
        noises * np.sqrt((1 - kept**2) / (2 * rates)) * np.random.default_rng(seed).standard_normal(kept.size)
    )
    for n in range(1, values.size):
        values[n] += kept[n] * values[n - 1]
    return values


def our_equation(values: Doubles) -> Doubles:
    found = np.zeros(WELL.shape)
    for term in driftmap.fit(values, dt=STEP).equation(centre=0).to_dict()["terms"]:
        power = ["1", "x", "x^2", "x^3", "x^4", "x^5"].index(term["term"])
        found[["F", "b^2"].index(term["of"]), power] = term["coefficient"]
    return found


def our_rate(values: Doubles) -> pd.Series:
    return driftmap.fit(values).early_warning(window=WINDOW)["rate"].to_series().rename(int)


def plain_rate(values: Doubles) -> Doubles:
    """The usual script: the lag-1 correlation in a rolling window, with no detrending and no test."""
    series = pd.Series(values)
    return -np.log(series.rolling(int(WINDOW * values.size) - 1).corr(series.shift()).to_numpy())


def by_peers(wells: list[Doubles], slowing: list[Doubles]) -> dict[str, list[tuple[list[float], float]]]:
    """Each record's answer, and its time in seconds."""
    packages = [word for peer in PEERS for word in ("--with", peer)]
    uv = [str(Path(sys.executable).with_name("uv")), "run", "--isolated", "--no-project", *packages]
    asked = json.dumps({"equation": (STEP, wells), "warning": (1, slowing)}, default=list)
    done = subprocess.run(
        [*uv, "python", "-c", PEER_SCRIPT], input=asked, text=True, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def rmse(found: ArrayLike, truth: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.subtract(found, truth) ** 2)))


def run(scale: Scale) -> Iterator[Row]:
    records, steps, size = (4, 50_000, 20_000) if scale == "full" else (1, 10_000, 1000)
    rate = np.linspace(0.5, 0.05, size)
    slowing = [changing_ou(rate, 1, seed) for seed in range(records)]
    rates = list(map(our_rate, slowing))
    ends = rates[0].index
    truth = pd.Series(rate).rolling(int(WINDOW * size)).mean()[ends]
    error_name = f"restoring rate of {size:,} values, RMSE"
    error = rmse(rates, truth.to_numpy())
    plain = rmse([plain_rate(values)[ends] for values in slowing], truth.to_numpy())
    yield Row(error_name, error, "pandas' rolling correlation", plain, unit="")
    if scale == "toy":
        return

    wells = [PROCESSES["double_well"].generate(steps, seed).values for seed in range(records)]
    peers = by_peers(wells, slowing)
    (their_terms, equation_times), (their_rates, warning_times) = (
        zip(*peers[name], strict=True) for name in ("equation", "warning")
    )
    theirs = rmse(np.array(their_rates)[:, ends], truth.to_numpy())
    yield Row(error_name, error, "ewstools", theirs, AS_ACCURATE, unit="")
    name, seconds = "fit and early warning, with 99 surrogates", best_time(partial(our_rate, slowing[0]))
    yield Row(name, seconds, "ewstools, with none", min(warning_times), min_ratio=10)

    name = f"double well's equation from {steps:,} values"
    error = rmse(list(map(our_equation, wells)), WELL)
    yield Row(
        f"{name}, RMSE of the coefficients", error, "PyDaddy", rmse(their_terms, WELL), AS_ACCURATE, unit=""
    )
    seconds = best_time(partial(our_equation, wells[0]))
    yield Row(f"{name}, with its fit", seconds, "PyDaddy", min(equation_times), min_ratio=10)
